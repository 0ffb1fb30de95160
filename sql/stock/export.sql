create or replace function earmark.export_stock(shop text default 'default', at timestamptz default null)
returns table (
    sku text, name text, location text, on_hand bigint, available bigint, in_sales bigint, held bigint,
    committed bigint, shortfall bigint, low_stock_threshold bigint, exported_at timestamptz
) language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_deleted text[];
    v_now timestamptz;
begin
    perform check_access(shop, 'read');
    v_now := clock_timestamp();
    if at < v_now then
        perform check_time('at', at);
        v_deleted := deleted_since(shop, at, '', null);
        return query
        select i.sku::text collate "default", i.name, coalesce(s.location, 'main')::text collate "default",
               coalesce(s.on_hand, 0), coalesce(s.available, 0), coalesce(s.in_sales, 0), coalesce(s.held, 0),
               coalesce(s.committed, 0), coalesce(s.shortfall, 0), i.low_stock_threshold, at
        from (select i.sku, i.name, i.low_stock_threshold from items i where i.shop = shop and i.components is null
              union all select unnest(v_deleted), null, null) i
        -- As figures_at(), which on Citus would cost a round trip for each item.
        left join lateral (
            select e.location, sum(e.on_hand)::bigint as on_hand, sum(e.available)::bigint as available,
                   sum(e.in_sales)::bigint as in_sales, sum(e.held)::bigint as held,
                   sum(e.committed)::bigint as committed, sum(e.shortfall)::bigint as shortfall
            from ledger_flows e where e.shop = shop and e.sku = i.sku and e.at <= at group by e.location) s on true
        order by i.sku, s.location;
        return;
    end if;
    return query
    select i.sku::text collate "default", i.name, coalesce(s.location, 'main')::text collate "default",
           coalesce(s.on_hand, 0), coalesce(s.available, 0), coalesce(s.in_sales, 0), coalesce(s.held, 0),
           coalesce(s.committed, 0), coalesce(s.shortfall, 0), i.low_stock_threshold,
           -- The ledger up to this time must give these figures. A change that has yet to commit will be dated
           -- before now, so a row that has one is dated by the last entry that it includes.
           case when s.is_changing then coalesce(e.at, v_now) else greatest(e.at, v_now) end
    from items i
    left join lateral (select e.at from ledger e where e.shop = shop and e.sku = i.sku order by e.at desc limit 1) e
        on true
    left join lateral (select s.*, s.xmax::text <> '0' as is_changing
                       from stock s where s.shop = shop and s.sku = i.sku offset 0) s on true
    where i.shop = shop and i.components is null
    order by i.sku, s.location;
end
$$;
comment on function earmark.export_stock is
    'Each item at each location, as a stock file has it: now, or at a past time. Given exported_at, import_counts '
    'does not count a row that still says what it said here.';
