-- The stored rows of `events`, one event at a time, for queries. scan_events writes the same data as text, much faster.
create or replace view each_event as
select e.shop, e.position, e.at, 'earmark.' || e.type as type, e.subject,
       case when not e.has_snapshots then e.data else jsonb_build_object(
           'id', e.subject, 'state', (e.snapshot).state, 'version', (e.snapshot).version, 'sale', (e.snapshot).sale,
           'lines', lines_json((e.snapshot).lines, e.is_first_format), 'created_at', rfc3339((e.snapshot).created_at),
           'expires_at', rfc3339((e.snapshot).expires_at), 'payment', (e.snapshot).payment)
       || case when e.is_first_format then '{}'
               else jsonb_build_object('confirmed_at', rfc3339((e.snapshot).confirmed_at)) end
       || coalesce((select jsonb_build_object('buyer', m.buyer, 'metadata', m.metadata) from removed_reservations m
                    where m.shop = e.shop and m.id = e.subject and m.created_at = (e.snapshot).created_at),
                   (select jsonb_build_object('buyer', r.buyer, 'metadata', r.metadata) from reservations r
                    where r.shop = e.shop and r.id = e.subject), '{}')
       || coalesce(e.data, '{}') end as data,
       e.last_position
from (select e.shop, e.last_position - e.size + e.n as position, e.at, e.type, e.subject, e.data, e.last_position,
             e.snapshots is not null as has_snapshots, e.snapshots[coalesce(e.snapshot_number, e.n)] as snapshot,
             e.last_position <= (select f.plain_ids_through from feeds f where f.shop = e.shop) as is_first_format
      from (select e.shop, e.last_position, e.size, e.at, e.type, e.snapshots, unnest(e.subjects) as subject,
                   unnest(e.snapshot_of) as snapshot_number, unnest(e.data) as data, generate_series(1, e.size) as n
            from events e) e) e;
