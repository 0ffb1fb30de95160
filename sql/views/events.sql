-- The stored rows of `events`, one event at a time. scan_events writes the same data as text, much faster.
create or replace view earmark.events with (security_barrier) as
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
       || coalesce(e.data, '{}') end as data
from (select e.shop, e.last_position - e.size + e.n as position, e.at, e.type, e.subject, e.data,
             e.snapshots is not null as has_snapshots, e.snapshots[coalesce(e.snapshot_number, e.n)] as snapshot,
             e.last_position <= (select f.plain_ids_through from feeds f where f.shop = e.shop) as is_first_format
      from (select e.shop, e.last_position, e.size, e.at, e.type, e.snapshots, unnest(e.subjects) as subject,
                   unnest(e.snapshot_of) as snapshot_number, unnest(e.data) as data, generate_series(1, e.size) as n
            from events e where e.shop in (select v.shop from visible_shops v)) e) e;

comment on view earmark.events is
    'The events that have their positions. earmark.read_events() pages through them faster.';
comment on column earmark.events.shop is 'The shop.';
comment on column earmark.events.position is '1, 2, 3… in each shop. Only a restore leaves a gap.';
comment on column earmark.events.at is 'When it happened.';
comment on column earmark.events.type is 'Such as earmark.reservation.held.';
comment on column earmark.events.subject is 'The reservation''s id, the SKU or the sale.';
comment on column earmark.events.data is 'The thing as of this event.';
