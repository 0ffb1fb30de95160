-- The updates of stock and of the sales' own figures, for book(). Each answers as that does.

-- A hold or a confirm of one item, as in a flash sale. It does what apply_movements() would, in
-- statements that take a third of the time to start. Where the units have gone, it loses the race.
create or replace function apply_purchase(p_shop text, m movement) returns text[] language plpgsql as $$
declare
    v_available bigint := flow('available', m.source, m.target, m.quantity);
    v_in_sales bigint := flow('in_sales', m.source, m.target, m.quantity);
    v_held bigint := flow('held', m.source, m.target, m.quantity);
    v_committed bigint := flow('committed', m.source, m.target, m.quantity);
    v_level bigint;
    v_sellable bigint;
    v_unsold bigint;
    v_threshold bigint;
    v_has_pool boolean;
begin
    -- Only the pool's own row can lose a race. Any other that lacks the units is damaged, and fails its CHECK.
    if m.sale is not null then
        update sale_items s
        set available = s.available + v_in_sales, held = s.held + v_held, sold = s.sold + v_committed
        where s.shop = p_shop and s.sale = m.sale and s.sku = m.sku and s.location = m.location
          and s.available >= -v_in_sales
        returning s.available, s.available + s.held into v_level, v_unsold;
    end if;
    v_has_pool := m.sale is null or found;
    if v_has_pool then
        update stock s
        set available = s.available + v_available, in_sales = s.in_sales + v_in_sales, held = s.held + v_held,
            committed = s.committed + v_committed
        where s.shop = p_shop and s.sku = m.sku and s.location = m.location and s.available >= -v_available
        returning coalesce(v_level, s.available), s.available + s.in_sales,
                  coalesce(v_unsold, s.available + s.in_sales + s.held)
        into v_level, v_sellable, v_unsold;
    end if;
    if not found and m.target = 'held' and (m.sale is null or not v_has_pool) then
        perform lose_race('the units have gone since they were read');
    elsif not found then
        raise 'the figures of % are missing: run earmark.repair()', quoted(m.sku);
    end if;

    if m.source = 'held' then
        return case when v_unsold = 0 then array[m.sku] end;
    elsif v_level > 0 then
        select i.low_stock_threshold into v_threshold from items i where i.shop = p_shop and i.sku = m.sku;
    end if;
    return case when v_level = 0 or v_sellable <= v_threshold then array[m.sku] end;
end
$$;

-- Any movements. Rows are updated by the ctid of a probe on the whole key, the one join that stays
-- right whatever the statistics say. See save() for `collate "POSIX"`.
create or replace function apply_movements(p_shop text, p_moves movement[], p_resizes_sale boolean) returns text[]
language plpgsql as $$
declare
    v_highest_threshold bigint := highest_threshold(p_shop);
    v_row record;
    v_notable text[];
    v_maybe_low text[];
    v_levels bigint[];
    v_in_sale boolean := false;
begin
    for v_row in
        update stock s
        set on_hand = s.on_hand - d.outside, available = s.available + d.available, in_sales = s.in_sales + d.in_sales,
            held = s.held + d.held, committed = s.committed + d.committed, shortfall = s.shortfall - d.shortfall
        from (select (select k.ctid from stock k
                      where k.shop = p_shop and k.sku = m.sku and k.location = m.location) as tid,
                     sum(flow('outside', m.source, m.target, m.quantity)::integer) as outside,
                     sum(flow('available', m.source, m.target, m.quantity)::integer) as available,
                     sum(flow('in_sales', m.source, m.target, m.quantity)::integer) as in_sales,
                     sum(flow('held', m.source, m.target, m.quantity)::integer) as held,
                     sum(flow('committed', m.source, m.target, m.quantity)::integer) as committed,
                     sum(flow('shortfall', m.source, m.target, m.quantity)::integer) as shortfall,
                     count(m.sale) as sales
              from unnest(p_moves) m group by m.sku, m.location order by m.sku) d
        where s.ctid = d.tid and s.shop = p_shop collate "POSIX"
        returning s.sku, d.sales > 0 as in_sale,
                  ran_out_or_came_back(s.available, d.available) or d.shortfall < 0 as notable,
                  case when d.available + d.in_sales < 0 then s.available + s.in_sales end as fell_to
    loop
        v_in_sale := v_in_sale or v_row.in_sale;
        if v_row.notable then
            v_notable := array_append(v_notable, v_row.sku);
        elsif v_row.fell_to <= v_highest_threshold then
            v_maybe_low := array_append(v_maybe_low, v_row.sku);
            v_levels := array_append(v_levels, v_row.fell_to);
        end if;
    end loop;
    if v_maybe_low is not null then
        v_notable := nullif(v_notable || array(
            select k.sku from unnest(v_maybe_low, v_levels) k (sku, level)
            where k.level <= (select i.low_stock_threshold from items i where i.shop = p_shop and i.sku = k.sku)),
                            '{}');
    end if;

    if v_in_sale then
        -- Units that leave a sale for ordinary stock are handed back, unless its quantity was lowered.
        for v_row in
            update sale_items s
            set available = s.available + d.available, held = s.held + d.held, sold = s.sold + d.sold,
                lost = s.lost + d.lost, quantity = s.quantity - case when p_resizes_sale then d.ordinary else 0 end,
                handed_back = s.handed_back + case when p_resizes_sale then 0 else d.ordinary end
            from (select (select k.ctid from sale_items k
                          where k.shop = p_shop and k.sale = m.sale and k.sku = m.sku
                            and k.location = m.location) as tid,
                         sum(flow('available', m.source, m.target, m.quantity)::integer) as ordinary,
                         sum(flow('in_sales', m.source, m.target, m.quantity)::integer) as available,
                         sum(flow('held', m.source, m.target, m.quantity)::integer) as held,
                         sum(flow('committed', m.source, m.target, m.quantity)::integer) as sold,
                         sum(case when m.target in ('outside', 'shortfall') then m.quantity::integer
                                  when m.source = 'outside' then -m.quantity::integer else 0 end) as lost
                  from unnest(p_moves) m where m.sale is not null group by m.sale, m.sku, m.location) d
            where s.ctid = d.tid and s.shop = p_shop collate "POSIX"
            returning s.sku, ran_out_or_came_back(s.available, d.available) as notable
        loop
            if v_row.notable then
                v_notable := array_append(v_notable, v_row.sku);
            end if;
        end loop;
    end if;
    return v_notable;
end
$$;
