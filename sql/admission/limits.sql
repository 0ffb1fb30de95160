-- The limits of a sale, which hold for the buyer and for each of the buyer's identities.

create or replace function units_of(u quotas, p_sku text) returns bigint language sql immutable
return coalesce(u.quantities[array_position(u.skus, p_sku)], 0);

-- Whether the cart has more of some item than the reservation that it is for.
create or replace function grows(q request) returns boolean language plpgsql immutable as $$
begin
    return exists (select from unnest(q.cart) c group by c.sku
                   having sum(c.quantity) > (select coalesce(sum(l.quantity), 0) from unnest((q.stored).lines) l
                                             where l.sku = c.sku));
end
$$;

-- The first limit that someone who has `u` would pass with the cart, if any.
create or replace function first_limit_passed(p_way text, u quotas, q request, p_offers offer[])
returns passed_limit language plpgsql stable as $$
declare
    v_cart cart_line[] := q.cart;
    v_terms sales := (p_offers[q.offer_of[1]]).terms;
    v_units bigint := u.units;
    v_of_item bigint := 0;
    v_item_limit integer;
    v_passed passed_limit;
begin
    for l in 1 .. cardinality(v_cart) loop
        v_units := v_units + (v_cart[l]).quantity;
        v_item_limit := (p_offers[q.offer_of[l]]).item_limit;
        continue when v_item_limit is null or v_passed.sku is not null;
        v_of_item := (v_cart[l]).quantity
            + case when q.offer_of[l] = q.offer_of[l - 1] then v_of_item else units_of(u, (v_cart[l]).sku) end;
        if v_of_item > v_item_limit then
            v_passed := row(v_item_limit || ' of ' || quoted((v_cart[l]).sku), false, (v_cart[l]).sku);
        end if;
    end loop;

    if v_units > v_terms.limit_per_buyer then
        v_passed := row(counted(v_terms.limit_per_buyer, 'unit'), false, null);
    elsif v_passed.sku is null and applies('hold limit', p_way) and u.holds >= v_terms.holds_per_buyer then
        v_passed := row(counted(v_terms.holds_per_buyer, 'hold') || ', paid or not', true, null);
    end if;
    return v_passed;
end
$$;

create or replace function limit_reached(u quotas, p_passed passed_limit, p_rows reservations[]) returns outcome
language plpgsql as $$
declare
    v_ids text[] := array(
        select r.id from unnest(p_rows) r
        where case when p_passed.of_holds then counts_as_hold(r)
                   else units_used(r) > 0 and (p_passed.sku is null or p_passed.sku = any (skus_of(r))) end
        order by r.created_at, r.id limit 100);
begin
    return refusal('limit_reached',
        format('the sale %s allows a buyer %s%s', quoted(u.sale), p_passed.allowed,
               case u.kind when 'identity' then ', and counts buyers who share an identity as one' end),
        jsonb_strip_nulls(jsonb_build_object('reservations', v_ids,
                                             'identity', case u.kind when 'identity' then u.holder end)));
end
$$;

-- Why one of the holders may not take the cart too, or null. p_earlier has the batch's outcomes so far.
create or replace function limit_refusal(
    p_way text, q request, p_offers offer[], p_quotas quotas[], p_earlier outcome[], p_now timestamptz
) returns outcome language plpgsql as $$
declare
    v_passed passed_limit;
    v_rows reservations[];
    u quotas;
begin
    if p_quotas is null or not applies('unit limits', p_way) or (p_way = 'amend' and not grows(q)) then
        return null;
    end if;
    foreach u in array p_quotas loop
        v_passed := first_limit_passed(p_way, plus(u, q.stored, -1), q, p_offers);
        continue when v_passed.allowed is null;

        -- A counter still has overdue holds, and waiters whose rejection is not stored yet. Those refuse nobody.
        v_rows := array(
            select as_of(r, p_now) from unnest(with_queue_status(reservations_of(u, v_passed.of_holds))) r
            where r.id <> q.id
            union all
            select e.reservation from unnest(p_earlier) e where e.code = 'ok' and is_holder(u, e.reservation));
        v_passed := first_limit_passed(p_way, sum_of(u, v_rows), q, p_offers);
        return case when v_passed.allowed is null then overdue() else limit_reached(u, v_passed, v_rows) end;
    end loop;
    return null;
end
$$;
