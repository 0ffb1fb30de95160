-- Deleting items and locations. Their ledger stays, and sums to nothing.

create or replace function refuse_deletion(p_name text, p_cause text) returns void language plpgsql as $$
begin
    if p_cause is not null then
        perform refuse('wrong_state', format('%s cannot be deleted: %s', quoted(p_name), p_cause));
    end if;
end
$$;

-- Waits for any import, and lets the same file be imported again, since it would now create something.
create or replace function forget_last_import(p_shop text) returns void language plpgsql as $$
begin
    perform lock_imports(p_shop);
    update last_imports l set fingerprint = null where l.shop = p_shop;
end
$$;

-- What keeps an item, which is locked, from being deleted, or null.
create or replace function item_in_use(v items) returns text language plpgsql as $$
declare
    v_shop text := v.shop;
    v_sku text := v.sku;
    v_found text;
    v_on_hand text;
begin
    if exists (select from stock s where s.shop = v_shop and s.sku = v_sku and s.held + s.committed > 0)
       or exists (select from queues q where q.shop = v_shop and q.sku = v_sku and q.waiting > 0) then
        return 'it has open orders';
    elsif v.former_components is not null then
        select r.id into v_found
        from unnest(with_queue_status(read_reservations(v_shop, matching_ids(
            v_shop, row(null, null, v_sku, null, null, null, null, false, null, null)::reservation_filter,
            100000000)))) r
        where r.state in ('held', 'queued', 'confirmed')
          and exists (select from unnest(r.lines) l where l.kit = v_sku and open_units(l) > 0) limit 1;
        if found then
            return format('it has open orders, such as %s', quoted(v_found));
        end if;
    end if;

    select i.sale into v_found from sale_items i where i.shop = v_shop and i.sku = v_sku and i.live limit 1;
    if not found and v.former_components is not null then
        v_found := live_sale_with_kit(v_shop, v_sku);
    end if;
    select format('it has %s at %s: count them to 0 first', counted(s.on_hand, 'unit'), quoted(s.location))
    into v_on_hand from stock s where s.shop = v_shop and s.sku = v_sku and s.on_hand > 0 limit 1;
    return coalesce('it is in the live sale ' || quoted(v_found),
                    'it is a component of ' || quoted(kit_with(v_shop, v_sku)), v_on_hand);
end
$$;

create or replace function earmark.delete_item(sku text, shop text default 'default')
returns earmark.item_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_result earmark.item_result;
    v items;
begin
    perform check_access(shop, 'stock');
    perform check_name('sku', sku);
    perform forget_last_import(shop);
    delete from last_counts c where c.shop = shop and c.sku = sku;
    perform lock_and_reclaim(shop, skus_behind(shop, sku));
    perform check_item_exists(shop, sku);
    select * into v from items i where i.shop = shop and i.sku = sku;
    perform refuse_deletion(sku, item_in_use(v)), revise_items(shop, v.former_components);
    v_result := item_result(shop, sku);
    delete from stock s where s.shop = shop and s.sku = sku;
    delete from allocations a where a.shop = shop and a.sku = sku;
    delete from items i where i.shop = shop and i.sku = sku;
    return v_result;
exception when sqlstate 'EM000' then
    return refused(null::earmark.item_result, sqlerrm);
end
$$;
comment on function earmark.delete_item is
    'Deletes an item that has no units, no open order and no part in a live sale or a kit. '
    'Its history stays, and its name can be used again.';

create or replace function earmark.delete_location(location text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp
set enable_seqscan = on as $$
#variable_conflict use_variable
declare
    v_priority integer;
    v_skus text[];
    v_sku text;
    v_sale text;
    v_ids text[];
begin
    perform check_access(shop, 'stock');
    perform refuse_deletion(check_name('location', location), case location when 'main' then 'every shop has it' end);
    -- With its row locked and no import under way, no further item can come to it.
    perform forget_last_import(shop);
    delete from last_counts c where c.shop = shop and c.location = location;
    delete from locations l where l.shop = shop and l.location = location returning l.priority into v_priority;
    if not found then
        perform refuse('not_found', format('there is no location %s', quoted(location)));
    end if;
    v_skus := array(select s.sku from stock s where s.shop = shop and s.location = location);
    perform lock_and_reclaim(shop, v_skus), revise_items(shop, v_skus);

    select s.sku into v_sku from stock s
    where s.shop = shop and s.location = location and s.on_hand + s.shortfall > 0 order by s.sku limit 1;
    perform refuse_deletion(location, quoted(v_sku) || ' has units or open orders there');
    select min(i.sale) into v_sale from sale_items i where i.shop = shop and i.location = location and i.live;
    perform refuse_deletion(location, 'the live sale ' || quoted(v_sale) || ' has items there');
    v_ids := array(select unnest(e.ids) from queue_entries e where e.shop = shop and location = any (e.locations));
    perform refuse_deletion(location, 'someone waits for units there, such as ' || quoted(min(r.id)))
    from unnest(with_queue_status(read_reservations(shop, v_ids))) r
    where r.state = 'queued' and (r.lines[1]).location = location;
    delete from stock s where s.shop = shop and s.location = location;
    return row('ok'::text, null::text, jsonb_build_object('location', location, 'priority', v_priority));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.delete_location is
    'Deletes a location that has no units, no open order and no part in a live sale. '
    'Its history stays, and its name can be used again.';
