-- What the fast path answers to all newcomers with one cart, where it is not a hold.

-- The offer whose units decide a line: its own, or that of its kit's scarcest component.
create or replace function scarcest(p_offers offer[], o offer) returns offer language plpgsql immutable as $$
begin
    if o.parts is null then
        return o;
    end if;
    return p_offers[(select k from unnest(o.parts) k order by free_units(p_offers[k]) limit 1)];
end
$$;

-- The outcome of a newcomer with each cart of one line that gets no plain hold, where the rest of the batch cannot
-- change it, else null: a refusal, a place in a queue, or `contended` where the answer needs a lock.
create or replace function shared_outcomes(
    p_shop text, b cart_batch, p_offers offer[], p_holds reservation_snapshot[], p_shares cart_shares[],
    p_now timestamptz
) returns outcome[] language plpgsql as $$
declare
    v_outcomes outcome[] := array_fill(null::outcome, array[cardinality(p_holds)]);
    v_carts request[];
    v outcome;
    q request;
    l integer;
    o offer;
begin
    for c in 1 .. cardinality(p_holds) loop
        l := b.line_ends[c];
        continue when (p_holds[c]).state is not null;
        if l > coalesce(b.line_ends[c - 1], 0) + 1 then
            v_outcomes[c] := shared_shortage(b, c, p_offers, p_now);
            continue;
        end if;
        o := p_offers[b.offer_of[l]];
        if cardinality(o.levels) = 1 and (o.levels[1]).free = 0
           and only_stock_applies('reserve', o, b.quantities[l], b.quantities[l], b.has_code[c], p_now)
           and (o.is_overdue or b.waitlist[c] or b.locations[l] is not null
                or b.own_sales[c] <> coalesce(o.sale, '')) is not true then
            v := sold_out(array[shortage(o.sale, row(o.sku, null, b.quantities[l], null)::cart_line, b.quantities[l],
                                         (o.levels[1]).held)]);
        else
            v_carts := coalesce(v_carts, unpack_carts(b));
            q := v_carts[c];
            q.scopes := (p_shares[c]).scopes;
            v := decide(p_shop, 'reserve', q, p_offers, array[no_quota(p_shop, o.sale, 'buyer', null)], null, p_now);
            o := scarcest(p_offers, o);
            continue when case v.code
                when 'ok' then (v.reservation).state = 'held' or room_in_queue(o) < cardinality(b.ids)
                               or (free_units(o) > 0 and not queues_everyone((o.terms).mode))
                when 'sold_out' then free_units(o) > 0
                else v.code = 'overdue' end;
        end if;
        v_outcomes[c] := v;
    end loop;
    return v_outcomes;
end
$$;

-- The same for a cart of several lines, where each has either nothing left or enough for the whole batch.
create or replace function shared_shortage(b cart_batch, p_cart integer, p_offers offer[], p_now timestamptz)
returns outcome language plpgsql stable as $$
declare
    v_first integer := coalesce(b.line_ends[p_cart - 1], 0) + 1;
    v_unmet_sale text := b.own_sales[p_cart];
    v_units bigint := 0;
    v_short jsonb[];
    o offer;
begin
    for l in v_first .. b.line_ends[p_cart] loop
        o := p_offers[b.offer_of[l]];
        v_units := v_units + case when o.sale is null then 0 else b.quantities[l] end;
        v_unmet_sale := nullif(v_unmet_sale, o.sale);
        if (only_stock_applies('reserve', o, b.quantities[l], v_units, b.has_code[p_cart], p_now)
            and (l = v_first or b.offer_of[l] <> b.offer_of[l - 1]) and b.locations[l] is null
            and o.is_overdue is not true and not b.waitlist[p_cart]
            and ((o.levels[1]).free >= b.demand[b.offer_of[l]]
                 or ((o.levels[1]).free = 0 and cardinality(o.levels) = 1))) is not true then
            return null;
        elsif (o.levels[1]).free = 0 then
            v_short := array_append(v_short, shortage(o.sale, row(o.sku, null, b.quantities[l], null)::cart_line,
                                                      b.quantities[l], (o.levels[1]).held));
        end if;
    end loop;
    return case when v_short is not null and v_unmet_sale is null then sold_out(v_short) end;
end
$$;
