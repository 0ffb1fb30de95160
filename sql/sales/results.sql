-- What the calls about a sale answer, and what its events say.

create or replace function sell_through(p_sold numeric, p_quantity numeric) returns numeric language sql immutable
return round(p_sold / nullif(p_quantity, 0), 4);

create or replace function sale_items_json(v sales) returns jsonb language plpgsql as $$
declare
    v_shop text := v.shop;
    v_sale text := v.sale;
    v_is_planned boolean := awaits_allocation(v) and sale_state(v, clock_timestamp()) <> 'ended';
    v_items jsonb;
begin
    select coalesce(jsonb_agg(to_jsonb(i) || jsonb_build_object(
               'quantity', i.quantity + i.planned, 'limit_per_buyer', t.limit_per_buyer, 'group', t.item_group,
               'metadata', t.metadata, 'component_only', t.component_only is true, 'withdrawn', t.withdrawn is true)
               order by i.sku), '[]')
    into v_items
    from (select i.sku, sum(i.quantity) as quantity, sum(i.available) as available, sum(i.held) as held,
                 sum(i.sold) as sold, sum(i.lost) as lost, sum(i.handed_back) as handed_back,
                 sell_through(sum(i.sold), sum(i.quantity)) as sell_through,
                 (select coalesce(sum(a.quantity), 0) from allocations a
                  where v_is_planned and a.shop = v_shop and a.sku = i.sku and a.sale = v_sale
                    and a.taken is null) as planned,
                 coalesce((select q.waiting from queues q where q.shop = v_shop and q.sku = i.sku and q.sale = v_sale),
                          0) as waiting,
                 jsonb_agg(jsonb_build_object('location', i.location, 'quantity', i.quantity, 'available', i.available,
                                              'held', i.held, 'sold', i.sold, 'lost', i.lost)
                           order by i.location) as locations
          from sale_items i where i.shop = v_shop and i.sale = v_sale group by i.sku) i
    left join lateral (select * from sale_terms t
                       where t.shop = v_shop and t.sale = v_sale and t.sku = i.sku offset 0) t on true;
    return v_items;
end
$$;

-- The kits that a sale lists, and how many of each its items make.
create or replace function sale_kits_json(p_shop text, p_sale text) returns jsonb language plpgsql as $$
declare
    v_kits jsonb;
begin
    select coalesce(jsonb_agg(jsonb_build_object(
               'sku', k.sku, 'components', coalesce(k.components, '{}'), 'limit_per_buyer', k.limit_per_buyer,
               'group', k.item_group, 'metadata', k.metadata,
               'available', (select coalesce(min(div((
                   select coalesce(sum(i.available), 0) from sale_items i
                   where i.shop = p_shop and i.sale = p_sale and i.sku = c.sku), c.quantity)), 0)
                             from unnest(k.components) c)) order by k.sku), '[]')
    into v_kits
    from (select t.*, (select i.components from items i where i.shop = p_shop and i.sku = t.sku)
          from sale_terms t where t.shop = p_shop and t.sale = p_sale and t.is_kit) k;
    return v_kits;
end
$$;

create or replace function sale_result(p_shop text, p_sale text, p_outcome text default 'ok')
returns earmark.sale_result language plpgsql as $$
declare
    v sales := find_sale(p_shop, p_sale);
    v_items jsonb := sale_items_json(v);
    v_kits jsonb := case when v.has_item_terms then sale_kits_json(p_shop, p_sale) else '[]' end;
    v_metadata jsonb := (select t.metadata from sale_terms t where t.shop = p_shop and t.sale = p_sale and t.sku = '');
begin
    return row(p_outcome, null, v.sale, sale_state(v, clock_timestamp()), v.starts_at, v.ends_at, v.ended_at,
               v.hold_seconds, v.limit_per_buyer, v.mode, v_items, false, v.holds_per_buyer, v.max_waiting,
               v.max_wait_seconds, (select sum((i -> 'waiting')::bigint) from jsonb_array_elements(v_items) i),
               v.draws_at, draw_json(v), v.proof_of_work, v.limit_per_group,
               array(select name_of_limit(p_shop, l) from unnest(v.limits) l order by 1), v.admit_per_second,
               v.wait_for_refunds, v.allocate_at, v_metadata, v.public,
               array(select k ->> 'sku' from jsonb_array_elements(v_kits) k), v_kits, v.presale_at,
               v.code_required)::earmark.sale_result;
end
$$;

-- p_more has any fields that this type of event adds.
create or replace function emit_sale(p_shop text, p_sale text, p_type text, p_more jsonb default '{}') returns void
language plpgsql as $$
declare
    v earmark.sale_result := sale_result(p_shop, p_sale);
begin
    perform emit(p_shop, p_type, array[p_sale], array[p_more || jsonb_build_object(
        'sale', v.sale, 'state', v.state, 'starts_at', rfc3339(v.starts_at), 'ends_at', rfc3339(v.ends_at),
        'mode', v.mode, 'draws_at', rfc3339(v.draws_at), 'draw', v.draw, 'items', v.items)]);
end
$$;
