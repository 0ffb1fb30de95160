-- Rebuilds one item's figures, which is locked. The ledger is trusted for what is on hand, and the
-- reservations for what is promised. Where the ledger disagrees with the result, it gains an entry.
create or replace function repair_item(p_shop text, p_sku text, p_reserved reservation_sums[], p_reason text)
returns void language plpgsql as $$
declare
    v_booked ledger_sums[] := array(
        select row(e.*)::ledger_sums from ledger_sums e where e.shop = p_shop and e.sku = p_sku);
    v_location text;
    v stock;
    v_was stock;
    v_sale sale_items;
    v_sale_was sale_items;
    v_changed boolean;
    v_free bigint;
    v_entries movement[] := '{}'::movement[];
    v_now timestamptz := clock_timestamp();
    v_actor text := actor();
begin
    for v_location in
        select s.location
        from unnest(array(select s.location from stock s where s.shop = p_shop and s.sku = p_sku)) s (location)
        union select e.location from unnest(v_booked) e union select r.location from unnest(p_reserved) r
    loop
        select greatest(sum(e.on_hand), 0) into v.on_hand from unnest(v_booked) e where e.location = v_location;
        select coalesce(sum(r.held), 0), coalesce(sum(r.committed), 0) into v.held, v.committed
        from unnest(p_reserved) r where r.location = v_location;
        v.shortfall := greatest(v.held + v.committed - v.on_hand, 0);
        v_free := v.on_hand + v.shortfall - v.held - v.committed;
        v.in_sales := 0;
        v_changed := false;

        insert into sale_items (shop, sale, sku, location, live)
        select p_shop, k.sale, p_sku, v_location,
               exists (select from sales s where s.shop = p_shop and s.sale = k.sale and s.ended_at is null)
        from (select r.sale, r.location from unnest(p_reserved) r
              union select e.sale, e.location from unnest(v_booked) e) k
        where k.location = v_location and k.sale is not null
        on conflict do nothing;
        for v_sale in
            select * from sale_items i
            where i.shop = p_shop and i.sku = p_sku and i.location = v_location order by i.sale
        loop
            v_sale_was := v_sale;
            select coalesce(sum(r.held), 0), coalesce(sum(r.sold), 0) into v_sale.held, v_sale.sold
            from unnest(p_reserved) r where r.location = v_location and r.sale = v_sale.sale;
            -- The sale has what was set aside for it, less what has gone, as far as the units exist.
            v_sale.available := case when v_sale.live then least(v_free - v.in_sales, greatest(0, (
                select coalesce(sum(e.in_sales + e.held + e.committed), 0) from unnest(v_booked) e
                where e.location = v_location and e.sale = v_sale.sale) - v_sale.held - v_sale.sold)) else 0 end;
            v.in_sales := v.in_sales + v_sale.available;
            v_changed := v_changed or v_sale is distinct from v_sale_was;
            update sale_items i set available = v_sale.available, held = v_sale.held, sold = v_sale.sold,
                                    quantity = v_sale.available + v_sale.held + v_sale.sold + i.lost + i.handed_back
            where i.shop = p_shop and i.sale = v_sale.sale and i.sku = p_sku and i.location = v_location;

            v_entries := v_entries || array(
                select movement(p_sku, v_location, v_sale.sale, 'outside', d.account, d.change)
                from (select coalesce(sum(e.in_sales), 0) as in_sales, coalesce(sum(e.held), 0) as held,
                             coalesce(sum(e.committed), 0) as committed
                      from unnest(v_booked) e where e.location = v_location and e.sale = v_sale.sale) e,
                lateral (values ('in_sales'::account, (v_sale.available - e.in_sales)::bigint),
                                ('held', v_sale.held - e.held::bigint),
                                ('committed', v_sale.sold - e.committed::bigint)) d (account, change));
        end loop;
        v.available := v_free - v.in_sales;

        select * into v_was from stock s where s.shop = p_shop and s.sku = p_sku and s.location = v_location;
        if v_changed or (v.on_hand, v.available, v.in_sales, v.held, v.committed, v.shortfall)
           is distinct from (v_was.on_hand, v_was.available, v_was.in_sales, v_was.held, v_was.committed,
                             v_was.shortfall) then
            perform emit(p_shop, 'stock.adjusted', array[p_sku], array[jsonb_build_object(
                'sku', p_sku, 'location', v_location, 'delta', v.on_hand - coalesce(v_was.on_hand, 0),
                'on_hand', v.on_hand, 'kind', 'repair', 'reason', p_reason, 'reference', null)]);
        end if;
        insert into stock
        values (p_shop, p_sku, v_location, v.on_hand, v.available, v.in_sales, v.held, v.committed, v.shortfall)
        on conflict (shop, sku, location) do update
        set on_hand = excluded.on_hand, available = excluded.available, in_sales = excluded.in_sales,
            held = excluded.held, committed = excluded.committed, shortfall = excluded.shortfall;

        v_entries := v_entries || array(
            select movement(p_sku, v_location, null, 'outside', d.account, (d.change - (
                select coalesce(sum(m.quantity), 0) from unnest(v_entries) m
                where m.location = v_location and m.target = d.account))::bigint)
            from (select coalesce(sum(e.available), 0) as available, coalesce(sum(e.in_sales), 0) as in_sales,
                         coalesce(sum(e.held), 0) as held, coalesce(sum(e.committed), 0) as committed,
                         coalesce(sum(e.shortfall), 0) as shortfall
                  from unnest(v_booked) e where e.location = v_location) e,
            lateral (values ('available'::account, v.available - e.available), ('in_sales', v.in_sales - e.in_sales),
                            ('held', v.held - e.held), ('committed', v.committed - e.committed),
                            ('shortfall', e.shortfall - v.shortfall)) d (account, change));

        -- An entry of no units records a repair that only had to correct the counters.
        insert into ledger (shop, sku, at, quantity, source, target, location, kind, actor, reason)
        values (p_shop, p_sku, v_now, 0, 'outside', 'available', v_location, 'repair', v_actor, p_reason);
    end loop;

    insert into ledger (shop, sku, at, quantity, source, target, location, sale, kind, actor, reason)
    select p_shop, p_sku, v_now, abs(m.quantity), case when m.quantity > 0 then m.source else m.target end,
           case when m.quantity > 0 then m.target else m.source end, m.location, m.sale, 'repair', v_actor, p_reason
    from unnest(v_entries) m where m.quantity <> 0;
end
$$;

-- Makes the counters of these buyers, identities and codes anew from their reservations.
create or replace function repair_quotas(p_shop text, p_holders text[]) returns void language plpgsql as $$
declare
    v_keys quotas[] := array(select row(k.*)::quotas from quotas k
                             where k.shop = p_shop and k.holder = any (p_holders));
    v_key record;
    v_rows reservations[];
    u quotas;
    v quotas;
begin
    for v_key in
        select k.scope, k.kind, k.holder from unnest(v_keys) k
        union
        select k.scope, k.kind, k.holder from unnest(array(
            select row(s.*)::holder_sums from holder_sums s where s.shop = p_shop and s.holder = any (p_holders))) k
        order by 1, 2, 3
    loop
        u := (lock_counters(p_shop,
                            array[row(no_quota(p_shop, v_key.scope, v_key.kind, v_key.holder), null)::tally]))[1];
        if u.kind = 'code' then
            select array(select row(r.*)::reservations from reservations r
                         where r.shop = p_shop and r.code = v_key.holder) into v_rows;
        else
            v_rows := reservations_of(u, true);
        end if;
        v := sum_of(u, array(select r from unnest(v_rows) r where is_counted(u.scope, u.kind, u.holder, r)));
        v.version := u.version + 1;
        v.cap := case when u.cap is not null then greatest(u.cap, (sum_of(u, v_rows)).units) end;
        perform save_counters(p_shop, case when u.version > 0 then array[v] end,
                              case when u.version = 0 then array[v] end);
    end loop;
end
$$;

create or replace function earmark.repair(
    dry_run boolean default true, reason text default null, shop text default 'default'
) returns earmark.result
language plpgsql security definer set search_path = earmark_core, pg_temp set enable_seqscan = on as $$
#variable_conflict use_variable
declare
    v_findings jsonb;
    v_skus text[];
    v_buyers text[];
    v_awaited text[];
    v_before jsonb;
    v_reserved reservation_sums[];
    v_sku text;
    v_answer jsonb;
begin
    perform check_access(shop, 'admin');
    perform check_note('reason', reason);
    select coalesce(jsonb_agg(to_jsonb(f)), '[]'),
           coalesce(array_agg(distinct f.subject) filter (where f.kind ~ '^(stock|sale)_vs_'), '{}'),
           array_agg(f.subject) filter (where f.kind in ('buyer_vs_reservations', 'over_limit')),
           array_agg(f.subject) filter (where f.kind = 'queue_vs_reservations')
    into v_findings, v_skus, v_buyers, v_awaited from findings(shop) f;

    -- A dry run does the same work, reports it and undoes it.
    begin
        perform lock_items(shop, v_skus || v_awaited);
        v_before := (select jsonb_object_agg(k.sku, (item_result(shop, k.sku)).locations) from unnest(v_skus) k (sku));
        select array_agg(row(r.*)::reservation_sums) into v_reserved from reservation_sums r
        where r.shop = shop and r.sku = any (v_skus);
        foreach v_sku in array v_skus loop
            perform repair_item(shop, v_sku, array(select r from unnest(v_reserved) r where r.sku = v_sku), reason);
        end loop;
        if v_buyers is not null then
            perform repair_quotas(shop, v_buyers);
        end if;
        perform add_deadlines(shop, set_of(array(
            select find_reservation(shop, f ->> 'subject') from jsonb_array_elements(v_findings) f
            where f ->> 'kind' = 'stranded_hold')));
        perform close_pending_payments(shop, array(
            select f ->> 'subject' from jsonb_array_elements(v_findings) f where f ->> 'kind' = 'stranded_payment'));
        if v_awaited is not null then
            perform rebuild_queues(shop, v_awaited);
        end if;
        perform serve_queues(shop, v_skus || v_awaited);

        v_answer := jsonb_build_object('dry_run', dry_run is not false, 'findings', v_findings, 'changes', (
            select coalesce(jsonb_agg(jsonb_build_object(
                'sku', k.sku, 'before', v_before -> k.sku, 'after', (item_result(shop, k.sku)).locations)), '[]')
            from unnest(v_skus) k (sku)));
        if dry_run is not false then
            raise sqlstate 'EM001';
        end if;
    exception when sqlstate 'EM001' then
        null;
    end;
    return row('ok'::text, null::text, v_answer);
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.repair is
    'Shows how it would mend what the audit finds, and with dry_run => false does so. '
    'It trusts the ledger for on_hand and the reservations for what is promised.';
