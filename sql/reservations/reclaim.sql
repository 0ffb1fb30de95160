-- What keeps the answers right while no worker runs: a call that needs units takes them back from
-- overdue holds and ended sales itself, and lets sales take theirs.
-- It waits for no lock, and touches no other item's holds, since its caller's transaction may stay open.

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
    p_due_by := still_due_by(p_due_by);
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
            -- It is due no longer, or a worker has had it and may have filed some of its holds again.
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

-- Answers the items that it could not lock.
create or replace function hand_back_due(p_shop text, p_skus text[], p_due_by timestamptz) returns text[]
language plpgsql as $$
declare
    v_left text[] := '{}'::text[];
    v_sale text;
    v_skus text[];
    v_stuck text[];
begin
    for v_sale in select s.sale from sales s where s.shop = p_shop and s.ended_at is null and s.ends_at <= p_due_by loop
        v_skus := array(select unnest(live_skus_of_sale(p_shop, v_sale)) intersect select unnest(p_skus));
        v_stuck := lock_items(p_shop, v_skus, null);
        v_left := v_left || v_stuck;
        -- Its end may have been moved just before the items were locked.
        if (select s.ends_at <= p_due_by from sales s where s.shop = p_shop and s.sale = v_sale) then
            perform hand_back(p_shop, v_sale, array(select unnest(v_skus) except select unnest(v_stuck)), 'earmark');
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
begin
    v_due_by := still_due_by(v_due_by);
    v_left := v_left || hand_back_due(p_shop, p_skus, v_due_by);
    perform allocate_due(p_shop, p_skus, v_due_by), serve_awaited(p_shop, p_skus);
    return v_left;
end
$$;

-- The overdue holds that have a use of these codes. No index has a code's reservations, but few holds are overdue.
create or replace function overdue_uses(p_shop text, p_counters quotas[], p_due_by timestamptz) returns reservations[]
language plpgsql as $$
declare
    v_codes text[] := array(select u.holder from unnest(p_counters) u where u.kind = 'code');
    v_ids text[];
begin
    if cardinality(v_codes) > 0 then
        v_ids := array(select unnest(d.ids) from deadlines d where d.shop = p_shop and d.due_at <= p_due_by);
    end if;
    return array_remove(array(
        select (select row(r.*)::reservations from reservations r
                where r.shop = p_shop and r.id = k.id and r.state = 'held' and r.expires_at <= p_due_by
                  and r.code = any (v_codes))
        from (select unnest(v_ids) as id) k), null);
end
$$;

-- The queues of these codes' sales whose rejections are not all stored yet.
create or replace function unswept_queues(p_shop text, p_counters quotas[]) returns queues[] language plpgsql as $$
declare
    v_sales text[] := array(select distinct u.scope from unnest(p_counters) u where u.kind = 'code');
    v_queues queues[] := array(select row(q.*)::queues from queues q
                               where q.shop = p_shop and q.sweeping and array_position(v_sales, q.sale) > 0);
begin
    return array(select q from unnest(v_queues) q where is_unswept(q));
end
$$;

-- Those of the codes of which a reservation that is over may still have a use.
create or replace function codes_of_stale_reservations(p_shop text, p_counters quotas[], p_now timestamptz)
returns text[] language plpgsql as $$
begin
    return array(select r.code from unnest(overdue_uses(p_shop, p_counters, p_now)) r where not is_stopped(p_shop)
                 union
                 select u.holder from unnest(unswept_queues(p_shop, p_counters)) q, unnest(p_counters) u
                 where u.kind = 'code' and u.scope = q.sale);
end
$$;

-- Ends the reservations that still count in these counters but are over: overdue holds,
-- and waiters that were cut from their queue.
create or replace function clear_stale_reservations(p_shop text, p_counters quotas[], p_due_by timestamptz) returns void
language plpgsql as $$
declare
    v_rows reservations[] := array(select unnest(reservations_of(u, false)) from unnest(p_counters) u
                                   where u.kind <> 'code') || overdue_uses(p_shop, p_counters, p_due_by);
begin
    p_due_by := still_due_by(p_due_by);
    perform expire_ids(p_shop, array(select r.id from unnest(in_state(v_rows, 'held')) r), p_due_by, null, null)
    where not is_stopped(p_shop);
    perform reject(p_shop, array_agg(distinct r.id), r.reason)
    from unnest(in_state(with_queue_status(v_rows), 'rejected')) r group by r.reason;
    perform sweep(q, 0) from unnest(unswept_queues(p_shop, p_counters)) q;
end
$$;
