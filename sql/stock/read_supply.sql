-- What the items have to offer in a sale, or in ordinary stock. `overdue` has, from the same
-- snapshot, those of which lapsed holds or ended sales may have more to give back. `awaited` says
-- that one of their lines may be due. An item that is not there has one slot, and a null in `stopped`.
create or replace function read_supply(p_shop text, p_sale text, p_skus text[], p_now timestamptz)
returns supply language plpgsql as $$
declare
    v supply;
    v_overdue boolean;
    v_now timestamptz := clock_timestamp();
    v_items bigint[];
    v_priorities jsonb;
    v_first_slot integer[];
begin
    if p_sale is null then
        select array_agg(k.n), array_agg(s.location), array_agg(coalesce(s.available, 0)), array_agg(coalesce(s.available + s.held, 0)),
               array_agg(case when s.location is null then (select i.stopped from items i where i.shop = p_shop and i.sku = k.sku)
                              else (select true from items i where i.shop = p_shop and i.stopped limit 1) is not null
                                   and (select true from items i where i.shop = p_shop and i.sku = k.sku and i.stopped) is not null end),
               exists (select from deadlines d where d.shop = p_shop and d.due_at <= p_now and d.skus && p_skus)
               or exists (select from sales e where e.shop = p_shop and e.ended_at is null and e.ends_at <= p_now
                          and (select true from sale_items i
                               where i.shop = p_shop and i.sale = e.sale and i.live is not false and array_position(p_skus, i.sku) > 0 limit 1)),
               exists (select from queues q where q.shop = p_shop and q.due_at <= v_now
                                              and q.sale = '' collate "POSIX" and array_position(p_skus, q.sku) > 0),
               array_agg(s.tid)
        into v_items, v.locations, v.free, v.unsold, v.stopped, v_overdue, v.awaited, v.stock_rows
        from unnest(p_skus) with ordinality k (sku, n)
        left join lateral (select s.location, s.available, s.held, s.ctid as tid from stock s
                           where s.shop = p_shop and s.sku = k.sku offset 0) s on true;
    else
        select array_agg(k.n), array_agg(s.location), array_agg(coalesce(s.available, 0)), array_agg(coalesce(s.available + s.held, 0)),
               array_agg((select i.stopped from items i where i.shop = p_shop and i.sku = s.sku)), array_agg(s.limit_per_buyer),
               exists (select from deadlines d where d.shop = p_shop and d.due_at <= p_now and d.skus && p_skus),
               exists (select from queues q where q.shop = p_shop and q.due_at <= v_now and q.sale = p_sale collate "POSIX")
        into v_items, v.locations, v.free, v.unsold, v.stopped, v.item_limits, v_overdue, v.awaited
        from unnest(p_skus) with ordinality k (sku, n)
        left join lateral (select s.sku, s.location, s.available, s.held, s.limit_per_buyer from sale_items s
                           where s.shop = p_shop and s.sale = p_sale and s.sku = k.sku offset 0) s on true;
    end if;

    -- An item's other arrays are the same in all of its slots, so they need no sorting.
    if cardinality(v_items) > cardinality(p_skus) then
        v_priorities := (select jsonb_object_agg(l.location, l.priority) from locations l where l.shop = p_shop);
        select array_agg(s.location), array_agg(s.free), array_agg(s.unsold), array_agg(s.tid) into v.locations, v.free, v.unsold, v.stock_rows
        from (select * from unnest(v_items, v.locations, v.free, v.unsold, v.stock_rows) s (item, location, free, unsold, tid)
              order by s.item, (v_priorities -> s.location)::integer, s.location collate "C") s;
    end if;

    v_first_slot := array_fill(cardinality(v_items) + 1, array[cardinality(p_skus) + 1]);
    for slot in reverse cardinality(v_items) .. 1 loop
        v_first_slot[v_items[slot]] := slot;
    end loop;
    v.first_slot := v_first_slot;
    v.skus := p_skus;
    v.overdue := case when v_overdue then p_skus end;
    return v;
end
$$;
