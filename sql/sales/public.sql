-- What anyone may know of a public sale: no counts and no locations.

-- Of an item by itself, or of a kit by the components that it has least of. p_stopped has what cannot be bought.
create or replace function public_item(p_item jsonb, p_figures jsonb, p_stopped text[]) returns jsonb
language sql stable
return (select jsonb_build_object(
            'sku', p_item -> 'sku', 'group', p_item -> 'group', 'metadata', p_item -> 'metadata',
            'sold_percent', coalesce(max(floor(100 * (f.sold)::numeric / nullif(f.quantity - f.lost, 0))), 0),
            'status', case when p_item ->> 'sku' = any (p_stopped) or bool_or(c.sku = any (p_stopped)) then 'sold_out'
                           when bool_and(f.available + f.planned >= c.quantity is true) then 'available'
                           when bool_and((f.available + f.held >= c.quantity and not f.withdrawn) is true)
                           then 'all_held'
                           else 'sold_out' end)
        from jsonb_to_recordset(coalesce(p_item -> 'components',
                                         jsonb_build_array(jsonb_build_object('sku', p_item -> 'sku', 'quantity', 1))))
             c (sku text, quantity integer),
        jsonb_to_record(p_figures -> c.sku)
        f (quantity bigint, available bigint, held bigint, sold bigint, lost bigint, planned bigint,
           withdrawn boolean));

create or replace function earmark.get_public_sale(sale text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v earmark.sale_result;
    v_figures jsonb;
    v_stopped text[];
begin
    perform check_access(shop, 'read');
    v := sale_result(shop, sale);
    if not v.public then
        perform refuse('not_found', format('there is no sale %s', quoted(sale)));
    end if;
    v_figures := (select jsonb_object_agg(i ->> 'sku', i - 'metadata') from jsonb_array_elements(v.items) i);
    v_stopped := array(select e ->> 'sku' from jsonb_array_elements(v.items || v.kit_terms) e);
    if v.state <> 'ended' then
        v_stopped := array(select k.sku from unnest(v_stopped) k (sku)
                           where (select i.stopped from items i where i.shop = shop and i.sku = k.sku));
    end if;
    return row('ok'::text, null::text, jsonb_build_object(
        'sale', v.sale, 'state', v.state, 'mode', v.mode, 'presale_at', v.presale_at, 'starts_at', v.starts_at,
        'draws_at', v.draws_at, 'ends_at', v.ends_at, 'ended_at', v.ended_at, 'code_required', v.code_required,
        'metadata', v.metadata,
        'items', array(select public_item(i, v_figures, v_stopped) from jsonb_array_elements(v.items || v.kit_terms) i
                       where (i -> 'component_only')::boolean is not true order by i ->> 'sku' collate "C")));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.get_public_sale is
    'A sale that is public, as anyone may read it over HTTP: each item''s status and sold_percent, and no counts.';

-- For the API, which then need not ask about any other name.
create or replace function public_sales() returns table (shop text, sale text)
language plpgsql set search_path = earmark_core, pg_temp as $$
begin
    return query select s.shop collate "default", s.sale collate "default" from sales s where s.public;
end
$$;
