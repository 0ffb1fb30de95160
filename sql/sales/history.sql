-- It is summed back from the present figures, so that a poll reads only the newest ledger rows.
create or replace function earmark.sale_history(
    sale text, since timestamptz default null, until timestamptz default null, points bigint default 120,
    shop text default 'default'
) returns table (at timestamptz, available bigint, held bigint, sold bigint)
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v sales;
    v_skus text[];
    v_first timestamptz;
    v_last timestamptz;
    v_times timestamptz[];
begin
    perform check_access(shop, 'read');
    perform check_time('since', since), check_time('until', until), check_number('points', points, 2, 1000);
    if until < since then
        perform refuse('invalid_request', 'until must not be before since');
    end if;
    v := find_sale(shop, sale);
    -- The ledger may have a deleted sale of this name then.
    if until < v.created_at then
        return query select until, 0::bigint, 0::bigint, 0::bigint;
        return;
    end if;
    v_skus := skus_of_sale(shop, sale);
    v_last := least(clock_timestamp(), v.ends_at, v.ended_at);
    -- Holds are still paid, and orders refunded, after the end.
    select least(until, greatest(v_last, max(e.at))) into v_last from unnest(v_skus) k (sku), lateral (
        select e.at from ledger e
        where e.shop = shop and e.sku = k.sku and e.at > greatest(v_last, since) and e.sale = sale
          and e.kind <> 'hand_back' offset 0) e;
    v_first := least(v_last, greatest(
        since, case when v.presale_at is not null then greatest(v.presale_at, v.created_at)
                    when v.starts_at > v.created_at then v.starts_at else coalesce(v.opened_at, v.created_at) end));
    v_times := array(
        select distinct v_first + make_interval(secs => extract(epoch from v_last - v_first) * n / (points - 1))
        from generate_series(0, points - 1) n order by 1);

    -- One statement, so that the figures and the ledger are of one moment. A change first shows at
    -- the point n; 0 stands for the present figures, less all that was read.
    return query
    with changes as (
        select e.n, sum(e.available) as available, sum(e.held) as held, sum(e.sold) as sold
        from unnest(v_skus) k (sku),
        lateral (select width_bucket(e.at - interval '1 microsecond', v_times) + 1 as n,
                        flow('in_sales', e.source, e.target, e.quantity) as available,
                        flow('held', e.source, e.target, e.quantity) as held,
                        flow('committed', e.source, e.target, e.quantity) as sold
                 from ledger e where e.shop = shop and e.sku = k.sku and e.at > v_first and e.sale = sale offset 0) e
        group by e.n
    ), steps as (
        select c.n, c.available, c.held, c.sold from changes c
        union all select 0, -c.available, -c.held, -c.sold from changes c
        union all select 0, i.available, i.held, i.sold from sale_items i where i.shop = shop and i.sale = sale
        union all select n, 0, 0, 0 from generate_subscripts(v_times, 1) n
    )
    select v_times[t.n], t.available::bigint, t.held::bigint, t.sold::bigint
    from (select s.n, sum(sum(s.available)) over w as available, sum(sum(s.held)) over w as held,
                 sum(sum(s.sold)) over w as sold
          from steps s group by s.n window w as (order by s.n)) t
    where t.n between 1 and cardinality(v_times) order by t.n;
end
$$;
comment on function earmark.sale_history is
    'A sale''s available, held and sold units at evenly spaced times, from its opening (or since) to now (or until). '
    'An ended sale''s stop at its end, or at its last change after that.';
