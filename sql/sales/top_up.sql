create or replace function earmark.top_up(key text, sale text, items jsonb, shop text default 'default')
returns earmark.sale_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_deltas stock_line[];
    v_totals jsonb[];
    v_skus text[];
    v_quantity bigint;
    v_result earmark.sale_result;
    v sales;
    d stock_line;
begin
    perform check_access(shop, 'admin');
    perform check_name('sale', sale), check_list('items', items, '{sku,location,delta}');
    v_deltas := summed(array(
        select row(name_field('items', i, 'sku'), name_field('items', i, 'location', false),
                   check_delta('items: delta', number_field('items', i, 'delta', -max_quantity(), max_quantity()))
               )::stock_line
        from jsonb_array_elements(items) i));
    if is_repeat(shop, key, jsonb_build_array('top_up', sale, v_deltas)) then
        return sale_result(shop, sale, 'replayed');
    end if;
    v := lock_sale(shop, sale);
    v_skus := lock_sale_items(shop, sale);
    if is_due_to_allocate(v, clock_timestamp()) then
        perform allocate_sale(shop, sale);
    end if;

    foreach d in array v_deltas loop
        if d.sku <> all (v_skus) then
            perform raise_refusal(unknown_item(d.sku, sale));
        elsif d.location is not null and planned(shop, sale, row(d.sku, '', 0)::stock_line) > 0 then
            -- A plan for one location would replace that for all.
            perform refuse('invalid_request', format(
                'items: until allocate_at, %s is planned for any location: top it up without one', quoted(d.sku)));
        end if;
        v_quantity := d.quantity - change_of(shop, sale, row(d.sku, d.location, 0)::stock_line)
            + planned(shop, sale, d);
        if v_quantity < 0 then
            perform refuse('insufficient_stock', format('the sale would give back %s of %s, and has only %s',
                                                        -d.quantity, quoted(d.sku), v_quantity - d.quantity));
        end if;
        v_totals := v_totals || jsonb_build_object('sku', d.sku, 'location', d.location, 'quantity', v_quantity);
    end loop;
    v_result := earmark.put_sale(sale, to_jsonb(v_totals), shop => shop);
    if v_result.outcome <> 'ok' then
        perform refuse(v_result.outcome, v_result.detail, jsonb_strip_nulls(jsonb_build_object('sale', v_result.sale)));
    end if;
    return v_result;
exception when sqlstate 'EM000' then
    return refused(null::earmark.sale_result, sqlerrm);
end
$$;
comment on function earmark.top_up is
    'Adds units to a sale, or with a negative delta hands free ones back, whatever others do meanwhile: '
    'items => ''[{"sku": …, "delta": …}]''. All or none. The key makes it safe to repeat.';
