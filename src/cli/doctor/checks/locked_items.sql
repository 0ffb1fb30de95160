-- Earmark's own locks last for milliseconds. After three seconds, requests for the item are `busy`.
with s as materialized (select v.shop from earmark.shops v)
select 'fail', format('%s: %s is locked by pid %s', s.shop, l.sku, array_to_string(l.pids, ' or ')),
       format('Have that transaction end, or run: select pg_terminate_backend(%s)', l.pids[1])
from s, earmark_core.item_locks(s.shop) l
where exists (select from pg_stat_activity a
              where a.pid = l.pids[1] and (a.backend_type is null or a.xact_start < now() - interval '3 seconds'))
