-- Fulfilments, refunds and returns: what happens to confirmed units.

-- Spreads p_wanted over a reservation's lines, given what each has left. A wanted line is met first
-- from the reservation's line at its own location. Null wants all that is left. `line` is the index
-- of the reservation's line, and `location` the one that was asked for, else that line's.
create or replace function spread(r reservations, p_left integer[], p_wanted cart_line[], p_verb text)
returns table (line integer, sku text, location text, quantity integer) language plpgsql as $$
declare
    v_wanted cart_line;
    v_needed bigint;
begin
    p_wanted := coalesce(p_wanted, array(select row(l.sku, l.location, l.quantity)::cart_line
                                         from unnest(r.skus, r.locations, p_left) l (sku, location, quantity) where l.quantity > 0));
    if cardinality(p_wanted) = 0 then
        perform refuse('exceeds_purchase', format('nothing of %s is left to be %s', quoted(r.id), p_verb));
    end if;
    -- Every line takes from its own location before any takes from another's.
    for pass in 1 .. 2 loop
        for w in 1 .. cardinality(p_wanted) loop
            v_wanted := p_wanted[w];
            v_needed := v_wanted.quantity;
            foreach line in array array_positions(r.skus, v_wanted.sku) loop
                quantity := least(v_needed, p_left[line]);
                continue when quantity = 0 or (pass = 1 and r.locations[line] is distinct from v_wanted.location);
                sku := v_wanted.sku;
                location := coalesce(v_wanted.location, r.locations[line]);
                p_left[line] := p_left[line] - quantity;
                v_needed := v_needed - quantity;
                return next;
            end loop;
            if pass = 2 and v_needed > 0 then
                perform refuse('exceeds_purchase', format('that is %s more of %s than is left to be %s', v_needed, quoted(v_wanted.sku), p_verb));
            end if;
            p_wanted[w].quantity := v_needed;
        end loop;
    end loop;
end
$$;

create or replace function minus(p_whole integer[], p_part integer[], p_other integer[] default null) returns integer[] language sql immutable
return array(select coalesce(l.whole, 0) - coalesce(l.part, 0) - coalesce(l.other, 0) from unnest(p_whole, p_part, p_other) l (whole, part, other));

create or replace function settle_units(
    p_shop text, p_key text, p_id text, p_kind text, p_lines jsonb, p_location text, p_restock boolean, p_restore_limit boolean, p_reason text
) returns earmark.reservation_result language plpgsql as $$
declare
    v_verb text := case p_kind when 'fulfill' then 'fulfilled' when 'refund' then 'refunded' else 'returned' end;
    v_wanted cart_line[];
    r reservations;
    v_none integer[];
    v_part record;
    v_from text;
    v_moves movement[] := '{}'::movement[];
    v_freed movement[] := '{}'::movement[];
    v_borrowed cart_line[] := '{}'::cart_line[];
    v_done cart_line[] := '{}'::cart_line[];
    v_sale sales;
    v_overfull text;
begin
    perform check_name('id', p_id), check_name('location', p_location, false), check_note('reason', p_reason);
    if p_lines is not null and p_lines <> 'null' then
        v_wanted := read_lines(p_lines);
    end if;
    if is_repeat(p_shop, p_key, jsonb_build_array(p_kind, p_id, v_wanted, p_location, p_restock, p_restore_limit, p_reason)) then
        return reservation_result(find_reservation(p_shop, p_id), 'replayed');
    end if;
    r := lock_reservation(p_shop, p_id);
    if r.state <> 'confirmed' then
        perform raise_refusal(wrong_state(r, v_verb));
    end if;
    perform raise_refusal(unknown_location(p_shop, l.location)) from (select p_location union select w.location from unnest(v_wanted) w) l (location);
    if p_location is not null and v_wanted is not null then
        v_wanted := summed(array(select row(w.sku, p_location, w.quantity)::cart_line from unnest(v_wanted) w));
    end if;
    perform lock_and_reclaim(p_shop, r.skus);

    r := next_version(r, 'confirmed', clock_timestamp());
    v_none := array_fill(0, array[cardinality(r.skus)]);
    r.fulfilled := coalesce(r.fulfilled, v_none);
    r.refunded := coalesce(r.refunded, v_none);
    r.returned := coalesce(r.returned, v_none);
    r.restored := coalesce(r.restored, v_none);
    for v_part in
        select * from spread(r, case p_kind when 'return' then minus(r.fulfilled, r.returned) else minus(r.quantities, r.fulfilled, r.refunded) end,
                             v_wanted, v_verb)
    loop
        v_from := r.locations[v_part.line];
        v_part.location := case p_kind when 'refund' then v_from else coalesce(p_location, v_part.location) end;
        v_done := array_append(v_done, row(v_part.sku, v_part.location, v_part.quantity)::cart_line);
        if p_kind = 'refund' then
            r.refunded[v_part.line] := r.refunded[v_part.line] + v_part.quantity;
            r.restored[v_part.line] := r.restored[v_part.line] + case when p_restore_limit then v_part.quantity else 0 end;
            v_freed := array_append(v_freed, movement(v_part.sku, v_from, pool_sale(r), 'committed', null, v_part.quantity, r.id));
        elsif p_kind = 'return' then
            r.returned[v_part.line] := r.returned[v_part.line] + v_part.quantity;
            if p_restock then
                v_freed := array_append(v_freed, movement(v_part.sku, v_part.location, null, 'outside', null, v_part.quantity, r.id));
            else
                -- An entry of no units keeps who took it back, and why.
                v_moves := array_append(v_moves, movement(v_part.sku, v_from, null, 'outside', 'available', 0, r.id));
            end if;
        else
            r.fulfilled[v_part.line] := r.fulfilled[v_part.line] + v_part.quantity;
            v_moves := array_append(v_moves, movement(v_part.sku, v_part.location, null,
                case v_part.location when v_from then 'committed' else 'available' end::account, 'outside', v_part.quantity, r.id));
            -- Shipped from elsewhere, the units that were kept for it are free again.
            if v_part.location <> v_from then
                v_borrowed := array_append(v_borrowed, row(v_part.sku, v_part.location, -v_part.quantity)::cart_line);
                v_freed := array_append(v_freed, movement(v_part.sku, v_from, null, 'committed', null, v_part.quantity, r.id));
            end if;
        end if;
    end loop;
    v_done := summed(v_done);

    if p_kind = 'fulfill' then
        perform check_available(p_shop, summed(v_borrowed)), check_on_hand(p_shop, v_done);
    elsif p_kind = 'return' and p_restock then
        perform add_stock_rows(p_shop, v_done);
        select min(l.sku) into v_overfull from unnest(v_done) l
        where l.quantity + (select s.on_hand from stock s where s.shop = p_shop and s.sku = l.sku and s.location = l.location) > max_quantity();
        perform refuse_overfull(v_overfull);
    elsif p_restore_limit then
        select * into v_sale from sales s where s.shop = p_shop and s.sale = r.sale;
        perform add_to_buyer(v_sale, r.buyer, -units_in(v_done));
    end if;
    perform save(p_shop, array[r], 'reservation.' || v_verb,
                 array[jsonb_strip_nulls(jsonb_build_object('changed_lines', v_done, 'restock', p_restock, 'reason', p_reason, 'reference', p_key))]);
    perform move(p_shop, p_kind, actor(), v_moves || route(p_shop, v_freed, p_restock is not false), p_reason, p_key);
    return reservation_result(r);
end
$$;

create or replace function check_on_hand(p_shop text, p_lines cart_line[]) returns void language plpgsql as $$
declare
    v_line cart_line;
    v_on_hand bigint;
begin
    foreach v_line in array p_lines loop
        v_on_hand := (select s.on_hand from stock s where s.shop = p_shop and s.sku = v_line.sku and s.location = v_line.location);
        if v_line.quantity > v_on_hand then
            perform refuse('insufficient_stock', format('%s has %s on hand at %s, and this ships %s',
                                                        quoted(v_line.sku), v_on_hand, quoted(v_line.location), v_line.quantity));
        end if;
    end loop;
end
$$;

create or replace function earmark.fulfill(
    key text, id text, lines jsonb default null, location text default null, reason text default null, shop text default 'default'
) returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform admit(shop, 'orders');
    return settle_units(shop, key, id, 'fulfill', lines, location, null, null, reason);
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.fulfill is
    'Ships confirmed units: the lines given, or all that is left. A location other than the reserved one ships available units from there.';

create or replace function earmark.refund(
    key text, id text, lines jsonb default null, restock boolean default true, restore_limit boolean default false,
    reason text default null, shop text default 'default'
) returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform admit(shop, 'orders');
    return settle_units(shop, key, id, 'refund', lines, null, restock is not false, restore_limit is true, reason);
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.refund is 'Takes back confirmed units that are not yet shipped. Restocked, they go to the sale while it lasts.';

create or replace function earmark.take_return(
    key text, id text, lines jsonb default null, location text default null, restock boolean default true,
    reason text default null, shop text default 'default'
) returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform admit(shop, 'orders');
    return settle_units(shop, key, id, 'return', lines, location, restock is not false, null, reason);
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.take_return is 'Takes shipped units back, into ordinary stock.';
