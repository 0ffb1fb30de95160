-- The limits of a sale, and those over several. Each holds for the buyer and for each of the buyer's identities.

create or replace function units_of(u quotas, p_sku text) returns bigint language sql immutable
return coalesce(u.quantities[array_position(u.skus, p_sku)], 0);

-- The first of the groups p_among of which someone who has `u` would pass the limit with these further units, if any.
create or replace function group_limit_passed(
    u quotas, p_limit integer, p_groups text[], p_quantities bigint[], p_among text[]
) returns passed_limit language plpgsql stable as $$
declare
    v_shop text := u.shop;
    v_sale text := u.scope;
    v_skus text[] := u.skus;
    v_groups text[];
    v_passed passed_limit;
begin
    if u.units > 0 then
        v_groups := array(
            select (select t.item_group from sale_terms t where t.shop = v_shop and t.sale = v_sale and t.sku = k.sku)
            from (select unnest(v_skus) as sku) k);
    end if;
    select p_limit || ' of the group ' || quoted(k.item_group), false, array_remove(array_agg(k.sku), null),
           k.item_group
    into v_passed
    from unnest(p_groups || v_groups, p_quantities || u.quantities,
                array_fill(null::text, array[cardinality(p_groups)]) || v_skus) k (item_group, quantity, sku)
    where k.item_group = any (p_among) group by k.item_group having sum(k.quantity) > p_limit
    order by k.item_group limit 1;
    return v_passed;
end
$$;

-- The first limit that someone who has `u` would pass with the cart, if any. An item's or a group's counts only where
-- one of its lines grows.
create or replace function first_limit_passed(p_way text, u quotas, q request, p_offers offer[], p_growing integer[])
returns passed_limit language plpgsql stable as $$
declare
    v_cart cart_line[] := q.cart;
    v_terms sales;
    v_units bigint := u.units + case when is_of_sale(u.kind) then 0 else kept_units(u, q.scopes) end;
    v_of_item bigint := 0;
    v_groups text[];
    v_of_groups bigint[];
    v_growing_groups text[];
    v_passed passed_limit;
    v_of_group passed_limit;
    o offer;
begin
    for l in 1 .. cardinality(v_cart) loop
        o := p_offers[q.offer_of[l]];
        continue when not covers(u, q.scopes, o.sale);
        v_units := v_units + (v_cart[l]).quantity;
        continue when not is_of_sale(u.kind);
        v_terms := o.terms;
        if (o.item).item_group is not null and v_terms.limit_per_group is not null then
            v_groups := array_append(v_groups, (o.item).item_group);
            v_of_groups := array_append(v_of_groups, (v_cart[l]).quantity);
            if q.offer_of[l] = any (p_growing) then
                v_growing_groups := array_append(v_growing_groups, (o.item).item_group);
            end if;
        end if;
        continue when (o.item).limit_per_buyer is null or v_passed.allowed is not null
                      or q.offer_of[l] <> all (p_growing);
        v_of_item := (v_cart[l]).quantity
            + case when q.offer_of[l] = q.offer_of[l - 1] then v_of_item else units_of(u, o.sku) end;
        if v_of_item > (o.item).limit_per_buyer then
            v_passed := row((o.item).limit_per_buyer || ' of ' || quoted(o.sku), false, array[o.sku], null);
        end if;
    end loop;

    if v_growing_groups is not null then
        v_of_group := group_limit_passed(u, v_terms.limit_per_group, v_groups, v_of_groups, v_growing_groups);
    end if;
    if v_of_group.allowed is not null then
        return v_of_group;
    elsif v_units > (case when is_of_sale(u.kind) then v_terms.limit_per_buyer else u.cap end) then
        v_passed := row(counted(coalesce(v_terms.limit_per_buyer, u.cap), 'unit'), false, null, null);
    elsif v_passed.allowed is null and applies('hold limit', p_way) and u.holds >= v_terms.holds_per_buyer
          and not has_line_in((q.stored).lines, u.scope) then
        v_passed := row(counted(v_terms.holds_per_buyer, 'hold') || ', paid or not', true, null, null);
    end if;
    return v_passed;
end
$$;

-- p_sale is that of the cart's first line that the limit counts.
create or replace function limit_reached(u quotas, p_sale text, p_passed passed_limit, p_rows reservations[])
returns outcome language plpgsql as $$
declare
    v_limit text := case when not is_of_sale(u.kind) then name_of_limit(u.shop, u.scope) end;
    v_ids text[] := array(
        select r.id from unnest(p_rows) r, plus(emptied(u), r, 1) k
        where case when p_passed.of_holds then k.holds > 0
                   else k.units > 0 and (p_passed.skus is null or p_passed.skus && k.skus) end
        order by r.created_at, r.id limit 100);
begin
    return refusal('limit_reached',
        format('the %s allows a buyer %s%s', coalesce('limit ' || quoted(v_limit), 'sale ' || quoted(p_sale)),
               p_passed.allowed,
               case when is_of_identity(u.kind) then ', and counts buyers who share an identity as one' end),
        jsonb_strip_nulls(jsonb_build_object(
            'reservations', v_ids, 'identity', case when is_of_identity(u.kind) then u.holder end, 'sale', p_sale,
            'group', p_passed.item_group, 'limit', v_limit)));
end
$$;

-- Why one of the holders may not take the cart too, or null. Only a limit of a line that grows can refuse, and a
-- sale's own come first. p_earlier has the batch's outcomes so far.
create or replace function limit_refusal(
    p_way text, q request, p_offers offer[], p_growing integer[], p_quotas quotas[], p_earlier outcome[],
    p_now timestamptz
) returns outcome language plpgsql as $$
declare
    v_of_sale boolean;
    v_sale text;
    v_passed passed_limit;
    v_rows reservations[];
    u quotas;
    k integer;
begin
    if p_quotas is null or not applies('unit limits', p_way) then
        return null;
    end if;
    foreach v_of_sale in array case when q.scopes is null then '{t}' else '{t,f}' end::boolean[] loop
        foreach u in array p_quotas loop
            continue when u.kind = 'code' or is_of_sale(u.kind) <> v_of_sale;
            v_sale := null;
            foreach k in array p_growing loop
                v_sale := case when covers(u, q.scopes, (p_offers[k]).sale) then (p_offers[k]).sale end;
                exit when v_sale is not null;
            end loop;
            continue when v_sale is null;
            v_passed := first_limit_passed(p_way, plus(u, q.stored, -1), q, p_offers, p_growing);
            continue when v_passed.allowed is null;

            -- A counter still has overdue holds, and waiters whose rejection is not stored yet. Those refuse nobody.
            v_rows := array(
                select as_of(r, p_now) from unnest(with_queue_status(reservations_of(u, v_passed.of_holds))) r
                union all
                select e.reservation from unnest(p_earlier) e where e.code = 'ok' and is_holder(u, e.reservation));
            v_passed := first_limit_passed(p_way, plus(sum_of(u, v_rows), q.stored, -1), q, p_offers, p_growing);
            return case when v_passed.allowed is null then overdue()
                        else limit_reached(u, v_sale, v_passed, array(
                            select r from unnest(v_rows) r where r.id <> q.id or p_way = 'exchange')) end;
        end loop;
    end loop;
    return null;
end
$$;
