-- Of one shop, or with null of all.
create or replace function health_rows(p_shop text) returns table (
    shop text, overdue_holds bigint, expiry_lag interval, unsequenced_events bigint, event_lag interval,
    locked_items text, short_items bigint, unmatched_payments bigint, audited_at timestamptz, audit_findings integer,
    waiting bigint, line_lag interval, restored_at timestamptz, restore_cause text
) language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
    v_due_by timestamptz;
begin
    for shop, audited_at, audit_findings in
        select s.shop, s.audited_at, s.findings from shops s where s.shop = coalesce(p_shop, s.shop) order by s.shop
    loop
        continue when not may(shop, 'read');
        v_due_by := case when is_stopped(shop) then '-infinity' else v_now end;
        select count(h.expires_at), coalesce(v_now - min(h.expires_at), '0') into overdue_holds, expiry_lag
        from (select (select r.expires_at from reservations r
                      where r.shop = shop and r.id = k.id and r.state = 'held' and r.expires_at <= v_now)
              from (select distinct unnest(d.ids) as id from deadlines d where d.shop = shop and d.due_at <= v_due_by) k
              offset 0) h (expires_at);
        select coalesce(sum(o.size), 0), greatest(v_now - min(o.at), '0') into unsequenced_events, event_lag
        from outbox o where o.shop = shop;
        select string_agg(format('%s by pid %s', l.sku, array_to_string(l.pids, ' or ')), ', ') into locked_items
        from (select * from item_locks(shop) limit 20) l;
        select count(distinct s.sku) into short_items from stock s where s.shop = shop and s.shortfall > 0;
        select count(*) into unmatched_payments from payments u
        where u.shop = shop and u.refusal <> 'not_found' and u.settled_at is null;
        select coalesce(sum(q.waiting), 0), v_now - least(min(q.due_at), v_now) into waiting, line_lag from queues q
        where q.shop = shop and q.due_at is not null;
        select r.at, r.cause into restored_at, restore_cause from open_restores r where r.shop = shop;
        return next;
    end loop;
end
$$;

create or replace function earmark.get_health(shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_row jsonb;
begin
    perform check_access(shop, 'read');
    select to_jsonb(h) - 'shop' into v_row from health_rows(shop) h;
    return row('ok'::text, null::text, (
        select jsonb_object_agg(case when f.key ~ '_lag$' then f.key || '_seconds' else f.key end,
                                case when f.key ~ '_lag$'
                                     then to_jsonb(extract(epoch from (f.value #>> '{}')::interval)) else f.value end)
        from jsonb_each(v_row) f));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.get_health is 'One shop''s row of earmark.health, with its lags in seconds.';
