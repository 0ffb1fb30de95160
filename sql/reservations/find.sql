create or replace function earmark.get_reservation(id text, shop text default 'default')
returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform check_access(shop, 'read'), await_standby(shop);
    return reservation_result(success((with_queue_status(array[find_reservation(shop, check_name('id', id))]))[1]));
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.get_reservation is 'A reservation, by its id. One that waits has its position.';

drop function if exists earmark.find_reservations(text, text, text, text, text, bigint, text);
create or replace function earmark.find_reservations(
    buyer text default null, sale text default null, state text default null, payment text default null,
    after text default '', max_rows bigint default 100, shop text default 'default', sku text default null,
    since timestamptz default null, until timestamptz default null, newest_first boolean default false
) returns setof earmark.reservation_result
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_ids text[];
begin
    perform check_access(shop, 'read'), await_standby(shop);
    perform check_name('buyer', buyer, false), check_name('sale', sale, false), check_name('payment', payment, false),
            check_name('sku', sku, false), check_time('since', since), check_time('until', until),
            check_number('max_rows', max_rows, 1, 10000);
    if state <> all (enum_range(null::earmark_core.state)::text[]) then
        perform refuse('invalid_request',
                       'state must be one of ' || array_to_string(enum_range(null::earmark_core.state), ', '));
    elsif until < since then
        perform refuse('invalid_request', 'until must not be before since');
    end if;
    v_ids := matching_ids(shop, row(buyer, sale, sku, state, payment, since, until, newest_first is true,
                                    nullif(after, ''), null)::reservation_filter, max_rows);
    return query
    select r.* from unnest(with_queue_status(read_reservations(shop, v_ids))) k, reservation_result(success(k)) r
    where k.id is not null;
end
$$;
comment on function earmark.find_reservations is
    'Reservations by buyer, sale, sku, state, payment or time of creation, from since to before until. '
    'Pass the last id as after for more. On a large shop it is much faster than filtering the view.';
