-- An item that is withdrawn from a sale is as it would be after the sale's end, but that nothing takes its units back.

-- Puts back on sale, without units, the withdrawn items that p_items says are not. The sale and its items are locked.
create or replace function offer_again(p_shop text, p_sale text, p_items jsonb) returns void language plpgsql as $$
declare
    t sale_terms;
    v_sku text;
begin
    for v_sku in select i ->> 'sku' from jsonb_array_elements(p_items) i where i -> 'withdrawn' = 'false' loop
        t := terms_of(p_shop, p_sale, v_sku);
        continue when not t.withdrawn;
        t.withdrawn := false;
        perform save_terms(t);
        update sale_items i set live = true, quantity = i.quantity - i.handed_back, handed_back = 0
        where i.shop = p_shop and i.sale = p_sale and i.sku = v_sku;
    end loop;
end
$$;

-- Hands back what the sale has, or plans to take, of those of these items that are withdrawn. They are locked.
create or replace function withdraw(p_shop text, p_sale text, p_skus text[]) returns void language plpgsql as $$
declare
    v_skus text[] := array(select k.sku from unnest(p_skus) k (sku) where (
        select t.withdrawn from sale_terms t where t.shop = p_shop and t.sale = p_sale and t.sku = k.sku));
    v_sku text;
begin
    foreach v_sku in array v_skus loop
        delete from allocations a where a.shop = p_shop and a.sku = v_sku and a.sale = p_sale;
    end loop;
    if cardinality(v_skus) > 0 then
        perform hand_back(p_shop, p_sale, v_skus, actor());
    end if;
end
$$;
