-- The API's batches wait for a lock only this long. With null, the session's own setting stands.
create or replace function bound_waits(p_wait_ms integer) returns text language sql
return case when p_wait_ms is not null then set_config('lock_timeout', p_wait_ms::text, true) end;

-- The same, and has the events of the batch's requests carry their traceparents: see emit().
create or replace function begin_batch(p_wait_ms integer, p_traces jsonb) returns text language sql
return concat(bound_waits(p_wait_ms), commit_durably(),
              case when p_traces is not null then set_config('earmark.traces', p_traces::text, true) end);

-- Locks items in bytewise order. Those in p_stuck were found locked for long, and are only tried;
-- a null p_stuck tries every item and waits for none. Answers the new list of stuck items: an item
-- of p_skus is locked unless it is in the answer.
create or replace function lock_items(p_shop text, p_skus text[], p_stuck text[] default '{}')
returns text[] language plpgsql as $$
declare
    v_tried text[] := p_skus;
begin
    if cardinality(p_skus) = 0 then
        return coalesce(p_stuck, '{}');
    elsif p_stuck is not null then
        if cardinality(p_skus) = 1 and p_skus[1] <> all (p_stuck) then
            perform from items i where i.shop = p_shop and i.sku = p_skus[1] for no key update;
            return p_stuck;
        elsif cardinality(p_skus) > 1 then
            perform count((select 1 from items i where i.shop = p_shop and i.sku = k.sku for no key update))
            from (select sku from unnest(p_skus) sku where sku <> all (p_stuck) order by sku collate "C") k;
        end if;
        if not p_skus && p_stuck then
            return p_stuck;
        end if;
        v_tried := array(select unnest(p_skus) intersect select unnest(p_stuck));
    end if;

    return array(select unnest(p_stuck) except select unnest(v_tried)) || array(
        select k.sku from unnest(v_tried) k (sku)
        where (select 1 from items i where i.shop = p_shop and i.sku = k.sku for no key update skip locked) is null
          -- One that was deleted is nobody's.
          and (select true from items i where i.shop = p_shop and i.sku = k.sku));
end
$$;

-- The other transactions that may have an item. A young one is a statement that began within the last second. An
-- older one is slow, unless it is waiting for a row: then whoever has that row is to blame.
create or replace function open_transactions(out xid xid, out is_young boolean, out is_slow boolean)
returns setof record language plpgsql as $$
begin
    return query
    select a.backend_xid, y.is_young, (y.is_young or a.wait_event in ('transactionid', 'tuple')) is not true
    from pg_stat_get_activity(null) a,
         -- A call that runs on a Citus coordinator is idle here between its statements.
         lateral (select (a.state = 'active' or starts_with(a.application_name, 'citus_internal'))
                         and a.xact_start > clock_timestamp() - interval '1 second') y (is_young)
    where a.backend_xid is not null and a.pid <> pg_backend_pid()
      and a.datid = (select d.oid from pg_database d where d.datname = current_database());
end
$$;

-- Whether a wait that ran out may have met a stuck item. On Citus it runs on the shop's node.
create or replace function may_be_stuck(p_shop text) returns boolean
language plpgsql set search_path = earmark_core, pg_temp as $$
begin
    perform check_shop(p_shop);
    return exists (select from open_transactions() t where t.is_slow);
end
$$;

-- Leaves out the items that are only hot: a statement that has just begun may have them, or may have had them.
-- Were those only tried, a stream of other writers would never leave a gap.
create or replace function still_stuck(p_shop text, p_stuck text[]) returns text[] language plpgsql as $$
declare
    v_lockers xid[] := array(select (select i.xmax from items i where i.shop = p_shop and i.sku = k.sku)
                             from (select unnest(p_stuck) as sku) k);
    v_young_since integer;
    v_any_slow boolean;
begin
    select max(age(t.xid)) filter (where t.is_young), bool_or(t.is_slow) into v_young_since, v_any_slow
    from open_transactions() t;
    -- A lock that was taken in a savepoint names no session, but has a later xid than its transaction.
    return array(select k.sku from unnest(p_stuck, v_lockers) k (sku, locker)
                 where v_any_slow and (age(k.locker) <= v_young_since) is not true);
end
$$;

-- For workers: waits a moment, so that a hot item gets its turn, then takes what can be had.
create or replace function lock_items_briefly(p_shop text, p_skus text[], p_stuck text[])
returns text[] language plpgsql set lock_timeout = '50ms' as $$
begin
    if current_setting('citus.version', true) is null then
        return lock_items(p_shop, p_skus, p_stuck);
    end if;
    perform set_for_transaction('lock_timeout', '50');
    p_stuck := lock_items(p_shop, p_skus, p_stuck);
    perform set_for_transaction('lock_timeout', '0');
    return p_stuck;
exception when lock_not_available then
    return array(select unnest(p_stuck) except select unnest(p_skus)) || lock_items(p_shop, p_skus, null);
end
$$;

-- Says that the terms on which these items, which are locked, are sold have changed. A batch that read them before
-- then runs again, and a caller whose snapshot is older gets a serialization error.
create or replace function revise_items(p_shop text, p_skus text[]) returns void language plpgsql as $$
begin
    update items i set revision = i.revision + 1 from (select distinct unnest(p_skus) as sku) s
    where i.ctid = (select k.ctid from items k where k.shop = p_shop and k.sku = s.sku)
      and i.shop = p_shop collate "POSIX";
end
$$;
