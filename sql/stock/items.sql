create or replace function item_result(p_shop text, p_sku text, p_outcome text default 'ok')
returns earmark.item_result language plpgsql as $$
declare
    v earmark.item_result;
begin
    select p_outcome, null, i.sku, i.name, s.*, false, to_jsonb(i.components) into v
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
    if not found and p_outcome = 'replayed' then
        -- A repeat may come after the item has been deleted.
        return jsonb_populate_record(v, jsonb_build_object(
            'outcome', p_outcome, 'sku', p_sku, 'on_hand', 0, 'available', 0, 'in_sales', 0, 'held', 0, 'committed', 0,
            'shortfall', 0, 'stopped', false, 'locations', '[]'::jsonb, 'created', false));
    elsif v.components is not null then
        v.available := kits_available(p_shop,
                                      array(select c from jsonb_populate_recordset(null::component, v.components) c));
        v.locations := '[]';
    end if;
    return v;
end
$$;

drop function if exists earmark.put_item(text, text, bigint, boolean, text);
create or replace function earmark.put_item(
    sku text, name text default keep_text(), low_stock_threshold bigint default keep_number(),
    stopped boolean default null, shop text default 'default', components jsonb default keep_json()
) returns earmark.item_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_item items;
    v_components component[];
    v_parts text[];
    v_former text[];
    v_created boolean;
    v_result earmark.item_result;
begin
    perform check_access(shop, 'stock');
    perform check_name('sku', sku), check_name('name', nullif(name, keep_text()), false),
            check_number('low_stock_threshold', nullif(low_stock_threshold, keep_number()), 0, max_quantity(), false);
    v_components := read_components(nullif(components, keep_json()));

    insert into items (shop, sku) values (shop, sku) on conflict do nothing;
    v_created := found;
    -- A kit is reserved under the locks of its components.
    v_parts := skus_in(v_components || (select i.components from items i where i.shop = shop and i.sku = sku));
    perform lock_items(shop, v_parts || sku), revise_items(shop, v_parts);
    select * into v_item from items i where i.shop = shop and i.sku = sku;
    if not found then
        perform refuse('busy', format('%s has just been deleted; try again', quoted(sku)));
    elsif components = keep_json() then
        v_components := v_item.components;
    elsif v_components is not null then
        perform check_kit(shop, sku, v_components);
    elsif v_item.components is not null then
        perform refuse('invalid_request', format('the sale %s lists %s in its kits, so it must stay one', quoted(s),
                                                 quoted(sku)))
        from live_sale_with_kit(shop, sku) s where s is not null;
    end if;
    v_former := nullif(array(select unnest(v_item.former_components) union select unnest(v_parts)), '{}');
    update items i
    set name = case when name = keep_text() then v_item.name else name end,
        low_stock_threshold = case when low_stock_threshold = keep_number() then v_item.low_stock_threshold
                                   else low_stock_threshold end,
        stopped = coalesce(stopped, v_item.stopped), components = v_components, revision = i.revision + 1,
        former_components = v_former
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
    'components => ''[{"sku": …, "quantity": …}]'' makes it a kit, and null an item again. Never touches quantities.';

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

drop function if exists earmark.find_items(text[], text, bigint, text);
create or replace function earmark.find_items(
    skus text[] default null, after text default '', max_rows bigint default 100, shop text default 'default',
    at timestamptz default null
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
        v_skus := array(select unnest(v_skus || deleted_since(shop, at, coalesce(after, ''), v_skus[max_rows]))
                        collate "C" order by 1 limit max_rows);
    else
        v_skus := array(select distinct k.sku collate "C" from unnest(skus) k (sku)
                        where k.sku > coalesce(after, '') collate "C" and (
                            select 1 from items i where i.shop = shop and i.sku = k.sku) = 1
                        order by 1 limit max_rows);
    end if;
    return query select r.* from unnest(v_skus) k (sku), item_result_at(shop, k.sku, at) r;
end
$$;
comment on function earmark.find_items is
    'Items in the order of their SKUs: all of them, or those of skus that exist. With at, their figures at that time.';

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
