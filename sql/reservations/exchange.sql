-- An exchange is an amendment of some units of a paid order. The admission is shown the order with only those.

-- The order's lines, each with the quantity that a refund of the cart would take of it.
create or replace function given_up(r reservations, p_cart cart_line[]) returns reservation_line[]
language plpgsql as $$
declare
    v settlement_plan := plan_settlement(
        'refund', row(null, r.id, p_cart, null, true, false, null, null)::settlement, r, clock_timestamp());
begin
    perform raise_refusal(unknown_location(r.shop, l.location)) from unnest(p_cart) l;
    if (v.result).code <> 'ok' then
        perform refuse((v.result).code, regexp_replace((v.result).detail, 'refunded$', 'exchanged'));
    end if;
    return array(select row(open_units(k.before) - open_units(k.after), (k.before).sku, (k.before).location,
                            (k.before).sale, null, null, null, null, (k.before).item_metadata, (k.before).kit,
                            (k.before).per_kit)::reservation_line
                 from (select unnest(r.lines) as before, unnest(v.lines) as after) k);
end
$$;

-- The order's lines without p_out and with p_in, in the order of a cart.
create or replace function exchanged_lines(r reservations, p_out reservation_line[], p_in reservation_line[])
returns reservation_line[] language plpgsql immutable as $$
begin
    return array(
        select row(sum(l.quantity * case when l.ordinality > cardinality(r.lines || p_in) then -1 else 1 end), l.sku,
                   l.location, l.sale, sum(l.fulfilled), sum(l.refunded), sum(l.returned), sum(l.restored),
                   (array_agg(l.item_metadata order by l.ordinality))[1], l.kit, min(l.per_kit))::reservation_line
        from unnest(r.lines || p_in || p_out) with ordinality l group by l.sku, l.location, l.sale, l.kit
        having sum(l.quantity * case when l.ordinality > cardinality(r.lines || p_in) then -1 else 1 end) > 0
        order by coalesce(l.kit, l.sku), line_sale(l.sale, r.sale) collate "C" nulls first, l.kit nulls first, l.sku,
                 min(l.ordinality));
end
$$;

-- After the end of one of the order's sales, its lines in the cart are ordinary stock.
create or replace function without_ended_sales(r reservations, p_cart cart_line[]) returns cart_line[]
language plpgsql as $$
declare
    v_shop text := r.shop;
    v_sale text;
    v sales;
begin
    for n in 1 .. cardinality(p_cart) loop
        v_sale := sale_of(p_cart[n], r.sale);
        select * into v from sales s where s.shop = v_shop and s.sale = v_sale;
        if sale_state(v, clock_timestamp()) = 'ended' and not awaits_resume(v) and v_sale = any (sales_of(r)) then
            p_cart[n].sale := line_sale(null, r.sale);
        end if;
    end loop;
    return summed(p_cart);
end
$$;

-- Units that a sale hands back, and that the same exchange takes from ordinary stock, never come free. So they pay no
-- shortfall.
create or replace function with_kept_units(p_shop text, p_moves movement[]) returns movement[] language plpgsql as $$
declare
    v_kept movement[];
    v_units bigint;
    m movement;
begin
    for n in 1 .. cardinality(p_moves) loop
        m := p_moves[n];
        continue when m.target is not null or m.sale is null or is_live(p_shop, m.sale, m.sku);
        v_units := least(m.quantity, (select coalesce(sum(flow('available', k.target, k.source, k.quantity)), 0)
                                      from unnest(p_moves || v_kept) k
                                      where (k.sku, k.location) = (m.sku, m.location)));
        v_kept := v_kept || movement(m.sku, m.location, m.sale, m.source, 'available', v_units, m.reservations[1]);
        p_moves[n] := movement(m.sku, m.location, m.sale, m.source, null, m.quantity - v_units, m.reservations[1]);
    end loop;
    return array(select k from unnest(v_kept || p_moves) k where k.quantity > 0);
end
$$;

-- The order is locked.
create or replace function exchange_units(
    p_before reservations, p_out reservation_line[], p_to cart_line[], p_reason text, p_key text
) returns outcome language plpgsql as $$
declare
    v_given reservations := p_before;
    v_moves movement[];
    v_data jsonb;
    q request;
    v outcome;
    r reservations;
begin
    v_given.lines := p_out;
    q := request_for(v_given, without_ended_sales(p_before, p_to));
    q.scopes := with_kept_shares(p_before, p_out, p_to);
    perform lock_for_change(p_before, q.cart);
    v := admit_one('exchange', p_before.shop, q);
    if v.code = 'sale_ended' and (request_for(v_given, without_ended_sales(p_before, p_to))).cart <> q.cart then
        perform lose_race('the sale has ended since it was read');
    elsif v.code <> 'ok' then
        return v;
    end if;

    r := v.reservation;
    v_data := jsonb_build_object('from', answer_lines(array(select l from unnest(p_out) l where l.quantity > 0)),
                                 'to', answer_lines(r.lines), 'reference', p_key)
        || jsonb_strip_nulls(jsonb_build_object('reason', p_reason));
    v_moves := moves_between(case when r.outside_sale is null then p_out else array(
        select row(l.quantity, l.sku, l.location, null, null, null, null, null, null, null, null)::reservation_line
        from unnest(p_out) l) end, r);
    r.lines := exchanged_lines(p_before, p_out, r.lines);
    r := with_new_lines(p_before, r);
    r.asked_lines := null;
    perform save(r.shop, array[r], 'reservation.exchanged', array[v_data]),
            move(r.shop, 'exchange', actor(), with_freed_routed(r.shop, with_kept_units(r.shop, v_moves)), p_reason,
                 p_key);
    return success(r);
end
$$;

create or replace function earmark.exchange(
    key text, id text, from_lines jsonb, to_lines jsonb, reason text default null, shop text default 'default'
) returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_from cart_line[];
    v_to cart_line[];
    v_constraint text;
    r reservations;
    v outcome;
begin
    perform check_access(shop, 'orders');
    perform check_name('id', id), check_note('reason', reason);
    v_from := read_lines(from_lines, 'from');
    v_to := read_lines(to_lines, 'to');
    if is_repeat(shop, key, jsonb_build_array('exchange', id, cart_json(v_from), cart_json(v_to), reason)) then
        return reservation_result(success(find_reservation(shop, id), 'replayed'));
    end if;
    r := lock_reservation(shop, id);
    if r.state <> 'confirmed' then
        perform raise_refusal(wrong_state(r, 'exchanged'));
    end if;

    for try in 1 .. max_tries() loop
        begin
            v := exchange_units(r, given_up(r, v_from), cart_in(r.sale, v_to), reason, key);
            perform undo_if_contended(try, array[v]);
            exit;
        exception when unique_violation or internal_error or sqlstate 'EM001' or sqlstate 'EM002' then
            get stacked diagnostics v_constraint = constraint_name;
            if not may_retry(try, sqlstate, v_constraint, sqlerrm) then
                raise;
            end if;
        end;
    end loop;
    if v.code <> 'ok' then
        perform give_up_keys(shop, array[key]);
    end if;
    return reservation_result(v);
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.exchange is
    'Swaps paid units that are not yet shipped for others, all or none. The limits count the result. '
    'After a sale''s end, the new units are ordinary stock. The key makes it safe to repeat.';
