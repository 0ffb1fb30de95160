create or replace function earmark.delete_sale(sale text, shop text default 'default')
returns earmark.sale_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_skus text[];
    v_sku text;
    v_result earmark.sale_result;
begin
    perform check_access(shop, 'admin');
    perform lock_sale(shop, check_name('sale', sale));
    v_skus := lock_sale_items(shop, sale);
    perform refuse_deletion(sale, 'it has reservations, so end it instead') where not is_untouched(shop, sale);
    v_result := sale_result(shop, sale);
    perform emit_sale(shop, sale, 'sale.deleted', jsonb_build_object('actor', actor()));
    perform take_plans(shop, sale), note_allocations(shop, v_skus), hand_back(shop, sale, v_skus, actor());

    update limits l set sales = array_remove(l.sales, sale) where l.shop = shop and sale = any (l.sales);
    foreach v_sku in array v_skus loop
        delete from queues q where q.shop = shop and q.sku = v_sku and q.sale = sale;
        delete from queue_entries e where e.shop = shop and e.sku = v_sku and e.sale = sale;
        delete from drawn_places d where d.shop = shop and d.sku = v_sku and d.sale = sale;
    end loop;
    delete from sales s where s.shop = shop and s.sale = sale;
    delete from sale_items i where i.shop = shop and i.sale = sale;
    delete from sale_terms t where t.shop = shop and t.sale = sale;
    delete from sale_outcomes o where o.shop = shop and o.sale = sale;
    delete from access_codes c where c.shop = shop and c.sale = sale;
    delete from draw_results d where d.shop = shop and d.sale = sale;
    return v_result;
exception when sqlstate 'EM000' then
    return refused(null::earmark.sale_result, sqlerrm);
end
$$;
comment on function earmark.delete_sale is
    'Deletes a sale that has no reservation, with its codes. Its units go back to ordinary stock.';
