-- The rules that a request meets before the limits and the stock. Each answers its refusal, or null.

create or replace function shape_refusal(q request, p_offers offer[]) returns outcome language sql immutable
return case
    when q.waitlist and cardinality(q.cart) > 1 then refusal(
        'invalid_request', 'a request that may wait in a queue must have one line: one item, at one location or at any')
    when q.waitlist and cardinality((p_offers[q.offer_of[1]]).parts) > 1 then refusal(
        'invalid_request', 'a kit of several components cannot wait in a queue') end;

create or replace function block_refusal(p_way text, q request) returns outcome language sql stable
return case when q.is_blocked and applies('block', p_way) then buyer_blocked(q.buyer) end;

-- Whether its sale lets buyers ask for the item or the kit by name.
create or replace function is_listed(o offer) returns boolean language sql immutable
return case when o.components is null then (o.item).component_only is not true
            else o.sale is null or (o.item).is_kit is true end;

-- Whether the item is there, and in its sale. Of a kit, that goes for each component.
create or replace function is_known(o offer, p_offers offer[]) returns boolean language plpgsql immutable as $$
declare
    k integer;
begin
    if o.stopped is null or o.sale is null then
        return o.stopped is not null;
    end if;
    foreach k in array coalesce(o.parts, '{}') loop
        if cardinality((p_offers[k]).levels) = 0 then
            return false;
        end if;
    end loop;
    return o.parts is not null or cardinality(o.levels) > 0;
end
$$;

-- Refuses a sale, an item or a location that is not there.
create or replace function name_refusal(p_shop text, p_way text, q request, p_offers offer[], p_growing integer[])
returns outcome language plpgsql as $$
declare
    v_cart cart_line[] := q.cart;
    v_unmet_sale text := case when is_new(p_way) then q.sale end;
    v_refusal outcome;
    v_line cart_line;
    o offer;
begin
    for l in 1 .. cardinality(v_cart) loop
        v_line := v_cart[l];
        o := p_offers[q.offer_of[l]];
        v_unmet_sale := nullif(v_unmet_sale, o.sale);
        if o.sale is not null and (o.terms).sale is null then
            return unknown_sale(o.sale);
        elsif v_line.quantity > max_quantity() / largest_part(o.components) then
            return refusal('invalid_request', format(
                'the lines for %s add up to more than %s%s', quoted(v_line.sku), max_quantity(),
                case when o.parts <> '{}' then ' of a component' end));
        elsif not is_known(o, p_offers)
              or (not is_listed(o) and applies('listing', p_way) and q.offer_of[l] = any (p_growing)) then
            return unknown_item(o.sku, o.sale);
        elsif v_line.location is not null and v_refusal.code is null then
            if not exists (select from unnest(o.levels) k where k.location = v_line.location) then
                v_refusal := unknown_location(p_shop, v_line.location);
            end if;
        end if;
    end loop;
    if v_unmet_sale is not null then
        if not exists (select from sales s where s.shop = p_shop and s.sale = v_unmet_sale) then
            return unknown_sale(v_unmet_sale);
        end if;
    end if;
    return v_refusal;
end
$$;

-- Why these offers give no units just now: a sale's window or pause, else a stopped item. A presale is open to a
-- request with a code, and to the waiters that it has let in.
create or replace function closed_refusal(
    p_way text, p_scopes scope[], p_offers offer[], p_which integer[], p_now timestamptz
) returns outcome language plpgsql stable as $$
declare
    v_stopped text;
    o offer;
    k integer;
begin
    foreach k in array p_which loop
        o := p_offers[k];
        if applies('window', p_way) and o.sale is not null
           and not is_open(o.terms, p_now, p_way = 'serve' or has_scope(p_scopes, 'code', o.sale)) then
            return sale_refusal(o.terms, p_now);
        elsif applies('stop', p_way) and o.stopped then
            v_stopped := coalesce(v_stopped, o.sku);
        end if;
    end loop;
    return case when v_stopped is not null
                then refusal('sale_paused', format('sales of %s are stopped', quoted(v_stopped))) end;
end
$$;

-- An amendment or an exchange cannot wait. So it takes units of a queue or a draw only where it has won some.
create or replace function unwon_refusal(q request, p_offers offer[], p_growing integer[]) returns outcome
language plpgsql stable as $$
declare
    o offer;
    k integer;
begin
    foreach k in array p_growing loop
        o := p_offers[k];
        if queues_everyone((o.terms).mode) and (awaits_draw(o.terms) or not has_line_in((q.stored).lines, o.sale)) then
            return refusal('wrong_state', format(
                'the sale %s is a %s, which this reservation has not won: reserve there, and add the other lines once '
                'that is held', quoted(o.sale), (o.terms).mode), jsonb_build_object('sale', o.sale));
        end if;
    end loop;
    return null;
end
$$;

create or replace function code_refusal(p_way text, q request, p_offers offer[], p_growing integer[], p_quotas quotas[])
returns outcome language plpgsql stable as $$
declare
    u quotas;
    k integer;
begin
    if not applies('code', p_way) then
        return null;
    end if;
    -- A late confirm needs a use where it had one.
    foreach k in array case p_way when 'late' then '{}' else p_growing end loop
        if ((p_offers[k]).terms).code_required and not has_scope(q.scopes, 'code', (p_offers[k]).sale) then
            return refusal('code_required', format('the sale %s needs a code', quoted((p_offers[k]).sale)),
                           jsonb_build_object('sale', (p_offers[k]).sale));
        end if;
    end loop;
    foreach u in array case when q.code is not null and p_quotas is not null then p_quotas else '{}' end loop
        continue when u.kind <> 'code' or u.units < u.cap or not has_scope(q.scopes, 'code', u.scope)
                      or (plus(emptied(u), q.stored, 1)).units > 0;
        return refusal(case u.cap when 0 then 'code_invalid' else 'code_used_up' end,
                       format(case u.cap when 0 then 'that code is unknown in the sale %s, revoked or past its time'
                                         else 'that code has no use left in the sale %s' end, quoted(u.scope)),
                       jsonb_build_object('sale', u.scope));
    end loop;
    return null;
end
$$;

-- For an amendment or an exchange: the offers with its own units free again, and those of them that the new cart needs
-- more of than that. Where an offer is closed to the buyer, the own units are all that it has.
create or replace function with_own_units(
    p_way text, q request, p_growing integer[], p_now timestamptz, inout offers offer[], out fresh integer[]
) language plpgsql as $$
declare
    v_needs need[] := needs_of(offers, q.cart, q.offer_of);
    v_own reservation_line;
    v_only_own offer;
    v_cart cart_line[];
    o offer;
begin
    fresh := array(select k from unnest(p_growing) k where (offers[k]).parts is not null);
    for k in 1 .. cardinality(offers) loop
        o := offers[k];
        v_cart := array(select row(o.sku, d.location, d.quantity, null)::cart_line from unnest(v_needs) d
                        where d.offer = k);
        continue when cardinality(v_cart) = 0;
        v_only_own := o;
        v_only_own.levels := array(select row(l.location, 0, l.held, l.in_sales)::stock_level from unnest(o.levels) l);
        for v_own in select * from unnest((q.stored).lines) l where l.sku = o.sku and l.quantity > 0 loop
            -- What an exchange gives up of a sale that has handed back is ordinary stock, unless it stays there.
            continue when v_own.sale is distinct from o.sale
                and (p_way = 'amend' or o.sale is not null or is_live((q.stored).shop, v_own.sale, o.sku)
                     or exists (select from unnest(offers) f where f.sku = o.sku and f.sale = v_own.sale));
            o.levels := after_taking(o.levels, v_own.location, -v_own.quantity);
            v_only_own.levels := after_taking(v_only_own.levels, v_own.location, -v_own.quantity);
        end loop;

        if (place(array[v_only_own], v_cart, array_fill(1, array[cardinality(v_cart)]))).lines is null then
            fresh := array_append(fresh, k);
        elsif (coalesce(block_refusal(p_way, q), closed_refusal(p_way, q.scopes, offers, array[k], p_now))).code <> ''
        then
            o := v_only_own;
        end if;
        offers[k] := o;
    end loop;
end
$$;
