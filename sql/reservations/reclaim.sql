-- What keeps the answers right while no worker runs: a call that needs units takes them back from
-- overdue holds and ended sales itself. It waits for no lock, and touches no other item's holds,
-- since its caller's transaction may stay open.

-- Expires the items' overdue holds, up to 2000 or so. Answers the items that may have more.
create or replace function reclaim_holds(p_shop text, p_skus text[], p_due_by timestamptz)
returns text[] language plpgsql as $$
declare
    v_rows tid[] := array(
        select d.ctid from deadlines d where d.shop = p_shop and d.due_at <= p_due_by and d.skus && p_skus);
    v_left text[];
    v_skus text[];
    v_tid tid;
    v_ids text[];
    v_done record;
    v_still_held reservations[];
    v_expired integer := 0;
begin
    if cardinality(v_rows) = 0 then
        return '{}'::text[];
    end if;
    v_left := lock_items(p_shop, p_skus, null);
    v_skus := array(select unnest(p_skus) except select unnest(v_left));
    if cardinality(v_skus) = 0 then
        return v_left;
    end if;

    foreach v_tid in array v_rows loop
        if v_expired >= 2000 then
            return p_skus;
        end if;
        select d.ids into v_ids from deadlines d
        where d.ctid = v_tid and d.shop = p_shop collate "POSIX" and d.due_at <= p_due_by;
        if not found then
            -- A worker has had it, and may have filed some of its holds again.
            v_left := p_skus;
            continue;
        end if;
        v_done := expire_ids(p_shop, v_ids, p_due_by, v_skus, null);
        v_expired := v_expired + v_done.expired;
        v_still_held := array(select r from unnest(read_reservations(p_shop, v_ids)) r
                              where r.state = 'held' and r.expires_at <= p_due_by);
        v_left := v_left || array(select unnest(skus_among(v_still_held, '{held}')) intersect select unnest(v_skus));
        if cardinality(v_still_held) = 0 then
            perform from deadlines d where d.ctid = v_tid and d.shop = p_shop collate "POSIX" for update skip locked;
            if found then
                delete from deadlines d where d.ctid = v_tid and d.shop = p_shop collate "POSIX";
            end if;
        end if;
    end loop;
    return v_left;
end
$$;

-- Waiters get their turn at what is free.
-- Answers the items of which there may be more to take back, behind someone's lock.
create or replace function reclaim(p_shop text, p_skus text[], p_due_by timestamptz)
returns text[] language plpgsql as $$
declare
    v_due_by timestamptz := case when is_stopped(p_shop) then '-infinity' else p_due_by end;
    v_left text[] := reclaim_holds(p_shop, p_skus, v_due_by);
    v_sale text;
    v_skus text[];
    v_stuck text[];
begin
    for v_sale in select s.sale from sales s where s.shop = p_shop and s.ended_at is null and s.ends_at <= v_due_by loop
        v_skus := array(select unnest(live_skus_of_sale(p_shop, v_sale)) intersect select unnest(p_skus));
        v_stuck := lock_items(p_shop, v_skus, null);
        v_left := v_left || v_stuck;
        -- Its end may have been moved just before the items were locked.
        if (select s.ends_at <= p_due_by from sales s where s.shop = p_shop and s.sale = v_sale) then
            perform hand_back(p_shop, v_sale, array(select unnest(v_skus) except select unnest(v_stuck)), 'earmark');
        end if;
    end loop;
    perform serve_awaited(p_shop, p_skus);
    return v_left;
end
$$;

-- Ends the reservations that still count against these holders but are over: overdue holds,
-- and waiters that were cut from their queue.
create or replace function clear_stale_reservations(p_shop text, p_holders quotas[], p_due_by timestamptz) returns void
language plpgsql as $$
declare
    v_rows reservations[] := array(select unnest(reservations_of(u, false)) from unnest(p_holders) u);
begin
    perform expire_ids(p_shop, array(select r.id from unnest(in_state(v_rows, 'held')) r), p_due_by, null, null)
    where not is_stopped(p_shop);
    perform reject(p_shop, array_agg(distinct r.id), r.reason)
    from unnest(in_state(with_queue_status(v_rows), 'rejected')) r group by r.reason;
end
$$;
