-- Finds the units for a cart, all lines or none, and changes nothing. A line that names no location
-- draws on the first that has enough, else on several. p_cart is in the form that summed() gives,
-- and p_items has each line's place in the supply.
create or replace function place(p_supply supply, p_free bigint[], p_cart cart_line[], p_items integer[])
returns placement language plpgsql stable as $$
declare
    v_slots integer[] := '{}'::integer[];
    v_skus text[] := '{}'::text[];
    v_locations text[] := '{}'::text[];
    v_quantities integer[] := '{}'::integer[];
    v_short jsonb[];
    v_line cart_line;
    v_first integer;
    v_last integer;
    v_whole integer;
    v_left bigint;
    v_take bigint;
    v_at integer;
begin
    for l in 1 .. cardinality(p_cart) loop
        v_line := p_cart[l];
        v_first := p_supply.first_slot[p_items[l]];
        v_last := p_supply.first_slot[p_items[l] + 1] - 1;
        if v_line.location is not null then
            v_first := v_first - 1 + array_position(p_supply.locations[v_first:v_last], v_line.location);
            v_last := coalesce(v_first, 0);
            v_first := coalesce(v_first, 1);
        end if;

        -- An earlier line for the same item may have drawn on these slots already.
        v_whole := null;
        if v_last > v_first then
            for slot in v_first .. v_last loop
                if p_free[slot] - coalesce(v_quantities[array_position(v_slots, slot)], 0) >= v_line.quantity then
                    v_whole := slot;
                    exit;
                end if;
            end loop;
        end if;

        v_left := v_line.quantity;
        for slot in coalesce(v_whole, v_first) .. v_last loop
            v_at := coalesce(array_position(v_slots, slot), cardinality(v_slots) + 1);
            v_take := least(v_left, p_free[slot] - coalesce(v_quantities[v_at], 0));
            continue when v_take <= 0;
            v_slots[v_at] := slot;
            v_skus[v_at] := v_line.sku;
            v_locations[v_at] := p_supply.locations[slot];
            v_quantities[v_at] := coalesce(v_quantities[v_at], 0) + v_take;
            v_left := v_left - v_take;
            exit when v_left = 0;
        end loop;

        if v_left > 0 then
            v_take := 0;
            for slot in v_first .. v_last loop
                v_take := v_take + p_supply.unsold[slot] - p_free[slot];
            end loop;
            v_short := array_append(v_short, jsonb_strip_nulls(jsonb_build_object('sku', v_line.sku, 'location', v_line.location,
                'requested', v_line.quantity, 'available', v_line.quantity - v_left, 'held', v_take)));
        end if;
    end loop;

    if v_short is not null then
        return row(refusal('sold_out', format('not enough of %s: %s requested, %s available', v_short[1] -> 'sku',
                           v_short[1] -> 'requested', v_short[1] -> 'available'), jsonb_build_object('lines', v_short)),
                   null, null, null, null)::placement;
    end if;
    return row(null, v_slots, v_skus, v_locations, v_quantities)::placement;
end
$$;
