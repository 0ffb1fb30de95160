select 'fail', format('%s: %s; the longest wait is %s s', h.shop, l.what, floor(extract(epoch from l.lag))),
       'See that workers run, and that no open transaction is in their way.'
from earmark.health h, lateral (values
    (h.expiry_lag, format('holds past their deadline: %s', h.overdue_holds)),
    (h.event_lag, format('events without a position: %s', h.unsequenced_events)),
    (h.line_lag, 'a queue is not being served')
) l (lag, what)
where l.lag > $1 * interval '1 second'
