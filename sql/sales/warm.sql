-- A session compiles and plans the hot path the first time that it runs it, which takes far longer
-- than a batch. So before a sale opens, the API has its connections play a purchase in a shop that
-- is then rolled back, and read the sale's own rows into memory.
create or replace function warm(p_shop text, p_sale text) returns void
language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_shop text := 'warm-' || gen_random_uuid();
begin
    perform read_supply(p_shop, p_sale, skus_of_sale(p_shop, p_sale), clock_timestamp());
    begin
        perform add_shop(v_shop);
        perform earmark.put_item('item', shop => v_shop), earmark.adjust('key', 'item', 1, shop => v_shop);
        perform earmark.put_sale('sale', '[{"sku": "item", "quantity": 1}]', shop => v_shop);
        perform earmark.reserve('order-' || n, 'buyer-' || n, 'item', sale => 'sale', shop => v_shop) from generate_series(1, 2) n;
        perform earmark.confirm('order-1', 'payment', shop => v_shop);
        raise sqlstate 'EM001';
    exception when sqlstate 'EM001' then
        null;
    end;
end
$$;

create or replace function sales_about_to_open() returns table (shop text, sale text)
language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_soon timestamptz := clock_timestamp() + interval '10 seconds';
begin
    return query select s.shop collate "default", s.sale collate "default" from sales s
                 where s.opened_at is null and s.ended_at is null and s.starts_at <= v_soon order by s.starts_at limit 20;
end
$$;
