create or replace function cap_of(p_sale sales) returns bigint language sql immutable
return coalesce(p_sale.limit_per_buyer, 9223372036854775807);

-- What a reservation counts against its buyer's limit.
create or replace function units_used(r reservations) returns bigint language sql immutable
return case when r.state in ('held', 'confirmed')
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

-- Why the buyer may not take p_cart too, or null. p_used counts the stored reservations and those
-- in p_pending, which this batch has yet to store. p_replaced is a hold that the cart stands in for.
-- 'overdue' means that a lapsed hold of the buyer's is in the way.
create or replace function limit_refusal(
    p_sale sales, p_supply supply, p_buyer text, p_used bigint, p_cart cart_line[], p_items integer[],
    p_pending reservations[], p_replaced text, p_now timestamptz
) returns text language plpgsql as $$
declare
    v_units bigint := 0;
    v_has_item_limit boolean := false;
    v_stored record;
    v_rows reservations[] := '{}'::reservations[];
    v_sku text;
    v_limit bigint := p_sale.limit_per_buyer;
    v_ids text[];
    v_overdue boolean;
begin
    for l in 1 .. cardinality(p_cart) loop
        v_units := v_units + (p_cart[l]).quantity;
        v_has_item_limit := v_has_item_limit or p_supply.item_limits[p_supply.first_slot[p_items[l]]] is not null;
    end loop;
    if p_used + v_units <= cap_of(p_sale) and not v_has_item_limit then
        return null;
    end if;

    if p_used > 0 then
        v_stored := reservations_of(p_sale.shop, p_sale.sale, p_buyer);
        v_rows := array(select r from unnest(v_stored.found_rows || p_pending) r
                        where r.buyer = p_buyer and r.id is distinct from p_replaced and units_used(r) > 0);
        if p_used > coalesce(v_stored.used, 0) + (select coalesce(sum(units_used(r)), 0) from unnest(p_pending) r where r.buyer = p_buyer) then
            -- A hold was given back since p_used was read.
            return 'blocked';
        end if;
    end if;

    if p_used + v_units <= cap_of(p_sale) then
        select c.sku, c.item_limit into v_sku, v_limit
        from (select l.sku, sum(l.quantity) as quantity, min(p_supply.item_limits[p_supply.first_slot[l.item]]) as item_limit
              from unnest(p_cart, p_items) l (sku, location, quantity, item) group by l.sku) c
        where c.item_limit < c.quantity + (
            select coalesce(sum(h.quantity - coalesce(h.restored, 0)), 0)
            from unnest(v_rows) r, unnest(r.skus, r.quantities, r.restored) h (sku, quantity, restored) where h.sku = c.sku)
        order by c.sku limit 1;
        if not found then
            return null;
        end if;
    end if;

    select coalesce((array_agg(r.id order by r.created_at, r.id))[:100], '{}'), bool_or(r.state = 'held' and r.expires_at <= p_now)
    into v_ids, v_overdue from unnest(v_rows) r where v_sku is null or v_sku = any (r.skus);
    if v_overdue then
        return 'overdue';
    end if;
    return refusal('limit_reached', format('the sale %s allows a buyer %s %s', quoted(p_sale.sale), v_limit,
                                           coalesce('of ' || quoted(v_sku), case v_limit when 1 then 'unit' else 'units' end)),
                   jsonb_build_object('reservations', v_ids));
end
$$;

-- Adds units, or with a negative number gives them back. The CHECK refuses what passes the limit.
create or replace function add_to_buyer(p_sale sales, p_buyer text, p_units bigint) returns void language plpgsql as $$
begin
    update buyers b set used = b.used + p_units, cap = case when p_units > 0 then cap_of(p_sale) else b.cap end
    where b.shop = p_sale.shop and b.sale = p_sale.sale and b.buyer = p_buyer and p_units <> 0;
end
$$;
