-- Fulfilments, refunds and returns: what happens to confirmed units. `kind` is fulfill, refund or return.

create or replace function past_tense(p_kind text) returns text language sql immutable
return case p_kind when 'fulfill' then 'fulfilled' when 'refund' then 'refunded' else 'returned' end;

create or replace function units_left(p_kind text, l reservation_line) returns integer language sql immutable
return case p_kind when 'return' then coalesce(l.fulfilled, 0) - coalesce(l.returned, 0) else open_units(l) end;

create or replace function settled_line(p_kind text, s settlement, l reservation_line, p_units integer)
returns reservation_line language plpgsql immutable as $$
begin
    if p_kind = 'fulfill' then
        l.fulfilled := coalesce(l.fulfilled, 0) + p_units;
    elsif p_kind = 'return' then
        l.returned := coalesce(l.returned, 0) + p_units;
    else
        l.refunded := coalesce(l.refunded, 0) + p_units;
    end if;
    l.restored := case when s.restore_limit then coalesce(l.restored, 0) + p_units else l.restored end;
    return l;
end
$$;

-- The plan with these units of its line n, which leave or come back at p_location. p_pool is the sale that they count
-- in.
create or replace function with_part(
    v settlement_plan, p_kind text, s settlement, n integer, p_pool text, p_location text, p_units integer
) returns settlement_plan language plpgsql immutable as $$
declare
    l reservation_line := v.lines[n];
    m movement := row(l.sku, l.location, null, 'committed', null, p_units, array[s.id], array[p_units],
                      s.reason, s.key, case when p_kind <> 'refund' then coalesce(p_pool, '') end, null, null);
begin
    v.lines[n] := settled_line(p_kind, s, l, p_units);
    if p_kind = 'refund' then
        m.sale := p_pool;
        m.target := case when not s.restock then 'outside'::account end;
        v.freed := array_append(v.freed, m);
    elsif p_kind = 'return' and s.restock then
        m.location := p_location;
        m.source := 'outside';
        v.freed := array_append(v.freed, m);
    elsif p_kind = 'return' then
        -- An entry of no units keeps who took it back, and why.
        m := row(l.sku, l.location, null, 'outside', 'available', 0, array[s.id], array[0], s.reason, s.key,
                 m.order_sale, p_units, null);
        v.moves := array_append(v.moves, m);
    else
        if p_location <> l.location then
            -- Shipped from elsewhere, the units that were kept for it are free again.
            v.freed := array_append(v.freed, m);
            m.location := p_location;
            m.source := 'available';
        end if;
        m.target := 'outside';
        v.moves := array_append(v.moves, m);
    end if;
    return v;
end
$$;

create or replace function all_that_is_left(p_kind text, r reservations) returns cart_line[]
language plpgsql stable as $$
declare
    v_cart cart_line[];
    l reservation_line;
begin
    foreach l in array bought(coalesce(r.lines, '{}')) loop
        continue when units_left(p_kind, l) = 0;
        v_cart := array_append(v_cart, row(l.sku, l.location, units_left(p_kind, l), coalesce(l.sale, ''))::cart_line);
    end loop;
    return v_cart;
end
$$;

-- The plan with p_count of a kit, whose components all move together.
create or replace function with_kit_part(
    v settlement_plan, p_kind text, s settlement, p_kit reservation_line, p_location text, p_count integer
) returns settlement_plan language plpgsql immutable as $$
declare
    v_sku text;
    v_left integer;
    v_units integer;
    l reservation_line;
begin
    for n in 1 .. cardinality(v.lines) loop
        l := v.lines[n];
        continue when l.kit is distinct from p_kit.kit or l.sale is distinct from p_kit.sale;
        v_left := case when l.sku = v_sku then v_left else p_count * l.per_kit end;
        v_sku := l.sku;
        v_units := least(v_left, units_left(p_kind, l));
        continue when v_units = 0;
        v := with_part(v, p_kind, s, n, l.sale, coalesce(p_location, l.location), v_units);
        v_left := v_left - v_units;
    end loop;
    return v;
end
$$;

-- Spreads a settlement over a reservation's lines, and changes nothing. Wanted lines are met in rounds: first those
-- that name a sale, then the others from the reservation's own sale, then from any. In each round, every one is met
-- from the line at its own location before any is met from another's.
create or replace function plan_settlement(p_kind text, s settlement, r reservations, p_now timestamptz)
returns settlement_plan language plpgsql as $$
declare
    v_wanted cart_line[] := coalesce(s.cart, all_that_is_left(p_kind, r));
    v_bought reservation_line[] := bought(r.lines);
    v_unmet integer := cardinality(v_wanted);
    v_skus text[];
    v_location text;
    v_units integer;
    v settlement_plan;
    l reservation_line;
    w cart_line;
    n integer;
begin
    if v_wanted is null then
        v.result := refusal('exceeds_purchase',
                            format('nothing of %s is left to be %s', quoted(r.id), past_tense(p_kind)));
        return v;
    end if;
    v.lines := r.lines;
    foreach l in array v_bought loop
        v_skus := array_append(v_skus, l.sku);
    end loop;
    for pass in 0 .. 5 loop
        for i in 1 .. cardinality(v_wanted) loop
            w := v_wanted[i];
            continue when w.quantity = 0 or (pass < 2) = (w.sale is null);
            foreach n in array array_positions(v_skus, w.sku) loop
                l := v_bought[n];
                v_units := least(w.quantity, units_left(p_kind, l));
                continue when v_units = 0 or (pass % 2 = 0 and l.location is distinct from w.location)
                              or (pass < 4 and l.sale is distinct from sale_of(w, r.sale));
                v_location := case when p_kind <> 'refund' then coalesce(s.location, w.location) end;
                v.done := array_append(v.done,
                                       row(l.sku, coalesce(v_location, l.location), v_units, l.sale)::cart_line);
                v_bought[n] := settled_line(p_kind, s, l, v_units);
                if l.kit is null then
                    v := with_part(v, p_kind, s, array_position(v.lines, l),
                                   case when r.outside_sale is null then l.sale end, coalesce(v_location, l.location),
                                   v_units);
                else
                    v := with_kit_part(v, p_kind, s, l, v_location, v_units);
                end if;
                w.quantity := w.quantity - v_units;
            end loop;
            v_unmet := v_unmet - (w.quantity = 0)::integer;
            v_wanted[i] := w;
        end loop;
        exit when v_unmet = 0;
    end loop;
    if v_unmet > 0 then
        select * into w from unnest(v_wanted) k where k.quantity > 0 limit 1;
        v.result := refusal('exceeds_purchase', format('that is %s more of %s than is left to be %s', w.quantity,
                                                       quoted(w.sku), past_tense(p_kind)));
        return v;
    end if;
    r.lines := v.lines;
    v.result := success(next_version(r, 'confirmed', p_now));
    v.done := summed(v.done);
    return v;
end
$$;

-- Why the stock does not allow these movements together, or null. The items are locked.
create or replace function stock_refusal(p_shop text, p_moves movement[]) returns outcome language plpgsql as $$
declare
    v_row record;
    v_refusal outcome;
begin
    for v_row in
        select m.*, coalesce(s.available, 0) as available, coalesce(s.on_hand, 0) as on_hand
        from (select m.sku, m.location, sum(m.quantity) filter (where m.source = 'available')::bigint as borrowed,
                     sum(m.quantity) filter (where m.target = 'outside')::bigint as shipped,
                     sum(m.quantity) filter (where m.source = 'outside')::bigint as returned
              from unnest(p_moves) m group by m.sku, m.location order by m.sku, m.location) m
        left join lateral (select s.available, s.on_hand from stock s
                           where s.shop = p_shop and s.sku = m.sku and s.location = m.location offset 0) s on true
    loop
        if v_row.borrowed > v_row.available then
            return too_few_available(v_row.sku, v_row.location, v_row.available, v_row.borrowed);
        elsif v_row.shipped > v_row.on_hand then
            return refusal('insufficient_stock', format('%s has %s on hand at %s, and this ships %s', quoted(v_row.sku),
                                                        v_row.on_hand, quoted(v_row.location), v_row.shipped));
        elsif v_row.returned > 0 then
            -- Since it was shipped, its item or its location may have gone.
            v_refusal := coalesce(unstockable(p_shop, array[v_row.sku]), unknown_location(p_shop, v_row.location),
                                  overfull(case when v_row.returned + v_row.on_hand > max_quantity()
                                           then v_row.sku end));
            exit when v_refusal.code is not null;
        end if;
    end loop;
    return v_refusal;
end
$$;
