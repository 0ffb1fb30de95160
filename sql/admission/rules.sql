-- The rules that a request meets before the limits and the stock. Each answers its refusal, or null.

create or replace function shape_refusal(q request) returns outcome language sql immutable
return case when q.waitlist and cardinality(q.cart) > 1 then refusal(
    'invalid_request',
    'a request that may wait in a queue must have one line: one item, at one location or at any') end;

create or replace function block_refusal(p_way text, q request) returns outcome language sql stable
return case when q.is_blocked and applies('block', p_way) then buyer_blocked(q.buyer) end;

-- Refuses a sale, an item or a location that is not there.
create or replace function name_refusal(p_shop text, q request, p_offers offer[]) returns outcome
language plpgsql as $$
declare
    v_cart cart_line[] := q.cart;
    v_refusal outcome;
    v_line cart_line;
    o offer;
begin
    for l in 1 .. cardinality(v_cart) loop
        v_line := v_cart[l];
        o := p_offers[q.offer_of[l]];
        if o.sale is not null and (o.terms).sale is null then
            return unknown_sale(o.sale);
        elsif v_line.quantity > max_quantity() then
            return refusal('invalid_request',
                           format('the lines for %s add up to more than %s', quoted(v_line.sku), max_quantity()));
        elsif o.stopped is null or (o.sale is not null and cardinality(o.levels) = 0) then
            return unknown_item(o.sku, o.sale);
        elsif v_line.location is not null and v_refusal.code is null then
            if not exists (select from unnest(o.levels) k where k.location = v_line.location) then
                v_refusal := unknown_location(p_shop, v_line.location);
            end if;
        end if;
    end loop;
    return v_refusal;
end
$$;

-- Why these offers give no units just now: a sale's window or pause, else a stopped item.
create or replace function closed_refusal(p_way text, p_offers offer[], p_which integer[], p_now timestamptz)
returns outcome language plpgsql stable as $$
declare
    v_stopped text;
    k integer;
begin
    foreach k in array p_which loop
        if applies('window', p_way) and sale_state((p_offers[k]).terms, p_now) <> 'open' then
            return sale_refusal((p_offers[k]).terms, p_now);
        elsif applies('stop', p_way) and (p_offers[k]).stopped then
            v_stopped := coalesce(v_stopped, (p_offers[k]).sku);
        end if;
    end loop;
    return case when v_stopped is not null
                then refusal('sale_paused', format('sales of %s are stopped', quoted(v_stopped))) end;
end
$$;

-- For an amendment: the offers with the hold's own units free again, and those of them that the new cart needs more
-- of than that. Where an offer is closed to the buyer, the own units are all that it has.
create or replace function with_own_units(q request, p_now timestamptz, inout offers offer[], out fresh integer[])
language plpgsql as $$
declare
    v_own reservation_line;
    v_only_own offer;
    v_cart cart_line[];
    o offer;
begin
    fresh := '{}';
    for k in 1 .. cardinality(offers) loop
        o := offers[k];
        v_only_own := o;
        v_only_own.levels := array(select row(l.location, 0, l.held, l.in_sales, l.item_limit)::stock_level
                                   from unnest(o.levels) l);
        for v_own in select * from unnest((q.stored).lines) l where l.sku = o.sku loop
            o.levels := after_taking(o.levels, v_own.location, -v_own.quantity);
            v_only_own.levels := after_taking(v_only_own.levels, v_own.location, -v_own.quantity);
        end loop;

        v_cart := array(select c from unnest(q.cart) c where c.sku = o.sku);
        if (place(array[v_only_own], v_cart, array_fill(1, array[cardinality(v_cart)]))).lines is null then
            fresh := array_append(fresh, k);
        elsif (coalesce(block_refusal('amend', q), closed_refusal('amend', offers, array[k], p_now))).code <> '' then
            o := v_only_own;
        end if;
        offers[k] := o;
    end loop;
end
$$;
