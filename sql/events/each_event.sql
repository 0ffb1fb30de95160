-- The stored rows of `events`, one event at a time, for queries. scan_events writes the same data as text, much faster.
create or replace view each_event as
select e.shop, e.last_position - e.size + x.n as position, e.at, 'earmark.' || e.type as type, x.subject,
       case when e.snapshots is null then x.data else jsonb_build_object(
           'id', x.subject, 'state', (s.snapshot).state, 'version', (s.snapshot).version, 'sale', (s.snapshot).sale,
           'lines', lines_json((s.snapshot).lines, s.is_first_format), 'created_at', rfc3339((s.snapshot).created_at),
           'expires_at', rfc3339((s.snapshot).expires_at), 'payment', (s.snapshot).payment)
       || case when s.is_first_format then '{}'
               else jsonb_build_object('confirmed_at', rfc3339((s.snapshot).confirmed_at)) end
       || coalesce((select jsonb_build_object('buyer', m.buyer, 'metadata', m.metadata) from removed_reservations m
                    where m.shop = e.shop and m.id = x.subject and m.created_at = (s.snapshot).created_at),
                   (select jsonb_build_object('buyer', r.buyer, 'metadata', r.metadata) from reservations r
                    where r.shop = e.shop and r.id = x.subject), '{}')
       || coalesce(x.data, '{}') end as data,
       e.last_position
from events e,
lateral (select unnest(e.subjects) as subject, unnest(e.snapshot_of) as snapshot_number, unnest(e.data) as data,
                generate_series(1, e.size) as n) x,
lateral (select e.snapshots[coalesce(x.snapshot_number, x.n)] as snapshot,
                e.last_position <= (select f.plain_ids_through from feeds f
                                    where f.shop = e.shop) as is_first_format) s;
