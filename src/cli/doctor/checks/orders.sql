select 'warn', format('%s: %s: %s', h.shop, f.what, f.count), f.advice
from earmark.health h, lateral (values
    ('unmatched payments', h.unmatched_payments, 'Someone is owed money. Refund each of earmark.unmatched_payments, then settle it.'),
    ('items with a shortfall', h.short_items, 'Promised units are missing. earmark.at_risk() lists the orders.')
) f (what, count, advice)
where f.count > 0
