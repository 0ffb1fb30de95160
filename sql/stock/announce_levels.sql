-- Emits stock.sold_out, replenished, low and shortfall for the items whose level crossed a threshold in
-- p_moves, which have been applied. Ordinary stock and each sale are pools of their own. Nothing
-- has sold when units only pass between the two, so that is never sold_out or low.
create or replace function announce_levels(p_shop text, p_kind text, p_moves movement[], p_skus text[])
returns void language plpgsql as $$
declare
    v_sold boolean := p_kind not in ('set_aside', 'hand_back');
    -- Leaving the other items out only saves work, and not when the list is long.
    v_moves movement[] := array(
        select movement(m.sku, m.location, m.sale, m.source, m.target, m.quantity)
        from unnest(p_moves) m where cardinality(p_skus) > 50 or m.sku = any (p_skus));
    v_events record;
begin
    for v_events in
        select e.type, array_agg(d.sku order by d.sku) as subjects,
               array_agg(jsonb_build_object('sku', d.sku, 'sale', null, 'available', s.available,
                                            'in_sales', s.in_sales, 'shortfall', s.shortfall,
                                            'low_stock_threshold', s.threshold) order by d.sku) as data
        from (select m.sku, sum(flow('available', m.source, m.target, m.quantity)) as available,
                     sum(flow('in_sales', m.source, m.target, m.quantity)) as in_sales,
                     bool_or(m.source = 'shortfall') as short
              from unnest(v_moves) m group by m.sku) d,
        lateral (select sum(s.available) as available, sum(s.in_sales) as in_sales, sum(s.shortfall) as shortfall,
                        (select i.low_stock_threshold from items i where i.shop = p_shop and i.sku = d.sku) as threshold
                 from stock s where s.shop = p_shop and s.sku = d.sku) s,
        unnest(array_remove(array[
            case when s.available + s.in_sales <= s.threshold
                  and s.available + s.in_sales - d.available - d.in_sales > s.threshold then 'stock.low' end,
            case when d.available > 0 and s.available = d.available then 'stock.replenished' end,
            case when d.short then 'stock.shortfall' end,
            case when v_sold and d.available < 0 and s.available = 0 then 'stock.sold_out' end], null)) e (type)
        group by e.type order by e.type
    loop
        perform emit(p_shop, v_events.type, v_events.subjects, v_events.data);
    end loop;

    for v_events in
        select case when s.available = 0 then 'stock.sold_out' else 'stock.replenished' end as type,
               array_agg(d.sku) as subjects,
               array_agg(jsonb_build_object('sku', d.sku, 'sale', d.sale, 'available', s.available)) as data
        from (select m.sku, m.sale, sum(flow('in_sales', m.source, m.target, m.quantity)) as change
              from unnest(v_moves) m where m.sale is not null group by m.sku, m.sale) d,
        lateral (select sum(s.available) as available, sum(s.quantity) as quantity
                 from sale_items s where s.shop = p_shop and s.sale = d.sale and s.sku = d.sku) s
        where (v_sold and d.change < 0 and s.available = 0)
           or (d.change > 0 and s.available = d.change and (v_sold or s.quantity > d.change))
        group by 1
    loop
        perform emit(p_shop, v_events.type, v_events.subjects, v_events.data);
    end loop;
end
$$;
