create or replace function item_result(p_shop text, p_sku text, p_outcome text default 'ok')
returns earmark.item_result language plpgsql as $$
declare
    v earmark.item_result;
begin
    select p_outcome, null, i.sku, i.name, s.*, false into v
    from items i,
    lateral (select coalesce(sum(s.on_hand), 0), coalesce(sum(s.available), 0), coalesce(sum(s.in_sales), 0),
                    coalesce(sum(s.held), 0), coalesce(sum(s.committed), 0), coalesce(sum(s.shortfall), 0),
                    i.low_stock_threshold, i.stopped,
                    coalesce(jsonb_agg(jsonb_build_object(
                        'location', s.location, 'on_hand', s.on_hand, 'available', s.available,
                        'in_sales', s.in_sales, 'held', s.held, 'committed', s.committed, 'shortfall', s.shortfall)
                        order by (select l.priority from locations l where l.shop = p_shop and l.location = s.location),
                                 s.location), '[]')
             from stock s where s.shop = p_shop and s.sku = p_sku) s
    where i.shop = p_shop and i.sku = p_sku;
    return v;
end
$$;

create or replace function earmark.put_item(
    sku text, name text default keep_text(), low_stock_threshold bigint default keep_number(),
    stopped boolean default null, shop text default 'default'
) returns earmark.item_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_item items;
    v_created boolean;
    v_result earmark.item_result;
begin
    perform check_access(shop, 'stock');
    perform check_name('sku', sku), check_name('name', nullif(name, keep_text()), false),
            check_number('low_stock_threshold', nullif(low_stock_threshold, keep_number()), 0, max_quantity(), false);

    insert into items (shop, sku) values (shop, sku) on conflict do nothing;
    v_created := found;
    select * into v_item from items i where i.shop = shop and i.sku = sku for no key update;
    update items i
    set name = case when name = keep_text() then v_item.name else name end,
        low_stock_threshold = case when low_stock_threshold = keep_number() then v_item.low_stock_threshold
                                   else low_stock_threshold end,
        stopped = coalesce(stopped, v_item.stopped), revision = i.revision + 1
    where i.shop = shop and i.sku = sku;
    if v_item.stopped and not stopped then
        perform serve_queues(shop, array[sku]);
    end if;

    v_result := item_result(shop, sku);
    v_result.created := v_created;
    return v_result;
exception when sqlstate 'EM000' then
    return refused(null::earmark.item_result, sqlerrm);
end
$$;
comment on function earmark.put_item is
    'Creates an item, or changes the fields that are named. stopped => true refuses new reservations of it. '
    'Never touches quantities.';

create or replace function earmark.get_item(sku text, shop text default 'default')
returns earmark.item_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform check_access(shop, 'read');
    perform check_item_exists(shop, check_name('sku', sku));
    return item_result(shop, sku);
exception when sqlstate 'EM000' then
    return refused(null::earmark.item_result, sqlerrm);
end
$$;
comment on function earmark.get_item is 'An item, with its figures in total and by location.';

create or replace function earmark.find_items(
    skus text[] default null, after text default '', max_rows bigint default 100, shop text default 'default'
) returns setof earmark.item_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_skus text[];
begin
    perform check_access(shop, 'read');
    perform check_number('max_rows', max_rows, 1, 10000),
            check_number('the number of skus', cardinality(skus), 0, 10000, false);
    if skus is null then
        v_skus := array(select i.sku from items i
                        where i.shop = shop and i.sku > coalesce(after, '') order by i.sku limit max_rows);
    else
        v_skus := array(select distinct k.sku collate "C" from unnest(skus) k (sku)
                        where k.sku > coalesce(after, '') collate "C" and (
                            select 1 from items i where i.shop = shop and i.sku = k.sku) = 1
                        order by 1 limit max_rows);
    end if;
    return query select r.* from unnest(v_skus) k (sku), item_result(shop, k.sku) r;
end
$$;
comment on function earmark.find_items is 'Items in the order of their SKUs: all of them, or those of skus that exist.';

create or replace function earmark.put_location(
    location text, priority bigint default null, shop text default 'default'
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_created boolean;
begin
    perform check_access(shop, 'stock');
    perform check_name('location', location), check_number('priority', priority, -1000000, 1000000, false);
    v_created := add_locations(shop, array[location]);
    update locations l set priority = coalesce(priority, l.priority) where l.shop = shop and l.location = location
    returning l.priority into priority;
    return row('ok'::text, null::text,
               jsonb_build_object('location', location, 'priority', priority, 'created', v_created));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.put_location is
    'Creates a location, or changes its priority. Lower priorities are drawn on first; the default is 100.';
