-- Refuses a cart that names an item or a location which is not there.
create or replace function name_refusal(p_shop text, p_sale text, p_supply supply, p_cart cart_line[], p_items integer[])
returns text language plpgsql as $$
declare
    v_line cart_line;
    v_refusal text;
begin
    for l in 1 .. cardinality(p_cart) loop
        v_line := p_cart[l];
        if v_line.quantity > max_quantity() then
            return refusal('invalid_request', format('the lines for %s add up to more than %s', quoted(v_line.sku), max_quantity()));
        elsif p_supply.stopped[p_supply.first_slot[p_items[l]]] is null then
            return unknown_item(v_line.sku, p_sale);
        elsif v_line.location is not null
              and array_position(p_supply.locations[p_supply.first_slot[p_items[l]]:p_supply.first_slot[p_items[l] + 1] - 1], v_line.location) is null then
            v_refusal := coalesce(v_refusal, unknown_location(p_shop, v_line.location));
        end if;
    end loop;
    return v_refusal;
end
$$;

create or replace function stopped_refusal(p_supply supply, p_items integer[]) returns text language plpgsql stable as $$
begin
    for l in 1 .. cardinality(p_items) loop
        if p_supply.stopped[p_supply.first_slot[p_items[l]]] then
            return refusal('sale_paused', format('sales of %s are stopped', quoted(p_supply.skus[p_items[l]])));
        end if;
    end loop;
    return null;
end
$$;

-- The checks of a new reservation, in their order: a block, names, the sale's state, the buyer's limit, stock.
-- Besides a refusal it may answer 'overdue' (lapsed holds are in the way) or 'blocked' (try again).
create or replace function decide(
    p_shop text, p_sale_name text, p_sale sales, p_supply supply, p_free bigint[], p_locked boolean[], p_now timestamptz,
    p_buyer text, p_identities text[], p_used bigint, p_pending reservations[], p_cart cart_line[], p_items integer[], p_waits boolean,
    p_is_watched boolean
) returns placement language plpgsql as $$
declare
    v placement;
begin
    if p_waits and cardinality(p_cart) > 1 then
        v.refusal := refusal('invalid_request', 'a request that may wait in line must have one line: one item, at one location or at any');
    elsif p_is_watched then
        v.refusal := blocked_refusal(p_shop, p_buyer);
    end if;
    if v.refusal is not null then
        return v;
    elsif p_sale_name is null then
        v.refusal := coalesce(name_refusal(p_shop, null, p_supply, p_cart, p_items), stopped_refusal(p_supply, p_items));
    elsif p_sale.sale is null then
        v.refusal := refusal('unknown_sale', format('there is no sale %s', quoted(p_sale_name)));
    else
        v.refusal := coalesce(name_refusal(p_shop, p_sale_name, p_supply, p_cart, p_items), sale_refusal(p_sale, p_now),
                              stopped_refusal(p_supply, p_items),
                              limit_refusal(p_sale, p_supply, p_buyer, p_identities, p_used, p_cart, p_items, p_pending, null, p_now));
    end if;

    -- A sale that the clock has just ended may have a last winner under way, perhaps this very
    -- request. So that refusal, like a win, needs the locks. A paused sale has no such winner.
    if v.refusal is not null and (p_sale.ended_at is not null or p_sale.paused or not starts_with(v.refusal, 'sale_ended')) then
        return v;
    elsif v.refusal is null then
        v := place(p_supply, p_free, p_cart, p_items);
        if v.refusal is not null then
            v.refusal := case when p_supply.overdue is not null and p_supply.overdue && skus_in(p_cart) then 'overdue' else v.refusal end;
            return v;
        end if;
    end if;
    for l in 1 .. cardinality(p_items) loop
        for slot in p_supply.first_slot[p_items[l]] .. p_supply.first_slot[p_items[l] + 1] - 1 loop
            if p_free[slot] > 0 and not p_locked[p_items[l]] then
                v.refusal := 'blocked';
            end if;
        end loop;
    end loop;
    return v;
end
$$;

-- The same checks for a reservation that exists: a late confirm, or a change of lines. It may keep
-- the units of p_own, and takes none that a waiter fits. The cart's items are locked.
create or replace function decide_again(r reservations, p_sale sales, p_pool text, p_cart cart_line[], p_own cart_line[], p_now timestamptz)
returns placement language plpgsql as $$
declare
    v_skus text[] := skus_in(p_cart);
    v_items integer[] := array(select array_position(v_skus, l.sku) from unnest(p_cart) l);
    v_overdue text[] := reclaim(r.shop, v_skus, p_now);
    v_supply supply := read_supply(r.shop, p_pool, v_skus, p_now);
    v_free bigint[] := free_after_waiters(r.shop, p_pool, v_supply);
    v_grown integer[] := array(
        select array_position(v_skus, c.sku) from unnest(p_cart) c group by c.sku
        having sum(c.quantity) > (select coalesce(sum(o.quantity), 0) from unnest(p_own) o where o.sku = c.sku));
    v_used bigint;
    v_last_uses jsonb;
    v_own cart_line;
    v_first integer;
    v placement;
begin
    v.refusal := name_refusal(r.shop, p_pool, v_supply, p_cart, v_items);
    if v.refusal is null and cardinality(v_grown) > 0 then
        v.refusal := coalesce(case when r.state = 'held' then sale_refusal(p_sale, p_now) end, stopped_refusal(v_supply, v_grown));
        if v.refusal is null and r.sale is not null then
            select b.used into v_used from buyers b where b.shop = r.shop and b.sale = r.sale and b.buyer = r.buyer for no key update;
            v_last_uses := case when r.identities is not null then last_uses(r.shop, r.sale, r.identities) end;
            v.refusal := limit_refusal(p_sale, case when p_pool is null then read_supply(r.shop, r.sale, v_skus, p_now) else v_supply end,
                                       r.buyer, r.identities, v_used - units_in(p_own), p_cart, v_items, '{}', r.id, p_now);
        end if;
    end if;
    if v.refusal is not null then
        return v;
    end if;

    foreach v_own in array p_own loop
        v_first := v_supply.first_slot[array_position(v_skus, v_own.sku)];
        continue when v_first is null;
        v_first := array_position(v_supply.locations, v_own.location, v_first);
        v_free[v_first] := v_free[v_first] + v_own.quantity;
    end loop;
    v := place(v_supply, v_free, p_cart, v_items);
    if v.refusal is not null and cardinality(v_overdue) > 0 then
        v.refusal := 'overdue';
    elsif v.refusal is null and v_last_uses is not null then
        perform record_uses(r.shop, r.sale, array[r], v_last_uses);
    end if;
    return v;
end
$$;
