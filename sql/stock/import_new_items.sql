-- Answers false where someone else has created one of them in the meantime.
create or replace function create_items(p_shop text, p_rows import_row[]) returns boolean language plpgsql as $$
declare
    v_inserted bigint;
begin
    with inserted as (
        insert into items (shop, sku, name, low_stock_threshold)
        select p_shop, r.sku, max(r.name), max(r.threshold) from unnest(p_rows) r group by r.sku order by r.sku
        on conflict do nothing returning 1)
    select count(*) into v_inserted from inserted;
    return v_inserted = (select count(distinct r.sku) from unnest(p_rows) r);
end
$$;

-- The first units of items that this transaction has just created. Nobody else can see them yet, and
-- they have no shortfall, sale or hold, so this gives what change_on_hand() would without its probes.
create or replace function stock_new_items(p_shop text, p_key text, p_rows import_row[]) returns void
language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_actor text := actor();
    v_events record;
begin
    insert into stock (shop, sku, location, on_hand, available)
    select p_shop, r.sku, r.location, r.quantity, r.quantity from unnest(p_rows) r;
    insert into ledger (shop, sku, at, quantity, source, target, location, kind, actor, reference)
    select p_shop, r.sku, v_now, r.quantity, 'outside', 'available', r.location, 'import', v_actor, p_key
    from unnest(p_rows) r where r.quantity > 0;

    for v_events in
        select e.type, array_agg(e.sku) as subjects, array_agg(e.data) as data
        from (select 'stock.adjusted' as type, r.sku, row_number() over () / 500 as chunk,
                     jsonb_build_object('sku', r.sku, 'location', r.location, 'delta', r.quantity,
                                        'on_hand', r.quantity, 'kind', 'import', 'reason', null,
                                        'reference', p_key) as data
              from unnest(p_rows) r where r.quantity > 0
              union all
              select 'stock.replenished', t.sku, row_number() over () / 500,
                     jsonb_build_object('sku', t.sku, 'sale', null, 'available', t.units, 'in_sales', 0,
                                        'shortfall', 0, 'low_stock_threshold', t.threshold)
              from (select r.sku, sum(r.quantity) as units, max(r.threshold) as threshold
                    from unnest(p_rows) r group by r.sku) t
              where t.units > 0) e
        group by e.type, e.chunk order by e.type, e.chunk
    loop
        perform emit(p_shop, v_events.type, v_events.subjects, v_events.data);
    end loop;
end
$$;
