-- Reading and locking what items have to give.

-- Those of the items of which overdue holds or ended sales may have more to give back.
create or replace function overdue_skus(p_shop text, p_skus text[], p_due_by timestamptz) returns text[]
language plpgsql as $$
declare
    v_skus text[] := p_skus;
begin
    -- One is enough, however long the backlog: reclaim() sorts out which.
    if exists (select from deadlines d where d.shop = p_shop and d.due_at <= p_due_by and d.skus && v_skus)
       or exists (select from sales e where e.shop = p_shop and e.ended_at is null and e.ends_at <= p_due_by
                  and (select true from sale_items i
                       where i.shop = p_shop and i.sale = e.sale and i.live is not false
                         and array_position(v_skus, i.sku) > 0 limit 1)) then
        return case when not is_stopped(p_shop) then v_skus end;
    end if;
    return null;
end
$$;

create or replace function by_priority(p_shop text, p_offers offer[]) returns offer[] language plpgsql as $$
declare
    v_priorities jsonb := (select jsonb_object_agg(l.location, l.priority) from locations l where l.shop = p_shop);
begin
    for k in 1 .. cardinality(p_offers) loop
        if cardinality((p_offers[k]).levels) > 1 then
            p_offers[k].levels := array(select l from unnest((p_offers[k]).levels) l
                                        order by (v_priorities -> l.location)::integer, l.location);
        end if;
    end loop;
    return p_offers;
end
$$;

create or replace function with_item_terms(p_shop text, p_offers offer[]) returns offer[] language plpgsql as $$
declare
    v_terms sale_terms[] := array(
        select (select row(t.*)::sale_terms from sale_terms t
                where t.shop = p_shop and t.sale = o.sale and t.sku = o.sku)
        from unnest(p_offers) o);
begin
    for k in 1 .. cardinality(p_offers) loop
        p_offers[k].item := v_terms[k];
        if (v_terms[k]).withdrawn then
            -- Its held units will not come back.
            p_offers[k].levels := array(select row(l.location, 0, 0, 0)::stock_level
                                        from unnest((p_offers[k]).levels) l);
        end if;
    end loop;
    return p_offers;
end
$$;

-- The offer of p_skus[k] in p_sales[k], or in ordinary stock where that is null. p_overdue was read first: a hold
-- that a worker has expired since then shows in the levels.
create or replace function read_offers(p_shop text, p_sales text[], p_skus text[], p_overdue text[] default null)
returns offer[] language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_offers offer[];
    v_most_levels integer;
    v_has_item_terms boolean;
    v_is_owed boolean;
begin
    select array_agg(row(
               k.sale, k.sku, k.terms, i.stopped, i.revision, null, i.components, null, k.levels,
               (select row(q.head, q.tail, q.waiting, q.due_at <= v_now)::queue_size from queues q
                where q.shop = p_shop and q.sku = k.sku and q.sale = coalesce(k.sale, '')),
               k.sku = any (p_overdue), i.is_owed, false, null)::offer),
           max(cardinality(k.levels)), bool_or((k.terms).has_item_terms), bool_or(i.is_owed)
    into v_offers, v_most_levels, v_has_item_terms, v_is_owed
    from (select k.sale, k.sku,
                 case when k.sale is not null
                      then (select row(s.*)::sales from sales s where s.shop = p_shop and s.sale = k.sale) end as terms,
                 case when k.sale is null
                 then array(select row(s.location, s.available, s.held, s.in_sales)::stock_level from stock s
                            where s.shop = p_shop and s.sku = k.sku)
                 else array(select row(s.location, s.available, s.held, 0)::stock_level
                            from sale_items s where s.shop = p_shop and s.sale = k.sale and s.sku = k.sku) end as levels
          from (select unnest(p_sales) as sale, unnest(p_skus) as sku) k offset 0) k
    left join lateral (select i.stopped, i.revision, i.components, i.allocate_at <= v_now as is_owed from items i
                       where i.shop = p_shop and i.sku = k.sku offset 0) i on true;
    if (v_most_levels > 1 or v_has_item_terms or v_is_owed) is not true then
        return v_offers;
    end if;
    if v_is_owed and is_stopped(p_shop) then
        for k in 1 .. cardinality(v_offers) loop
            v_offers[k].is_owed := false;
        end loop;
    end if;
    if v_has_item_terms then
        v_offers := with_item_terms(p_shop, v_offers);
    end if;
    return case when v_most_levels > 1 then by_priority(p_shop, v_offers) else v_offers end;
end
$$;

create or replace function read_offer(p_shop text, p_sale text, p_sku text) returns offer language plpgsql as $$
begin
    return (read_offers(p_shop, array[p_sale], array[p_sku]))[1];
end
$$;

create or replace function free_units(o offer) returns bigint language plpgsql immutable as $$
declare
    v_free bigint := 0;
begin
    for n in 1 .. cardinality(o.levels) loop
        v_free := v_free + (o.levels[n]).free;
    end loop;
    return v_free;
end
$$;

-- Whether any unit is free or may yet come free, or the sale waits for refunds.
create or replace function is_worth_waiting_for(o offer) returns boolean language plpgsql immutable as $$
begin
    for n in 1 .. cardinality(o.levels) loop
        if (o.levels[n]).free + (o.levels[n]).held + (o.levels[n]).in_sales > 0
           or ((o.terms).wait_for_refunds and (o.item).withdrawn is not true) then
            return true;
        end if;
    end loop;
    return false;
end
$$;

-- Whether a newcomer would pass waiters who have yet to be given their units.
create or replace function is_awaited(o offer) returns boolean language sql immutable
return (o.queue).is_due is true and not queues_everyone((o.terms).mode);

-- Locks the items for new reservations, and reads their offers. Only an item with something to give is locked, so
-- losers neither write nor wait. See lock_items() for `stuck`.
create or replace function lock_offers(
    p_shop text, p_sales text[], p_skus text[], p_may_wait boolean, p_overdue text[],
    inout stuck text[], out offers offer[], out has_locks boolean
) language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_wanted text[] := '{}'::text[];
    v_is_wanted boolean[];
    o offer;
begin
    offers := read_offers(p_shop, p_sales, p_skus, p_overdue);
    for k in 1 .. cardinality(offers) loop
        o := offers[k];
        v_is_wanted[k] := (o.terms).paused is not true and (opens_at(o.terms) > v_now) is not true
            and case when p_may_wait or queues_everyone((o.terms).mode) then is_worth_waiting_for(o)
                     else free_units(o) > 0 end;
        if v_is_wanted[k] then
            v_wanted := array_append(v_wanted, o.sku);
        end if;
    end loop;
    stuck := lock_items(p_shop, v_wanted, stuck);
    has_locks := not v_wanted <@ stuck;
    if cardinality(v_wanted) = 0 then
        return;
    end if;

    offers := read_offers(p_shop, p_sales, p_skus, p_overdue);
    if exists (select from unnest(offers) k where is_awaited(k)) then
        perform serve_awaited(p_shop, v_wanted);
        offers := read_offers(p_shop, p_sales, p_skus, p_overdue);
    end if;
    -- While its queue is behind, an item counts as not locked: a newcomer tries again, and passes nobody.
    for k in 1 .. cardinality(offers) loop
        offers[k].is_locked := v_is_wanted[k] and p_skus[k] <> all (stuck) and not is_awaited(offers[k]);
    end loop;
end
$$;

-- The offers of items that are locked.
create or replace function locked_offers(p_shop text, p_way text, p_sales text[], p_skus text[], p_overdue text[])
returns offer[] language plpgsql as $$
declare
    v_offers offer[] := read_offers(p_shop, p_sales, p_skus, p_overdue);
    v_ordinary offer;
    o offer;
begin
    for k in 1 .. cardinality(v_offers) loop
        o := v_offers[k];
        if applies('handed back', p_way) and sale_state(o.terms, clock_timestamp()) = 'ended'
           and not awaits_resume(o.terms) and cardinality(o.levels) > 0 then
            -- The sale's units are ordinary stock by now, and it may take back no more than it gave.
            o.allowance := case when (o.item).withdrawn then 0 else handed_back(p_shop, o.sale, o.sku) end;
            v_ordinary := read_offer(p_shop, null, o.sku);
            o.levels := (case when applies('waiters first', p_way) then after_waiters(p_shop, v_ordinary)
                              else v_ordinary end).levels;
        elsif applies('waiters first', p_way) then
            o := after_waiters(p_shop, o);
        end if;
        o.is_locked := true;
        v_offers[k] := o;
    end loop;
    return v_offers;
end
$$;
