-- Adds what one process has counted. The arrays run side by side. Counts for a sale that does not exist are dropped.
create or replace function add_outcomes(p_shop text, p_sales text[], p_outcomes text[], p_requests bigint[])
returns void language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    -- The lock conflicts with nothing but the removal of the shop, which would miss these rows.
    v_known text[] := array(
        select (select s.sale from sales s where s.shop = p_shop and s.sale = k.sale for key share skip locked)
        from (select distinct unnest(p_sales) as sale) k);
begin
    -- Nothing rests on these counts, so they do not wait for the disk.
    perform set_config('synchronous_commit', 'off', true);
    insert into sale_outcomes as o (shop, sale, outcome, requests)
    select p_shop, c.sale, c.outcome, c.requests
    from unnest(p_sales, p_outcomes, p_requests) c (sale, outcome, requests)
    where c.sale = any (v_known) order by c.sale collate "C", c.outcome collate "C"
    on conflict (shop, sale, outcome) do update set requests = o.requests + excluded.requests;
end
$$;

create or replace function earmark.sale_outcomes(sale text, shop text default 'default')
returns table (code text, requests bigint)
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
begin
    perform check_access(shop, 'read');
    perform find_sale(shop, sale);
    return query select o.outcome::text collate "default", o.requests from sale_outcomes o
                 where o.shop = shop and o.sale = sale order by o.requests desc, o.outcome;
end
$$;
comment on function earmark.sale_outcomes is
    'How the API has answered requests to reserve in a sale, the commonest answer first. '
    'It is about a second behind, and leaves out calls made in SQL.';
