-- A session compiles and plans the hot path the first time that it runs it, which takes far longer
-- than a batch. So before a sale opens, the API has its connections play a purchase in a shop that
-- is then rolled back, and read the sale's own rows into memory.
create or replace function warm(p_shop text, p_sale text) returns void
language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_shop text := 'warm-' || gen_random_uuid();
    v_ids text[];
begin
    perform read_offer(p_shop, p_sale, k.sku) from unnest(skus_of_sale(p_shop, p_sale)) k (sku);
    begin
        perform add_shop(v_shop);
        perform earmark.put_item('item', shop => v_shop), earmark.adjust('key', 'item', 2, shop => v_shop);
        perform earmark.put_sale('sale', '[{"sku": "item", "quantity": 2}]', shop => v_shop);
        -- A hold by the fast path, then a winner and a loser by the admission, then a loser by the fast path.
        foreach v_ids slice 1 in array '{{a,null},{b,c},{d,null}}'::text[] loop
            v_ids := array_remove(v_ids, null);
            perform reserve_batch(v_shop, 'earmark', '{sale}', '{item}', array[cardinality(v_ids)], '{1}', '{sale}',
                                  null, '{f}', '{f}', '{1}', null, '{1}', v_ids, v_ids,
                                  array_fill(1, array[cardinality(v_ids)]), null, null, null, null, false, false, null,
                                  null, '{}');
        end loop;
        perform earmark.confirm('a', 'payment', shop => v_shop);
        raise sqlstate 'EM001';
    exception when sqlstate 'EM001' then
        null;
    end;
end
$$;

create or replace function sales_about_to_open() returns table (shop text, sale text)
language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_now timestamptz := clock_timestamp();
    v_soon timestamptz := v_now + interval '10 seconds';
begin
    return query select s.shop collate "default", s.sale collate "default" from sales s
                 where s.opened_at is null and s.ended_at is null
                   and (s.starts_at <= v_soon or s.presale_at between v_now and v_soon)
                 order by s.starts_at limit 20;
end
$$;
