create or replace function flow(p_account account, p_source account, p_target account, p_quantity bigint)
returns bigint language sql immutable
return case p_account when p_target then p_quantity when p_source then -p_quantity else 0 end;

create or replace function pool_of(p_sale text) returns account language sql immutable
return case when p_sale is null then 'available'::account else 'in_sales'::account end;

create or replace function movement(
    p_sku text, p_location text, p_sale text, p_source account, p_target account, p_quantity bigint, p_reservation text default null
) returns movement language sql immutable
return row(p_sku, p_location, p_sale, p_source, p_target, p_quantity,
           case when p_reservation is not null then array[p_reservation] end,
           case when p_reservation is not null then array[p_quantity::integer] end)::movement;

-- The one place where figures change: stock, the sales' own figures and the ledger, together. The
-- caller holds the items' locks. Updates are relative, so the CHECKs refuse what is not there.
--
-- Rows are updated by the ctid of a probe on the whole key, the one plan that stays right whatever
-- the statistics say. Citus needs the shop in each statement; the foreign collation keeps the
-- planner from scanning an index by it.
create or replace function move(
    p_shop text, p_kind text, p_actor text, p_moves movement[], p_reason text default null, p_reference text default null
) returns void language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_row record;
    v_notable text[] := '{}'::text[];
    v_in_sale boolean := false;
begin
    if coalesce(cardinality(p_moves), 0) = 0 then
        return;
    end if;

    for v_row in
        update stock s
        set on_hand = s.on_hand - d.outside, available = s.available + d.available, in_sales = s.in_sales + d.in_sales,
            held = s.held + d.held, committed = s.committed + d.committed, shortfall = s.shortfall - d.shortfall
        from (select (select k.ctid from stock k where k.shop = p_shop and k.sku = m.sku and k.location = m.location) as tid,
                     (select i.low_stock_threshold from items i where i.shop = p_shop and i.sku = m.sku) as threshold,
                     sum(flow('outside', m.source, m.target, m.quantity)::integer) as outside,
                     sum(flow('available', m.source, m.target, m.quantity)::integer) as available,
                     sum(flow('in_sales', m.source, m.target, m.quantity)::integer) as in_sales,
                     sum(flow('held', m.source, m.target, m.quantity)::integer) as held,
                     sum(flow('committed', m.source, m.target, m.quantity)::integer) as committed,
                     sum(flow('shortfall', m.source, m.target, m.quantity)::integer) as shortfall,
                     count(m.sale) as sales
              from unnest(p_moves) m group by m.sku, m.location) d
        where s.ctid = d.tid and s.shop = p_shop collate "POSIX"
        returning s.sku, d.sales > 0 as in_sale,
            (d.available <> 0 and s.available in (0, d.available)) or d.shortfall < 0 or s.available + s.in_sales <= d.threshold as notable
    loop
        v_in_sale := v_in_sale or v_row.in_sale;
        if v_row.notable then
            v_notable := array_append(v_notable, v_row.sku);
        end if;
    end loop;

    if v_in_sale then
        -- Units that leave a sale for ordinary stock are handed back, unless its quantity was lowered.
        for v_row in
            update sale_items s
            set available = s.available + d.available, held = s.held + d.held, sold = s.sold + d.sold, lost = s.lost + d.lost,
                quantity = s.quantity - case when p_kind = 'set_aside' then d.ordinary else 0 end,
                handed_back = s.handed_back + case when p_kind = 'set_aside' then 0 else d.ordinary end
            from (select (select k.ctid from sale_items k
                          where k.shop = p_shop and k.sale = m.sale and k.sku = m.sku and k.location = m.location) as tid,
                         sum(flow('available', m.source, m.target, m.quantity)::integer) as ordinary,
                         sum(flow('in_sales', m.source, m.target, m.quantity)::integer) as available,
                         sum(flow('held', m.source, m.target, m.quantity)::integer) as held,
                         sum(flow('committed', m.source, m.target, m.quantity)::integer) as sold,
                         sum(case when m.target in ('outside', 'shortfall') then m.quantity::integer else 0 end) as lost
                  from unnest(p_moves) m where m.sale is not null group by m.sale, m.sku, m.location) d
            where s.ctid = d.tid and s.shop = p_shop collate "POSIX"
            returning s.sku, d.available <> 0 and s.available in (0, d.available) as notable
        loop
            if v_row.notable then
                v_notable := array_append(v_notable, v_row.sku);
            end if;
        end loop;
    end if;

    insert into ledger (shop, sku, at, quantity, source, target, location, sale, kind, actor, reason, reference, reservations, quantities)
    select p_shop, m.sku, v_now, m.quantity, m.source, m.target, m.location, m.sale, p_kind, p_actor, p_reason, p_reference,
           m.reservations, m.quantities
    from unnest(p_moves) m;

    if cardinality(v_notable) > 0 then
        perform announce_levels(p_shop, p_kind, p_moves, v_notable);
    end if;
end
$$;
