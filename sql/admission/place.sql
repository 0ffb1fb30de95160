-- Which locations a cart's units come from. Nothing here reads or changes a row.

create or replace function new_line(p_sale text, p_sku text, p_location text, p_quantity bigint)
returns reservation_line language sql immutable
return row(p_quantity::integer, p_sku, p_location, p_sale, null, null, null, null)::reservation_line;

-- The levels once these units are held, or with a negative quantity given back.
create or replace function after_taking(p_levels stock_level[], p_location text, p_quantity bigint)
returns stock_level[] language plpgsql immutable as $$
declare
    v stock_level;
begin
    for n in 1 .. cardinality(p_levels) loop
        continue when (p_levels[n]).location <> p_location;
        v := p_levels[n];
        p_levels[n] := row(v.location, v.free - p_quantity, v.held + p_quantity, v.in_sales, v.item_limit)::stock_level;
        exit;
    end loop;
    return p_levels;
end
$$;

-- The units that a line takes at each level, given what earlier lines took. One that names no location draws on the
-- first that has enough, else on several. `missing` is what it could not get, and `held` what may yet come back.
create or replace function take_line(
    o offer, p_line cart_line, inout taken bigint[], out missing bigint, out held bigint
) language plpgsql immutable as $$
declare
    v_levels stock_level[] := o.levels;
    v_from integer := 1;
    v_take bigint;
begin
    missing := p_line.quantity;
    held := 0;
    if p_line.location is null then
        for n in 1 .. cardinality(v_levels) loop
            continue when (v_levels[n]).free - coalesce(taken[n], 0) < missing;
            v_from := n;
            exit;
        end loop;
    end if;
    for n in v_from .. cardinality(v_levels) loop
        continue when (v_levels[n]).location <> p_line.location;
        v_take := least(missing, (v_levels[n]).free - coalesce(taken[n], 0));
        taken[n] := coalesce(taken[n], 0) + v_take;
        missing := missing - v_take;
        held := held + (v_levels[n]).held;
        exit when missing = 0;
    end loop;
end
$$;

create or replace function shortage(p_line cart_line, p_missing bigint, p_held bigint) returns jsonb language sql stable
return jsonb_build_object('sku', p_line.sku, 'location', p_line.location, 'requested', p_line.quantity,
                          'available', p_line.quantity - p_missing, 'held', p_held);

create or replace function sold_out(p_short jsonb[]) returns outcome language sql stable
return refusal('sold_out', format('not enough of %s: %s requested, %s available', p_short[1] -> 'sku',
                                  p_short[1] -> 'requested', p_short[1] -> 'available'),
               jsonb_strip_nulls(jsonb_build_object('lines', p_short)));

-- Finds the units for a cart, all lines or none. The cart is in the form that summed() gives, so the lines of one
-- offer are neighbours.
create or replace function place(p_offers offer[], p_cart cart_line[], p_offer_of integer[]) returns placement
language plpgsql stable as $$
declare
    v_lines reservation_line[] := '{}'::reservation_line[];
    v_short jsonb[];
    v_line cart_line;
    v_taken bigint[];
    v_order integer[];
    v_missing bigint;
    v_took record;
    o offer;
begin
    for l in 1 .. cardinality(p_cart) loop
        v_line := p_cart[l];
        if p_offer_of[l] is distinct from p_offer_of[l - 1] then
            o := p_offers[p_offer_of[l]];
            v_taken := null;
            v_order := '{}';
        end if;
        v_took := take_line(o, v_line, v_taken);
        v_taken := v_took.taken;
        v_missing := greatest(v_took.missing, v_line.quantity - o.allowance);
        o.allowance := o.allowance - v_line.quantity + v_missing;
        if v_missing > 0 then
            v_short := array_append(v_short, shortage(v_line, v_missing, v_took.held));
            continue;
        end if;

        for n in array_lower(v_taken, 1) .. array_upper(v_taken, 1) loop
            if v_taken[n] > 0 and n <> all (v_order) then
                v_order := array_append(v_order, n);
            end if;
        end loop;
        continue when p_offer_of[l] = p_offer_of[l + 1];
        for n in 1 .. cardinality(v_order) loop
            v_lines := array_append(v_lines, new_line(o.sale, o.sku, (o.levels[v_order[n]]).location,
                                                      v_taken[v_order[n]]));
        end loop;
    end loop;
    if v_short is not null then
        return row(sold_out(v_short), null)::placement;
    end if;
    return row(null, v_lines)::placement;
end
$$;
