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
    perform add_deadlines(shop, save(shop, array[r], 'reservation.extended'));
    return reservation_result(success(r));
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.extend is
    'Moves a hold''s deadline later, up to 30 days after it was made. An earlier time changes nothing.';

-- What takes a hold from its old lines to its new.
create or replace function amendment_moves(p_before reservations, p_after reservations) returns movement[]
language plpgsql as $$
declare
    v_taken movement[];
    v_freed movement[];
begin
    select array_agg(movement(c.sku, c.location, c.sale, pool_of(c.sale), 'held', c.change, p_after.id))
               filter (where c.change > 0),
           array_agg(movement(c.sku, c.location, c.sale, 'held', null, -c.change, p_after.id))
               filter (where c.change < 0)
    into v_taken, v_freed
    from (select l.sku, l.location, l.sale, sum(l.quantity) as change
          from (select n.sku, n.location, n.sale, n.quantity from unnest(p_after.lines) n
                union all select o.sku, o.location, o.sale, -o.quantity from unnest(p_before.lines) o) l
          group by l.sku, l.location, l.sale order by l.sku, l.location) c;
    return v_taken || route(p_after.shop, v_freed);
end
$$;

-- Gives a hold, which is locked, another cart.
create or replace function amend_hold(p_before reservations, p_cart cart_line[]) returns outcome language plpgsql as $$
declare
    v outcome;
    r reservations;
begin
    perform lock_items(p_before.shop, skus_of(p_before) || skus_in(p_cart));
    perform reclaim(p_before.shop, skus_in(p_cart), clock_timestamp());
    -- Its deadline may pass during any wait for a lock, and the admission may then expire it.
    perform check_still_held(p_before, 'changed', clock_timestamp());
    v := admit_one('amend', p_before, p_cart);
    perform check_still_held(p_before, 'changed', clock_timestamp());
    if v.code <> 'ok' then
        return v;
    end if;

    r := v.reservation;
    r.first_lines := coalesce(r.first_lines, cart_of(p_before));
    r.former_skus := array(select unnest(r.former_skus || skus_of(p_before)) except select unnest(skus_of(r)));
    r.asked_lines := if_located(p_cart);
    r.lines_version := r.version;
    perform add_deadlines(r.shop, save(r.shop, array[r], 'reservation.amended')),
            move(r.shop, 'amend', actor(), amendment_moves(p_before, r));
    return success(r);
end
$$;

drop function if exists earmark.amend(text, jsonb, bigint, text);
create or replace function earmark.amend(
    id text, lines jsonb, expected_version bigint default null, shop text default 'default', key text default null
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
    if key is not null and is_repeat(shop, key, jsonb_build_array('amend', id, v_cart, expected_version)) then
        perform await_standby(shop);
        return reservation_result(success(find_reservation(shop, id), 'replayed'));
    end if;
    r := lock_reservation(shop, id);
    if r.state in ('held', 'confirmed') and r.first_lines is not null and v_cart = cart_of(r) then
        return reservation_result(success(r, 'replayed'));
    end if;
    perform check_still_held(r, 'changed', clock_timestamp());
    perform raise_refusal(stale_version(r, expected_version));
    if v_cart = cart_of(r) then
        return reservation_result(success(r, 'replayed'));
    end if;

    for try in 1 .. max_tries() loop
        begin
            v := amend_hold(r, v_cart);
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
