-- The public calls about confirmed units. Those that move any are each a batch of one.

create or replace function settle_one(
    p_shop text, p_kind text, p_key text, p_id text, p_lines jsonb, p_location text, p_restock boolean,
    p_restore_limit boolean, p_reason text
) returns earmark.reservation_result language plpgsql as $$
declare
    v_wishes settlement[];
    v_known bytea[];
begin
    perform check_access(p_shop, 'orders');
    perform check_name('id', p_id), check_name('location', p_location, false), check_note('reason', p_reason),
            check_name('the idempotency key', p_key, false);
    v_wishes := array[read_settlement(p_kind, p_key, p_id, p_lines, p_location, p_restock, p_restore_limit, p_reason)];
    v_known := claim_settlement_keys(p_shop, p_kind, v_wishes);
    perform await_reservation(p_shop, p_id);
    return reservation_result((settle(p_shop, actor(), p_kind, v_wishes, v_known,
                                      try_lock_reservations(p_shop, array[p_id]), '{}')).outcomes[1]);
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

drop function if exists earmark.take_return(text, text, jsonb, text, boolean, text, text);
create or replace function earmark.take_return(
    key text, id text, lines jsonb default null, location text default null, restock boolean default true,
    reason text default null, shop text default 'default', restore_limit boolean default false
) returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    return settle_one(shop, 'return', key, id, lines, location, restock, restore_limit, reason);
end
$$;
comment on function earmark.take_return is 'Takes shipped units back, into ordinary stock.';

create or replace function earmark.restore_limit(id text, shop text default 'default')
returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_before reservations;
    r reservations;
    l reservation_line;
begin
    perform check_access(shop, 'orders');
    v_before := lock_reservation(shop, check_name('id', id));
    if v_before.state <> 'confirmed' then
        perform raise_refusal(wrong_state(v_before, 'given its limit back'));
    end if;
    r := next_version(v_before, 'confirmed', clock_timestamp());
    for n in 1 .. cardinality(r.lines) loop
        l := r.lines[n];
        r.lines[n].restored := nullif(coalesce(l.refunded, 0) + coalesce(l.returned, 0), 0);
    end loop;
    if r.lines = v_before.lines then
        return reservation_result(success(v_before, 'replayed'));
    end if;
    r := with_less_kept(v_before, r);
    perform give_back(shop, array[v_before], array[r]), save(shop, array[r], 'reservation.limit_restored'),
            note_changes(shop, 'restore_limit', actor(), array[r], null);
    return reservation_result(success(r));
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.restore_limit is
    'Lets the buyer buy again all of an order that has been refunded or returned.';
