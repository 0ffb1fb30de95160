-- The public calls about confirmed units. Each is a batch of one.

create or replace function settle_one(
    p_shop text, p_kind text, p_key text, p_id text, p_lines jsonb, p_location text, p_restock boolean,
    p_restore_limit boolean, p_reason text
) returns earmark.reservation_result language plpgsql as $$
declare
    v_outcomes outcome[];
    v_constraint text;
begin
    perform check_access(p_shop, 'orders');
    perform check_name('id', p_id), check_name('location', p_location, false), check_note('reason', p_reason),
            check_name('the idempotency key', p_key, false);
    perform from reservations r where r.shop = p_shop and r.id = p_id for no key update;
    for try in 1 .. max_tries() loop
        begin
            v_outcomes := (settle_batch(p_shop, actor(), p_kind, array[p_key], array[p_id], array[p_lines],
                                        array[p_location], array[p_restock], array[p_restore_limit], array[p_reason],
                                        null, null, '{}')).outcomes;
            exit;
        exception when unique_violation or internal_error then
            get stacked diagnostics v_constraint = constraint_name;
            if not may_retry(try, sqlstate, v_constraint, sqlerrm) then
                raise;
            end if;
        end;
    end loop;
    return reservation_result(v_outcomes[1]);
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;

create or replace function earmark.fulfill(
    key text, id text, lines jsonb default null, location text default null, reason text default null,
    shop text default 'default'
) returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    return settle_one(shop, 'fulfill', key, id, lines, location, null, null, reason);
end
$$;
comment on function earmark.fulfill is
    'Ships confirmed units: the lines given, or all that is left. '
    'A location other than the reserved one ships available units from there.';

create or replace function earmark.refund(
    key text, id text, lines jsonb default null, restock boolean default true, restore_limit boolean default false,
    reason text default null, shop text default 'default'
) returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    return settle_one(shop, 'refund', key, id, lines, null, restock, restore_limit, reason);
end
$$;
comment on function earmark.refund is
    'Takes back confirmed units that are not yet shipped. Restocked, they go to the sale while it lasts.';

create or replace function earmark.take_return(
    key text, id text, lines jsonb default null, location text default null, restock boolean default true,
    reason text default null, shop text default 'default'
) returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    return settle_one(shop, 'return', key, id, lines, location, restock, null, reason);
end
$$;
comment on function earmark.take_return is 'Takes shipped units back, into ordinary stock.';
