-- A row that one savepoint has locked and another has changed bears the id of a group of
-- transactions, and nothing in SQL tells that from a transaction's id.
create or replace function may_be_multixact(p_xmax xid) returns boolean language sql stable
return mxid_age(p_xmax) between 1 and 100000;

-- The open transaction, if any, that a row's xmax stands for.
create or replace function running_locker(p_xmax xid)
returns xid language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_next bigint := pg_snapshot_xmax(pg_current_snapshot())::text::bigint;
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
            -- The full id is the one nearest to the snapshot's that ends in these 32 bits.
            if pg_xact_status((v_next + (v_id::text::bigint - v_next % 4294967296 + 6442450944) % 4294967296
                               - 2147483648)::text::xid8) = 'in progress' then
                return v_id;
            end if;
        exception when invalid_parameter_value then
            null; -- There is no such transaction.
        end;
    end loop;
    return null;
end
$$;

-- The sessions that have touched `items`, side by side with the ages of their transactions' ids. On a
-- Citus node the table is a shard, and a session's name ends in the pid of the client that it works for.
create or replace function item_lockers(out pids integer[], out ages integer[])
language plpgsql set search_path = earmark_core, pg_temp as $$
begin
    select array_agg(coalesce((select right(a.application_name, 10)::integer from pg_stat_activity a
                               where a.pid = l.pid and a.application_name ~ '^citus_internal gpid=[0-9]+00[0-9]{8}$'),
                              l.pid)),
           array_agg(age(l.transactionid)) into pids, ages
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
    v_ages integer[];
    v_item record;
    v_age integer;
begin
    if not may(p_shop, 'read') then
        return;
    end if;
    select (l.lockers).pids, (l.lockers).ages into v_pids, v_ages
    from (select item_lockers() as lockers from shops s where s.shop = p_shop offset 0) l;
    if v_pids is null then
        return;
    end if;

    for v_item in
        select i.sku, i.xmax from items i
        where i.shop = p_shop and (age(i.xmax) <= (select max(a) from unnest(v_ages) a) or may_be_multixact(i.xmax))
        order by i.sku
    loop
        select age(running_locker(v_item.xmax)) into v_age from shops s where s.shop = p_shop;
        continue when v_age is null;
        sku := v_item.sku;
        pids := array(select h.pid from unnest(v_pids, v_ages) h (pid, age)
                      where h.age = v_age or (h.age > v_age and v_age <> all (v_ages))
                      group by h.pid order by min(h.age));
        continue when cardinality(pids) = 0;
        return next;
    end loop;
end
$$;
