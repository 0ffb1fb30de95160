-- A sale that never took a request has promised nothing, so its times can be put right after they have passed.

create or replace function is_untouched(p_shop text, p_sale text) returns boolean language plpgsql as $$
begin
    return not exists (select from arrivals a where a.shop = p_shop and a.sale = p_sale)
       and not exists (select from removed_sales m where m.shop = p_shop and m.sale = p_sale);
end
$$;

-- Unlike one that end_sale() ended before its time.
create or replace function has_timed_out(p_sale sales, p_now timestamptz) returns boolean language sql immutable
return p_sale.ends_at <= p_now and coalesce(p_sale.ended_at, p_sale.ends_at) = p_sale.ends_at;

-- Takes the end off a sale, which is locked. It comes back without units: the answer is the quantities that it had.
create or replace function reopen_sale(p_shop text, p_sale text) returns stock_line[] language plpgsql as $$
declare
    v_skus text[] := skus_of_sale(p_shop, p_sale);
    -- Those that are withdrawn, or have since been deleted or made kits, stay as the end left them.
    v_gone text[] := array(
        select k.sku from unnest(v_skus) k (sku)
        where (select t.withdrawn from sale_terms t where t.shop = p_shop and t.sale = p_sale and t.sku = k.sku)
           or (select i.components is null from items i where i.shop = p_shop and i.sku = k.sku) is not true);
    v_former stock_line[];
begin
    perform close_sale(p_shop, p_sale, 'earmark');
    select array_agg(row(i.sku, i.location, i.quantity)::stock_line) into v_former from sale_items i
    where i.shop = p_shop and i.sale = p_sale and i.handed_back > 0 and i.sku <> all (v_gone);
    update sale_items i set live = true, quantity = i.quantity - i.handed_back, handed_back = 0
    where i.shop = p_shop and i.sale = p_sale and i.sku <> all (v_gone);
    update sales s set ends_at = null, ended_at = null, opened_at = null where s.shop = p_shop and s.sale = p_sale;
    return v_former;
end
$$;

-- Sets the former quantities aside again, or plans them, but for those that p_named replaces.
create or replace function set_aside_again(p_sale sales, p_former stock_line[], p_named stock_line[])
returns void language plpgsql as $$
begin
    perform put_quantity(p_sale, f, false) from unnest(p_former) f
    where not exists (select from unnest(p_named) n
                      where n.sku = f.sku and (n.location <> f.location) is not true and n.quantity is not null);
end
$$;

-- The sale as if its draw had always been at this time. A seed that was shown is never used again.
create or replace function undrawn(p_sale sales, p_draws_at timestamptz) returns sales language plpgsql immutable as $$
begin
    p_sale.seed := case when p_sale.drawn_at is null then p_sale.seed end;
    p_sale.drawn_at := null;
    p_sale.drawn_entries := null;
    p_sale.draws_at := p_draws_at;
    return p_sale;
end
$$;
