-- Which locations a cart's units come from. Nothing here reads or changes a row.

-- The levels once these units are held, or with a negative quantity given back.
create or replace function after_taking(p_levels stock_level[], p_location text, p_quantity bigint)
returns stock_level[] language plpgsql immutable as $$
declare
    v stock_level;
begin
    for n in 1 .. cardinality(p_levels) loop
        continue when (p_levels[n]).location <> p_location;
        v := p_levels[n];
        p_levels[n] := row(v.location, v.free - p_quantity, v.held + p_quantity, v.in_sales)::stock_level;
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

create or replace function shortage(p_sale text, p_line cart_line, p_missing bigint, p_held bigint) returns jsonb
language sql stable
return jsonb_build_object('sku', p_line.sku, 'location', p_line.location, 'sale', p_sale, 'requested', p_line.quantity,
                          'available', p_line.quantity - p_missing, 'held', p_held);

create or replace function sold_out(p_short jsonb[]) returns outcome language sql stable
return refusal('sold_out', format('not enough of %s: %s requested, %s available', p_short[1] -> 'sku',
                                  p_short[1] -> 'requested', p_short[1] -> 'available'),
               jsonb_strip_nulls(jsonb_build_object('lines', p_short, 'sale', p_short[1] -> 'sale')));

-- Finds the units for lines, all or none. The lines of one offer are neighbours, and no two offers share their units.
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
            v_short := array_append(v_short, shortage(o.sale, v_line, v_missing, v_took.held));
            continue;
        end if;

        for n in array_lower(v_taken, 1) .. array_upper(v_taken, 1) loop
            if v_taken[n] > 0 and n <> all (v_order) then
                v_order := array_append(v_order, n);
            end if;
        end loop;
        continue when p_offer_of[l] = p_offer_of[l + 1];
        for n in 1 .. cardinality(v_order) loop
            v_lines := array_append(v_lines, new_line(o, (o.levels[v_order[n]]).location, v_taken[v_order[n]]));
        end loop;
    end loop;
    if v_short is not null then
        return row(sold_out(v_short), null)::placement;
    end if;
    return row(null, v_lines)::placement;
end
$$;

create or replace function place_line(o offer, p_location text, p_quantity bigint) returns placement language sql stable
return place(array[o], array[row(o.sku, p_location, p_quantity, null)::cart_line], '{1}');

-- An offer of the line's item, once the line has its units. The sales in p_handed_back draw on ordinary stock.
create or replace function offer_after(o offer, l reservation_line, p_handed_back text[]) returns offer
language plpgsql immutable as $$
begin
    if o.sale is not distinct from l.sale then
        o.allowance := o.allowance - l.quantity;
    elsif ((o.sale is null or o.sale = any (p_handed_back)) and (l.sale is null or l.sale = any (p_handed_back)))
          is not true then
        return o;
    end if;
    o.levels := after_taking(o.levels, l.location, l.quantity);
    return o;
end
$$;

-- What a cart's lines need, those with a location first.
create or replace function needs_of(p_offers offer[], p_cart cart_line[], p_offer_of integer[]) returns need[]
language plpgsql immutable as $$
begin
    return array(
        select row(c.n, coalesce(p.offer, c.offer), c.location, c.quantity * coalesce(p.per_kit, 1), p.per_kit)::need
        from unnest(p_cart, p_offer_of) with ordinality c (sku, location, quantity, sale, offer, n)
        left join lateral unnest((p_offers[c.offer]).components, (p_offers[c.offer]).parts) p (sku, per_kit, offer)
            on true
        order by c.location is null, c.n, p.sku);
end
$$;

-- The same as place(), where lines may draw on the same units.
create or replace function place_needs(p_offers offer[], p_cart cart_line[], p_offer_of integer[]) returns placement
language plpgsql stable as $$
declare
    v_skus text[];
    v_handed_back text[];
    v_placed placement;
    v_lines reservation_line[];
    v_order integer[];
    v_available bigint[];
    v_unsold bigint[];
    d need;
    l reservation_line;
    k integer;
begin
    select array_agg(o.sku), array_agg(o.sale) filter (where o.allowance is not null) into v_skus, v_handed_back
    from unnest(p_offers) o;
    foreach d in array needs_of(p_offers, p_cart, p_offer_of) loop
        v_placed := place_line(p_offers[d.offer], d.location, d.quantity);
        if v_placed.lines is null then
            v_available[d.line] := least(
                v_available[d.line],
                ((v_placed.refusal).fields #> '{lines,0,available}')::bigint / coalesce(d.per_kit, 1));
            v_unsold[d.line] := least(
                v_unsold[d.line], (((v_placed.refusal).fields #> '{lines,0,available}')::bigint
                                   + ((v_placed.refusal).fields #> '{lines,0,held}')::bigint) / coalesce(d.per_kit, 1));
            continue;
        end if;
        foreach l in array v_placed.lines loop
            foreach k in array array_positions(v_skus, l.sku) loop
                p_offers[k] := offer_after(p_offers[k], l, v_handed_back);
            end loop;
            v_lines := array_append(v_lines, case when d.per_kit is null then l
                                                  else part_of_kit(l, p_offers[p_offer_of[d.line]], d.per_kit) end);
            v_order := array_append(v_order, array_position(p_offer_of, p_offer_of[d.line]));
        end loop;
    end loop;

    if v_available is not null then
        return row(sold_out(array(
            select shortage((p_offers[p_offer_of[n]]).sale, p_cart[n], (p_cart[n]).quantity - v_available[n],
                            v_unsold[n] - v_available[n])
            from generate_subscripts(p_cart, 1) n where v_available[n] is not null)), null)::placement;
    end if;
    return row(null, array(
        select row(sum(t.quantity), t.sku, t.location, t.sale, null, null, null, null, t.item_metadata, t.kit,
                   t.per_kit)::reservation_line
        from unnest(v_lines) with ordinality t
        group by v_order[t.ordinality], t.sku, t.location, t.sale, t.item_metadata, t.kit, t.per_kit
        order by v_order[t.ordinality], t.sku, min(t.ordinality)))::placement;
end
$$;

-- The cart is in the form that summed() gives. p_all has its offers with those of its kits' components.
create or replace function place_cart(p_offers offer[], p_cart cart_line[], p_offer_of integer[], p_all integer[])
returns placement language plpgsql stable as $$
begin
    if cardinality(p_all) > cardinality(p_offer_of) then
        return place_needs(p_offers, p_cart, p_offer_of);
    end if;
    for l in 2 .. cardinality(p_cart) loop
        if (p_cart[l]).sku = (p_cart[l - 1]).sku and p_offer_of[l] <> p_offer_of[l - 1] then
            return place_needs(p_offers, p_cart, p_offer_of);
        end if;
    end loop;
    return place(p_offers, p_cart, p_offer_of);
end
$$;
