create or replace function reservation_json(r anyelement) returns jsonb language sql stable as $$
select jsonb_build_object('id', r.id, 'state', r.state, 'version', r.version, 'buyer', r.buyer, 'sale', r.sale, 'lines', earmark_core.lines_json(r),
                          'created_at', earmark_core.rfc3339(r.created_at), 'expires_at', earmark_core.rfc3339(r.expires_at), 'payment', r.payment, 'metadata', r.metadata)
$$;

-- The stored rows of `events`, one event at a time, for queries. scan_events writes the same data as text, much faster.
create or replace view each_event as
select e.shop, e.last_position - e.size + x.n as position, e.at, 'earmark.' || e.type as type,
       coalesce((x.reservation).id, x.subject) as subject,
       case when x.subject is null then reservation_json(x.reservation) || coalesce(x.data, '{}') else x.data end as data,
       e.last_position
from events e,
lateral (select unnest(e.reservations) as reservation, unnest(e.subjects) as subject, unnest(e.data) as data, generate_series(1, e.size) as n) x;
