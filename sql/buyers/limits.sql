create or replace function cap_of(p_sale sales) returns bigint language sql immutable
return coalesce(p_sale.limit_per_buyer, 9223372036854775807);

-- What a reservation counts against its buyer's limit.
create or replace function units_used(r reservations) returns bigint language sql immutable
return case when r.state in ('held', 'confirmed', 'queued')
            then (select sum(l.quantity - coalesce(l.restored, 0)) from unnest(r.quantities, r.restored) l (quantity, restored)) else 0 end;

-- A buyer's reservations in a sale, or in ordinary stock, with the units used, from one snapshot.
create or replace function reservations_of(p_shop text, p_sale text, p_buyer text, out used bigint, out found_rows reservations[])
language plpgsql as $$
begin
    select (select b.used from buyers b where b.shop = p_shop and b.sale = p_sale and b.buyer = p_buyer),
           array(select row(r.*)::reservations from reservations r
                 where r.shop = p_shop and r.buyer = p_buyer and r.sale = p_sale and r.is_first
                   and r.id = (select b.first_id from buyers b where b.shop = p_shop and b.sale = p_sale and b.buyer = p_buyer))
           || array(select row(r.*)::reservations from reservations r
                    where r.shop = p_shop and coalesce(r.sale, '') = coalesce(p_sale, '') and r.buyer = p_buyer and not r.is_first)
    into used, found_rows;
end
$$;

-- Why someone who has p_rows, of p_used units, may not take p_cart too, or null. p_identity is null
-- for the buyer. 'overdue' means that a lapsed hold, or a rejection not yet stored, is in the way.
create or replace function over_limit(
    p_sale sales, p_supply supply, p_identity text, p_rows reservations[], p_used bigint, p_cart cart_line[], p_items integer[], p_now timestamptz
) returns text language plpgsql as $$
declare
    v_sku text;
    v_limit bigint := p_sale.limit_per_buyer;
    v_ids text[];
    v_overdue boolean;
begin
    if p_used + units_in(p_cart) <= cap_of(p_sale) then
        select c.sku, c.item_limit into v_sku, v_limit
        from (select l.sku, sum(l.quantity) as quantity, min(p_supply.item_limits[p_supply.first_slot[l.item]]) as item_limit
              from unnest(p_cart, p_items) l (sku, location, quantity, item) group by l.sku) c
        where c.item_limit < c.quantity + (
            select coalesce(sum(h.quantity - coalesce(h.restored, 0)), 0)
            from unnest(p_rows) r, unnest(r.skus, r.quantities, r.restored) h (sku, quantity, restored) where h.sku = c.sku)
        order by c.sku limit 1;
        if not found then
            return null;
        end if;
    end if;

    select coalesce((array_agg(r.id order by r.created_at, r.id))[:100], '{}'),
           bool_or(r.state = 'rejected' or (r.state = 'held' and r.expires_at <= p_now))
    into v_ids, v_overdue from unnest(standing(p_rows)) r where v_sku is null or v_sku = any (r.skus);
    if v_overdue then
        return 'overdue';
    end if;
    return limit_reached(p_sale, v_limit || coalesce(' of ' || quoted(v_sku), case v_limit when 1 then ' unit' else ' units' end), p_identity, v_ids);
end
$$;

create or replace function limit_reached(p_sale sales, p_allowed text, p_identity text, p_ids text[]) returns text language sql stable
return refusal('limit_reached', format('the sale %s allows a buyer %s%s', quoted(p_sale.sale), p_allowed,
                                       case when p_identity is not null then ', and counts buyers who share an identity as one' end),
               jsonb_strip_nulls(jsonb_build_object('reservations', p_ids, 'identity', p_identity)));

-- Each reservation that has had units counts, and each that waits for them.
create or replace function over_holds(p_sale sales, p_identity text, p_rows reservations[]) returns text language plpgsql as $$
declare
    v_ids text[] := array(select r.id from unnest(standing(p_rows)) r where r.expires_at is not null or r.state = 'queued' order by r.created_at, r.id);
begin
    if cardinality(v_ids) >= p_sale.holds_per_buyer then
        return limit_reached(p_sale, p_sale.holds_per_buyer || case p_sale.holds_per_buyer when 1 then ' hold' else ' holds' end || ', paid or not',
                             p_identity, v_ids[:100]);
    end if;
    return null;
end
$$;

-- Why the buyer, or one of the buyer's identities, may not take p_cart too, or null. p_used counts
-- the stored reservations and those in p_pending, which this batch has yet to store. p_replaced is
-- a reservation that the cart stands in for.
create or replace function limit_refusal(
    p_sale sales, p_supply supply, p_buyer text, p_identities text[], p_used bigint, p_cart cart_line[], p_items integer[],
    p_pending reservations[], p_replaced text, p_now timestamptz
) returns text language plpgsql as $$
declare
    v_caps_holds boolean := p_sale.holds_per_buyer is not null and p_replaced is null;
    v_units bigint := 0;
    v_has_item_limit boolean := false;
    v_stored record;
    v_rows reservations[] := '{}'::reservations[];
    v_identity text;
    v_refusal text;
begin
    for l in 1 .. cardinality(p_cart) loop
        v_units := v_units + (p_cart[l]).quantity;
        v_has_item_limit := v_has_item_limit or p_supply.item_limits[p_supply.first_slot[p_items[l]]] is not null;
    end loop;

    if coalesce(p_used, 0) + v_units > cap_of(p_sale) or v_has_item_limit or (v_caps_holds and p_used is not null) then
        if p_used > 0 or v_caps_holds then
            -- No constraint counts holds, so the buyer's row is the lock for that.
            if v_caps_holds and not try_lock_buyer(p_sale, p_buyer) then
                return 'blocked';
            end if;
            v_stored := reservations_of(p_sale.shop, p_sale.sale, p_buyer);
            v_rows := v_stored.found_rows || array(select r from unnest(p_pending) r where r.buyer = p_buyer);
            if p_used > coalesce(v_stored.used, 0) + (select coalesce(sum(units_used(r)), 0) from unnest(p_pending) r where r.buyer = p_buyer) then
                -- A hold was given back since p_used was read.
                return 'blocked';
            end if;
        end if;
        v_refusal := coalesce(over_limit(p_sale, p_supply, null, counted(v_rows, p_replaced), coalesce(p_used, 0), p_cart, p_items, p_now),
                              case when v_caps_holds then over_holds(p_sale, null, v_rows) end);
    end if;

    if p_identities is not null and (p_sale.limit_per_buyer is not null or v_has_item_limit or v_caps_holds) then
        foreach v_identity in array p_identities loop
            exit when v_refusal is not null;
            v_rows := reservations_with(p_sale.shop, p_sale.sale, v_identity) || array(select r from unnest(p_pending) r where v_identity = any (r.identities));
            continue when cardinality(v_rows) = 0;
            v_refusal := coalesce(over_limit(p_sale, p_supply, v_identity, counted(v_rows, p_replaced),
                                             (select coalesce(sum(units_used(r)), 0)::bigint from unnest(counted(v_rows, p_replaced)) r), p_cart, p_items, p_now),
                                  case when v_caps_holds then over_holds(p_sale, v_identity, v_rows) end);
        end loop;
    end if;
    return v_refusal;
end
$$;

create or replace function counted(p_rows reservations[], p_replaced text) returns reservations[] language plpgsql immutable as $$
begin
    return array(select r from unnest(p_rows) r where r.id is distinct from p_replaced and units_used(r) > 0);
end
$$;

-- True too where the buyer has no row yet.
create or replace function try_lock_buyer(p_sale sales, p_buyer text) returns boolean language plpgsql as $$
begin
    perform from buyers b where b.shop = p_sale.shop and b.sale = p_sale.sale and b.buyer = p_buyer for no key update skip locked;
    return found or not exists (select from buyers b where b.shop = p_sale.shop and b.sale = p_sale.sale and b.buyer = p_buyer);
end
$$;

-- Adds units, or with a negative number gives them back. The CHECK refuses what passes the limit.
create or replace function add_to_buyer(p_sale sales, p_buyer text, p_units bigint) returns void language plpgsql as $$
begin
    update buyers b set used = b.used + p_units, cap = case when p_units > 0 then cap_of(p_sale) else b.cap end
    where b.shop = p_sale.shop and b.sale = p_sale.sale and b.buyer = p_buyer and p_units <> 0;
end
$$;
