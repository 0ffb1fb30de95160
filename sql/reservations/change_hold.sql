create or replace function check_still_held(r reservations, p_verb text, p_now timestamptz) returns void
language plpgsql as $$
begin
    perform raise_refusal(case when is_past_deadline(r, p_now) then expired_refusal(r)
                               when r.state <> 'held' then wrong_state(r, p_verb) end);
end
$$;

create or replace function earmark.extend(id text, expires_at timestamptz, shop text default 'default')
returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    r reservations;
    v_now timestamptz;
    v_latest timestamptz;
begin
    perform check_access(shop, 'checkout');
    if expires_at is null then
        perform refuse('invalid_request', 'expires_at is required');
    end if;
    r := lock_reservation(shop, check_name('id', id));
    v_now := clock_timestamp();
    perform check_still_held(r, 'extended', v_now);
    v_latest := r.created_at + make_interval(secs => max_hold_seconds());
    if expires_at > v_latest then
        perform refuse('invalid_request', format(
            'expires_at must be no later than %s, 30 days after the hold was made', rfc3339(v_latest)));
    elsif expires_at <= r.expires_at then
        -- A repeat may arrive after a later extension.
        return reservation_result(success(r, 'replayed'));
    end if;

    r := next_version(r, 'held', v_now);
    r.expires_at := expires_at;
    perform add_deadlines(shop, save(shop, array[r], 'reservation.extended')),
            note_changes(shop, 'extend', actor(), array[r], null);
    return reservation_result(success(r));
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.extend is
    'Moves a hold''s deadline later, up to 30 days after it was made. An earlier time changes nothing.';

-- What takes a reservation's units from its old lines to its new. Those that it frees have yet to be routed.
create or replace function moves_between(p_before reservation_line[], p_after reservations) returns movement[]
language plpgsql as $$
begin
    return array(
        select case when c.change > 0
                    then movement(c.sku, c.location, c.sale, pool_of(c.sale), account_of(p_after.state), c.change,
                                  p_after.id)
                    else movement(c.sku, c.location, c.sale, account_of(p_after.state), null, -c.change, p_after.id) end
        from (select l.sku, l.location, l.sale, sum(l.quantity) as change
              from (select n.sku, n.location, n.sale, n.quantity from unnest(p_after.lines) n
                    union all select o.sku, o.location, o.sale, -o.quantity from unnest(p_before) o) l
              group by l.sku, l.location, l.sale) c
        where c.change <> 0 order by c.sku, c.location, c.sale);
end
$$;

create or replace function with_freed_routed(p_shop text, p_moves movement[]) returns movement[] language plpgsql as $$
begin
    return array(select m from unnest(p_moves) m where m.target is not null)
        || route(p_shop, array(select m from unnest(p_moves) m where m.target is null));
end
$$;

-- Locks the items of a reservation, and those that a new cart for it needs.
create or replace function lock_for_change(r reservations, p_cart cart_line[]) returns void language plpgsql as $$
declare
    v_skus text[] := skus_for(r.shop, r.sale, p_cart, r.lines);
begin
    perform lock_items(r.shop, skus_of(r) || v_skus);
    if not skus_for(r.shop, r.sale, p_cart, r.lines) <@ v_skus then
        perform lose_race('a kit has changed since it was read');
    end if;
    perform reclaim(r.shop, case r.state when 'held' then v_skus else skus_of(r) || v_skus end, clock_timestamp());
end
$$;

-- The reservation with new lines, marked so that its first request and its ledger entries are still found. It is
-- listed in the sales that it has entered.
create or replace function with_new_lines(p_before reservations, r reservations) returns reservations
language plpgsql as $$
begin
    r.first_lines := coalesce(r.first_lines, cart_of(p_before));
    r.former_skus := array(select unnest(r.former_skus || skus_of(p_before)) except select unnest(skus_of(r)));
    r.lines_version := r.version;
    insert into arrivals (shop, sale, created_at, ids)
    select r.shop, k.sale, r.created_at, array[r.id]
    from (select unnest(sales_of(r)) except select unnest(sales_of(p_before))) k (sale);
    return r;
end
$$;

-- Gives a hold, which is locked, another cart.
create or replace function amend_hold(p_before reservations, p_cart cart_line[], p_code text) returns outcome
language plpgsql as $$
declare
    q request := request_for(p_before, p_cart);
    v outcome;
    r reservations;
begin
    perform lock_for_change(p_before, p_cart);
    q.code := coalesce(p_code, q.code);
    -- Its deadline may pass during any wait for a lock, and the admission may then expire it.
    perform check_still_held(p_before, 'changed', clock_timestamp());
    v := admit_one('amend', p_before.shop, q);
    perform check_still_held(p_before, 'changed', clock_timestamp());
    if v.code <> 'ok' then
        return v;
    end if;

    r := with_new_lines(p_before, v.reservation);
    r.asked_lines := if_located(p_cart);
    perform add_deadlines(r.shop, save(r.shop, array[r], 'reservation.amended')),
            move(r.shop, 'amend', actor(), with_freed_routed(r.shop, moves_between(p_before.lines, r)));
    return success(r);
end
$$;

drop function if exists earmark.amend(text, jsonb, bigint, text);
create or replace function earmark.amend(
    id text, lines jsonb, expected_version bigint default null, shop text default 'default', key text default null,
    code text default null
) returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    r reservations;
    v_cart cart_line[];
    v_constraint text;
    v outcome;
begin
    perform check_access(shop, 'checkout');
    perform check_name('id', id), check_number('expected_version', expected_version, 1, max_quantity(), false);
    v_cart := read_lines(lines);
    code := read_code(code);
    if key is not null and is_repeat(shop, key, jsonb_build_array('amend', id, cart_json(v_cart), expected_version)
                                                || if_given(code)) then
        perform await_standby(shop);
        return reservation_result(success(find_reservation(shop, id), 'replayed'));
    end if;
    r := lock_reservation(shop, id);
    v_cart := cart_in(r.sale, v_cart);
    if r.state in ('held', 'confirmed') and r.first_lines is not null and v_cart = cart_of(r) then
        return reservation_result(success(r, 'replayed'));
    end if;
    perform check_still_held(r, 'changed', clock_timestamp());
    perform raise_refusal(stale_version(r, expected_version));
    if v_cart = cart_of(r) then
        return reservation_result(success(r, 'replayed'));
    elsif code <> r.code and exists (select from unnest(r.scopes) s where s.kind = 'code') then
        perform refuse('invalid_request', 'a reservation carries one code, and this one has used another');
    end if;

    for try in 1 .. max_tries() loop
        begin
            v := amend_hold(r, v_cart, code);
            perform undo_if_contended(try, array[v]);
            exit;
        exception when unique_violation or internal_error or sqlstate 'EM001' or sqlstate 'EM002' then
            get stacked diagnostics v_constraint = constraint_name;
            if not may_retry(try, sqlstate, v_constraint, sqlerrm) then
                raise;
            end if;
        end;
    end loop;
    if v.code <> 'ok' and key is not null then
        perform give_up_keys(shop, array[key]);
    end if;
    return reservation_result(v);
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.amend is
    'Replaces a held cart''s lines in one step. Refused, it keeps the old ones. '
    'With a key, a late repeat does not undo a newer change.';
