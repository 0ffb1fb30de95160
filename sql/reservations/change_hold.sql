create or replace function check_still_held(r reservations, p_verb text, p_now timestamptz) returns void language plpgsql as $$
begin
    if r.state = 'expired' or (r.state = 'held' and r.expires_at <= p_now) then
        perform raise_refusal(lapsed(r));
    elsif r.state <> 'held' then
        perform raise_refusal(wrong_state(r, p_verb));
    end if;
end
$$;

create or replace function earmark.extend(id text, expires_at timestamptz, shop text default 'default')
returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    r reservations;
    v_now timestamptz;
    v_latest timestamptz;
begin
    perform admit(shop, 'checkout');
    if expires_at is null then
        perform refuse('invalid_request', 'expires_at is required');
    end if;
    r := lock_reservation(shop, check_name('id', id));
    v_now := clock_timestamp();
    perform check_still_held(r, 'extended', v_now);
    v_latest := r.created_at + make_interval(secs => max_hold_seconds());
    if expires_at > v_latest then
        perform refuse('invalid_request', format('expires_at must be no later than %s, 30 days after the hold was made', rfc3339(v_latest)));
    elsif expires_at <= r.expires_at then
        -- A repeat may arrive after a later extension.
        return reservation_result(r, 'replayed');
    end if;

    r := next_version(r, 'held', v_now);
    r.expires_at := expires_at;
    perform save(shop, array[r], 'reservation.extended'), add_deadlines(shop, array[r]);
    return reservation_result(r);
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.extend is 'Moves a hold''s deadline later, up to 30 days after it was made. An earlier time changes nothing.';

create or replace function earmark.amend(id text, lines jsonb, expected_version bigint default null, shop text default 'default')
returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    r reservations;
    v_cart cart_line[];
    v_own cart_line[];
    v_now timestamptz;
    v_sale sales;
    v_placed placement;
    v_changes cart_line[];
begin
    perform admit(shop, 'checkout');
    perform check_number('expected_version', expected_version, 1, max_quantity(), false);
    v_cart := read_lines(lines);
    r := lock_reservation(shop, check_name('id', id));
    if r.state in ('held', 'confirmed') and r.first_lines is not null and v_cart = cart_of(r) then
        return reservation_result(r, 'replayed');
    end if;
    perform check_still_held(r, 'changed', clock_timestamp());
    perform raise_refusal(stale_version(r, expected_version));
    if v_cart = cart_of(r) then
        return reservation_result(r, 'replayed');
    end if;

    perform lock_items(shop, r.skus || skus_in(v_cart));
    perform from buyers b where b.shop = shop and b.sale = r.sale and b.buyer = r.buyer for no key update;
    v_now := clock_timestamp();
    perform check_still_held(r, 'changed', v_now);
    perform clear_lapsed(shop, r.sale, array[r.buyer], r.identities, v_now);
    select * into v_sale from sales s where s.shop = shop and s.sale = r.sale;
    v_own := open_lines(r);
    v_placed := decide_again(r, v_sale, r.sale, v_cart, v_own, v_now);
    perform raise_refusal(case when v_placed.refusal in ('overdue', 'blocked') then busy() else v_placed.refusal end);

    v_changes := summed(array(select row(n.sku, n.location, n.quantity)::cart_line
                              from unnest(v_placed.skus, v_placed.locations, v_placed.quantities) n (sku, location, quantity))
                        || array(select row(o.sku, o.location, -o.quantity)::cart_line from unnest(v_own) o));
    r := next_version(r, 'held', v_now);
    r.first_lines := coalesce(r.first_lines, cart_of(r));
    r.former_skus := array(select unnest(r.former_skus || r.skus) except select unnest(v_placed.skus));
    r.asked_lines := if_located(v_cart);
    r.lines_version := r.version;
    r.skus := v_placed.skus;
    r.locations := v_placed.locations;
    r.quantities := v_placed.quantities;

    perform add_to_buyer(v_sale, r.buyer, units_in(v_changes));
    perform save(shop, array[r], 'reservation.amended'), add_deadlines(shop, array[r]);
    perform move(shop, 'amend', actor(),
        array(select movement(c.sku, c.location, r.sale, pool_of(r.sale), 'held', c.quantity, r.id) from unnest(v_changes) c where c.quantity > 0)
        || route(shop, array(select movement(c.sku, c.location, r.sale, 'held', null, -c.quantity, r.id) from unnest(v_changes) c where c.quantity < 0)));
    return reservation_result(r);
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
when unique_violation or internal_error then
    if not met_twin(sqlstate, sqlerrm) then
        raise;
    end if;
    -- Someone with one of the same identities has just taken units.
    return refused(null::earmark.reservation_result, busy());
end
$$;
comment on function earmark.amend is 'Replaces a held cart''s lines in one step. Refused, it keeps the old ones.';
