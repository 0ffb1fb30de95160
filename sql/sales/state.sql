-- p_sale is a row of `sales`. Citus takes a function that a view calls for a part of the view's
-- tables, and finds a cycle if that function names their row type.
create or replace function sale_state(p_sale anyelement, p_now timestamptz) returns text language sql immutable as $$
    select case when p_sale.ended_at is not null or p_sale.ends_at <= p_now then 'ended'
                when p_sale.paused then 'paused'
                when p_sale.starts_at > p_now then 'scheduled'
                when p_sale.sale is not null then 'open' end
$$;

-- Why the sale takes no reservations at p_now, or null where it does.
create or replace function sale_refusal(p_sale sales, p_now timestamptz) returns outcome language plpgsql stable as $$
begin
    return case sale_state(p_sale, p_now)
        when 'ended' then refusal('sale_ended', format('the sale %s has ended', quoted(p_sale.sale)))
        when 'paused' then refusal('sale_paused', format('the sale %s is paused', quoted(p_sale.sale)))
        when 'scheduled' then refusal('sale_not_started',
            format('the sale %s starts at %s', quoted(p_sale.sale), rfc3339(p_sale.starts_at)),
            jsonb_build_object('starts_at', rfc3339(p_sale.starts_at)))
    end;
end
$$;

-- In a queue or a draw nobody gets units at once. False for ordinary stock, which has no mode.
create or replace function queues_everyone(p_mode text) returns boolean language sql immutable
return coalesce(p_mode <> 'instant', false);

create or replace function find_sale(p_shop text, p_sale text) returns sales language plpgsql as $$
declare
    v sales;
begin
    perform check_name('sale', p_sale);
    select * into v from sales s where s.shop = p_shop and s.sale = p_sale;
    if not found then
        perform refuse('not_found', format('there is no sale %s', quoted(p_sale)));
    end if;
    return v;
end
$$;

create or replace function sale_result(p_shop text, p_sale text, p_outcome text default 'ok')
returns earmark.sale_result language plpgsql as $$
declare
    v sales := find_sale(p_shop, p_sale);
    v_items jsonb;
    v_waiting bigint;
begin
    select coalesce(jsonb_agg(to_jsonb(t) order by t.sku), '[]'), sum(t.waiting) into v_items, v_waiting
    from (select i.sku, sum(i.quantity) as quantity, sum(i.available) as available, sum(i.held) as held,
                 sum(i.sold) as sold, sum(i.lost) as lost, sum(i.handed_back) as handed_back,
                 min(i.limit_per_buyer) as limit_per_buyer, sell_through(sum(i.sold), sum(i.quantity)) as sell_through,
                 coalesce((select q.waiting from queues q where q.shop = p_shop and q.sku = i.sku and q.sale = p_sale),
                          0) as waiting,
                 jsonb_agg(jsonb_build_object('location', i.location, 'quantity', i.quantity, 'available', i.available,
                                              'held', i.held, 'sold', i.sold, 'lost', i.lost)
                           order by i.location) as locations
          from sale_items i where i.shop = p_shop and i.sale = p_sale group by i.sku) t;
    return row(p_outcome, null, v.sale, sale_state(v, clock_timestamp()), v.starts_at, v.ends_at, v.ended_at,
               v.hold_seconds, v.limit_per_buyer, v.mode, v_items, false,
               v.holds_per_buyer, v.max_waiting, v.max_wait_seconds, v_waiting, v.draws_at, draw_json(v),
               v.proof_of_work)::earmark.sale_result;
end
$$;

create or replace function sell_through(p_sold numeric, p_quantity numeric) returns numeric language sql immutable
return round(p_sold / nullif(p_quantity, 0), 4);

create or replace function emit_sale(p_shop text, p_sale text, p_type text) returns void language plpgsql as $$
declare
    v earmark.sale_result := sale_result(p_shop, p_sale);
begin
    perform emit(p_shop, p_type, array[p_sale], array[jsonb_build_object(
        'sale', v.sale, 'state', v.state, 'starts_at', rfc3339(v.starts_at), 'ends_at', rfc3339(v.ends_at),
        'mode', v.mode, 'draws_at', rfc3339(v.draws_at), 'draw', v.draw, 'items', v.items)]);
end
$$;

create or replace function earmark.get_sale(sale text, shop text default 'default')
returns earmark.sale_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform check_access(shop, 'read');
    return sale_result(shop, sale);
exception when sqlstate 'EM000' then
    return refused(null::earmark.sale_result, sqlerrm);
end
$$;
comment on function earmark.get_sale is 'A sale, with its state and each item''s figures and sell-through.';

create or replace function earmark.find_sales(
    after text default '', max_rows bigint default 100, shop text default 'default'
) returns setof earmark.sale_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_sales text[];
begin
    perform check_access(shop, 'read');
    perform check_number('max_rows', max_rows, 1, 10000);
    v_sales := array(select s.sale from sales s
                     where s.shop = shop and s.sale > coalesce(after, '') order by s.sale limit max_rows);
    return query select r.* from unnest(v_sales) k (sale), sale_result(shop, k.sale) r;
end
$$;
comment on function earmark.find_sales is 'Sales in the order of their names.';
