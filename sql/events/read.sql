create or replace function reservation_json(r anyelement) returns jsonb language sql stable as $$
select jsonb_build_object('id', r.id, 'state', r.state, 'version', r.version, 'buyer', r.buyer, 'sale', r.sale, 'lines', earmark_core.lines_json(r),
                          'created_at', earmark_core.rfc3339(r.created_at), 'expires_at', earmark_core.rfc3339(r.expires_at), 'payment', r.payment, 'metadata', r.metadata)
$$;

-- The stored rows of `events`, one event at a time.
create or replace view each_event as
select e.shop, e.last_position - e.size + x.n as position, e.at, 'earmark.' || e.type as type,
       coalesce((x.reservation).id, x.subject) as subject,
       case when x.subject is null then reservation_json(x.reservation) || coalesce(x.data, '{}') else x.data end as data,
       e.last_position
from events e,
lateral (select unnest(e.reservations) as reservation, unnest(e.subjects) as subject, unnest(e.data) as data, generate_series(1, e.size) as n) x;

create or replace function earmark.read_events(after bigint default 0, max_rows bigint default 100, shop text default 'default')
returns table ("position" bigint, event json) language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_feed feeds;
    v_last_row bigint;
begin
    perform admit(shop, 'read');
    perform check_number('after', after, 0, 9000000000000000000), check_number('max_rows', max_rows, 1, 10000);
    select * into v_feed from feeds f where f.shop = shop;
    v_last_row := coalesce((select min(e.last_position) from events e where e.shop = shop and e.last_position >= after + max_rows),
                           v_feed.last_position);
    return query
    select e.position, json_build_object(
        'specversion', '1.0', 'id', v_feed.uid || '-' || e.position, 'source', v_feed.source, 'type', e.type, 'subject', e.subject,
        'time', rfc3339(e.at), 'sequence', lpad(e.position::text, 20, '0'), 'datacontenttype', 'application/json', 'data', e.data)
    from each_event e
    where e.shop = shop and e.last_position > after and e.last_position <= v_last_row and e.position between after + 1 and after + max_rows
    order by e.position;
end
$$;
comment on function earmark.read_events is 'The events after a position, as CloudEvents. Pass the last position as after for more.';
