-- A row that one savepoint has locked and another has changed bears the id of a group of
-- transactions, and nothing in SQL tells that from a transaction's id.
create or replace function may_be_multixact(p_xmax xid) returns boolean language sql stable
return mxid_age(p_xmax) between 1 and 100000;

-- The full id that is nearest to the snapshot's, and ends in these 32 bits. Unlike an age, it can be compared with one
-- that another transaction has read, and on Citus each read of a node may be one.
create or replace function full_xid(p_xid xid) returns bigint language plpgsql stable as $$
declare
    v_next bigint := pg_snapshot_xmax(pg_current_snapshot())::text::bigint;
begin
    return v_next + (p_xid::text::bigint - v_next % 4294967296 + 6442450944) % 4294967296 - 2147483648;
end
$$;

-- The open transaction, if any, that a row's xmax stands for.
create or replace function running_locker(p_xmax xid)
returns bigint language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_ids xid[] := array[p_xmax];
    v_id xid;
begin
    if may_be_multixact(p_xmax) then
        begin
            v_ids := v_ids || array(select m.xid from pg_get_multixact_members(p_xmax) m);
        exception when internal_error or invalid_parameter_value then
            null; -- There is no such group.
        end;
    end if;
    foreach v_id in array v_ids loop
        begin
            if pg_xact_status(full_xid(v_id)::text::xid8) = 'in progress' then
                return full_xid(v_id);
            end if;
        exception when invalid_parameter_value then
            null; -- There is no such transaction.
        end;
    end loop;
    return null;
end
$$;

-- The sessions that have touched `items`, side by side with their transactions' ids. On a Citus node the table is a
-- shard, and a session's name ends in the pid of the client that it works for.
create or replace function item_lockers(out pids integer[], out xids bigint[])
language plpgsql set search_path = earmark_core, pg_temp as $$
begin
    select array_agg(coalesce((select right(a.application_name, 10)::integer from pg_stat_activity a
                               where a.pid = l.pid and a.application_name ~ '^citus_internal gpid=[0-9]+00[0-9]{8}$'),
                              l.pid)),
           array_agg(full_xid(l.transactionid)) into pids, xids
    from pg_locks l
    where l.locktype = 'transactionid' and l.granted and l.pid in (
        select r.pid from pg_locks r
        where r.database = (select d.oid from pg_database d where d.datname = current_database())
          and r.relation::regclass::text ~ '^items(_[0-9]+)?$');
end
$$;

-- Items that an open transaction has locked. A lock taken inside a savepoint bears an id that
-- Postgres does not trace to its session, so `pids` then lists every session that could be it,
-- the likeliest first. On Citus, selecting from the shop's row asks the shop's node.
create or replace function item_locks(p_shop text) returns table (sku text, pids integer[])
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_pids integer[];
    v_xids bigint[];
    v_oldest xid;
    v_item record;
    v_xid bigint;
begin
    if not may(p_shop, 'read') then
        return;
    end if;
    select (l.lockers).pids, (l.lockers).xids into v_pids, v_xids
    from (select item_lockers() as lockers from shops s where s.shop = p_shop offset 0) l;
    if v_pids is null then
        return;
    end if;

    v_oldest := (select min(x) % 4294967296 from unnest(v_xids) x)::text::xid;
    for v_item in
        select i.sku, i.xmax from items i
        where i.shop = p_shop and (age(i.xmax) <= age(v_oldest) or may_be_multixact(i.xmax))
        order by i.sku
    loop
        select running_locker(v_item.xmax) into v_xid from shops s where s.shop = p_shop;
        continue when v_xid is null;
        sku := v_item.sku;
        pids := array(select h.pid from unnest(v_pids, v_xids) h (pid, xid)
                      where h.xid = v_xid or (h.xid < v_xid and v_xid <> all (v_xids))
                      group by h.pid order by max(h.xid) desc);
        continue when cardinality(pids) = 0;
        return next;
    end loop;
end
$$;
