-- An index for substrings needs an extension, so a call reads a bounded stretch of the items instead.
create or replace function earmark.search_items(
    q text, after text default '', max_rows bigint default 100, shop text default 'default'
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    c_stretch constant integer := 50000;
    v_after text := coalesce(after, '');
    v_needle text := folded(q);
    v_capitals text;
    v_small text;
    v_skus text[];
    v_next text;
    v_items jsonb;
begin
    perform check_access(shop, 'read');
    perform check_name('q', q), check_number('max_rows', max_rows, 1, 10000);
    select coalesce(string_agg(l.capital, ''), ''), coalesce(string_agg(l.small, ''), '') into v_capitals, v_small
    from unnest(string_to_array(capital_letters(), null), string_to_array(small_letters(), null)) l (capital, small)
    where strpos(v_needle, folded(l.small)) > 0;
    v_skus := array(
        select i.sku from (select i.sku, i.name from items i
                           where i.shop = shop and i.sku > v_after order by i.sku limit c_stretch) i
        where strpos(folded(i.sku, v_capitals, v_small), v_needle) > 0
           or strpos(folded(i.name, v_capitals, v_small), v_needle) > 0
        order by i.sku limit max_rows + 1);
    if cardinality(v_skus) > max_rows then
        v_skus := v_skus[:max_rows];
        v_next := v_skus[max_rows];
    else
        select i.sku into v_next from items i
        where i.shop = shop and i.sku > v_after order by i.sku offset c_stretch - 1 limit 1;
    end if;
    select coalesce(jsonb_agg(to_jsonb(r) - '{outcome,detail,created}'::text[] order by k.n), '[]') into v_items
    from unnest(v_skus) with ordinality k (sku, n), item_result(shop, k.sku) r;
    return row('ok'::text, null::text, jsonb_build_object('items', v_items, 'next', v_next));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.search_items is
    'Items whose SKU or name contains q, in any case, in the order of their SKUs. '
    'A call looks at 50,000 items: while next is not null, pass it as after.';

create or replace function earmark.find_shortfalls(
    after text default '', max_rows bigint default 100, shop text default 'default'
) returns setof earmark.item_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_skus text[];
begin
    perform check_access(shop, 'read');
    perform check_number('max_rows', max_rows, 1, 10000);
    v_skus := array(select distinct s.sku from stock s
                    where s.shop = shop and s.sku > coalesce(after, '') and s.shortfall > 0
                    order by s.sku limit max_rows);
    return query select r.* from unnest(v_skus) k (sku), item_result(shop, k.sku) r;
end
$$;
comment on function earmark.find_shortfalls is 'Items with a shortfall, in the order of their SKUs.';
