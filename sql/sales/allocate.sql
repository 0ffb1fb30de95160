-- A sale with `allocate_at` leaves its units in ordinary stock until then. Each item is then taken under its own lock,
-- by a worker or by the first call that needs it, so no answer depends on a worker.

-- Plans p_line.quantity at the line's location, or in total. The item is locked.
create or replace function plan_units(p_shop text, p_sale text, p_line stock_line) returns void language plpgsql as $$
declare
    v_sku text := p_line.sku;
    v_location text := coalesce(p_line.location, '');
    v_quantity bigint := p_line.quantity;
begin
    delete from allocations a
    where a.shop = p_shop and a.sku = v_sku and a.sale = p_sale and (a.location in ('', v_location) or v_location = '');
    insert into allocations (shop, sku, sale, location, quantity)
    values (p_shop, v_sku, p_sale, v_location, v_quantity);
    perform add_sale_item(p_shop, p_sale, v_sku, array[coalesce(p_line.location, 'main')]);
end
$$;

-- What the sale has yet to take of the line's item, at its location or in total.
create or replace function planned(p_shop text, p_sale text, p_line stock_line) returns bigint language plpgsql as $$
declare
    v_sku text := p_line.sku;
    v_location text := p_line.location;
begin
    return (select coalesce(sum(a.quantity), 0) from allocations a
            where a.shop = p_shop and a.sku = v_sku and a.sale = p_sale
              and a.location = coalesce(v_location, a.location));
end
$$;

-- Removes a sale's plans, and answers them.
create or replace function take_plans(p_shop text, p_sale text) returns allocations[] language plpgsql as $$
declare
    v_skus text[] := skus_of_sale(p_shop, p_sale);
    v_plans allocations[] := array(
        select a.own from unnest(v_skus) k (sku), lateral (
            select row(a.*)::allocations as own from allocations a
            where a.shop = p_shop and a.sku = k.sku and a.sale = p_sale offset 0) a);
begin
    delete from allocations a using unnest(v_plans) n
    where a.shop = p_shop collate "POSIX" and a.ctid = (
        select k.ctid from allocations k
        where k.shop = p_shop and k.sku = n.sku and k.sale = p_sale and k.location = n.location);
    return v_plans;
end
$$;

-- Brings `items.allocate_at` of these items, which are locked, up to date.
create or replace function note_allocations(p_shop text, p_skus text[]) returns void language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
begin
    update items i set allocate_at = n.next, revision = i.revision + 1
    from (select (select k.ctid from items k where k.shop = p_shop and k.sku = s.sku) as tid,
                 (select min((select k.allocate_at from sales k
                              where k.shop = p_shop and k.sale = a.sale and k.ended_at is null
                                and (k.ends_at <= v_now) is not true))
                  from allocations a where a.shop = p_shop and a.sku = s.sku and a.taken is null) as next
          from (select distinct unnest(p_skus) as sku) s offset 0) n
    where i.ctid = n.tid and i.shop = p_shop collate "POSIX" and i.allocate_at is distinct from n.next;
end
$$;

-- Gives sales whose time has come what there is of these items, the earliest sale first. It waits for no lock.
create or replace function allocate_due(p_shop text, p_skus text[], p_due_by timestamptz) returns void
language plpgsql as $$
declare
    v_skus text[] := array(select k.sku from (select distinct unnest(p_skus) as sku) k
                           where (select i.allocate_at from items i
                                  where i.shop = p_shop and i.sku = k.sku) <= p_due_by);
    v_plan record;
    v_taken bigint;
    o offer;
begin
    if cardinality(v_skus) = 0 then
        return;
    end if;
    v_skus := array(select unnest(v_skus) except select unnest(lock_items(p_shop, v_skus, null)));
    perform hand_back_due(p_shop, v_skus, p_due_by);
    for v_plan in
        select a.sku, a.sale, a.location, a.quantity from unnest(v_skus) k (sku),
        lateral (select * from allocations a where a.shop = p_shop and a.sku = k.sku and a.taken is null offset 0) a,
        lateral (select s.allocate_at, s.starts_at, s.created_at from sales s
                 where s.shop = p_shop and s.sale = a.sale and s.allocate_at <= p_due_by and s.ended_at is null
                   and (s.ends_at <= p_due_by) is not true offset 0) s
        order by s.allocate_at, s.starts_at, s.created_at
    loop
        o := after_waiters(p_shop, read_offer(p_shop, null, v_plan.sku));
        v_taken := least(v_plan.quantity, case v_plan.location when '' then free_units(o)
                                               else coalesce((level_at(o, v_plan.location)).free, 0) end);
        if v_taken > 0 then
            perform resize(p_shop, v_plan.sale, 'earmark', (place_line(o, nullif(v_plan.location, ''), v_taken)).lines,
                           1);
        end if;
        update allocations a set taken = v_taken
        where a.shop = p_shop and a.sku = v_plan.sku and a.sale = v_plan.sale and a.location = v_plan.location;
    end loop;
    perform note_allocations(p_shop, v_skus);
end
$$;

-- Allocates a sale that is due, which is locked, as are its items. It says so where the sale has got less.
create or replace function allocate_sale(p_shop text, p_sale text) returns void language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_short jsonb;
begin
    perform reclaim(p_shop, skus_of_sale(p_shop, p_sale), v_now);
    select jsonb_agg(jsonb_build_object('sku', a.sku, 'location', nullif(a.location, ''), 'wanted', a.quantity,
                                        'taken', coalesce(a.taken, 0)) order by a.sku, a.location)
    into v_short from unnest(take_plans(p_shop, p_sale)) a where coalesce(a.taken, 0) < a.quantity;
    update sales s set allocated_at = v_now where s.shop = p_shop and s.sale = p_sale;
    if v_short is not null then
        perform emit_sale(p_shop, p_sale, 'sale.short', jsonb_build_object('short', v_short));
    end if;
end
$$;

create or replace function is_due_to_allocate(p_sale sales, p_now timestamptz) returns boolean language sql stable as $$
    select awaits_allocation(p_sale) and p_sale.allocate_at <= p_now and sale_state(p_sale, p_now) <> 'ended'
       and not is_stopped(p_sale.shop)
$$;

-- The sale with this `allocate_at`. One that has its units, and is given a time that has passed, keeps them.
create or replace function with_allocation(v sales, p_allocate_at timestamptz, p_is_new boolean, p_now timestamptz)
returns sales language plpgsql as $$
begin
    if p_allocate_at is distinct from v.allocate_at and not awaits_allocation(v) then
        v.allocated_at := case when p_allocate_at <= p_now and not p_is_new then p_now end;
        if p_allocate_at > p_now and not is_untouched(v.shop, v.sale) then
            perform refuse('wrong_state', format(
                'the sale %s has taken requests, so its units cannot wait for allocate_at', quoted(v.sale)));
        end if;
    end if;
    v.allocate_at := p_allocate_at;
    return v;
end
$$;

-- Takes away a sale's plans, or else its units, where it is to have the other. Answers them.
create or replace function give_up_units(p_sale sales) returns stock_line[] language plpgsql as $$
declare
    v_shop text := p_sale.shop;
    v_sale text := p_sale.sale;
    v_units stock_line[];
begin
    if awaits_allocation(p_sale) then
        return array(select row(a.sku, nullif(a.location, ''), a.quantity)::stock_line
                     from unnest(take_plans(v_shop, v_sale)) a);
    end if;
    select array(select row(i.sku, i.location, i.available)::stock_line from sale_items i
                 where i.shop = v_shop and i.sale = v_sale and i.available > 0) into v_units;
    perform set_aside(v_shop, v_sale, row(u.sku, u.location, 0)::stock_line, false) from unnest(v_units) u;
    return v_units;
end
$$;
