select 'fail',
       format('%s: %s at %s, so its sales and deliveries are stopped', r.shop,
              case r.cause when 'restore' then 'was restored' else 'was found to have lost answered writes' end,
              earmark_core.rfc3339(r.at)),
       'Send the lost orders and payments again, count the stock, and then run `earmark resume`.'
from earmark_core.open_restores r
union all
select 'fail', 'this database is a restored copy', 'The next start stops its sales and deliveries, until `earmark resume`.'
where earmark_core.is_copy()
