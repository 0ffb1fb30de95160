-- Background jobs. The API's workers and earmark.maintain() run the same two functions.

create or replace function due_shops(p_job text) returns text[]
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_now timestamptz := clock_timestamp();
    v_shops text[];
begin
    case p_job
    when 'events' then
        v_shops := array(select s.shop from shops s where (select true from outbox o where o.shop = s.shop limit 1));
    when 'expiry' then
        -- The heartbeat says that a worker runs, so a caller who may do no work must not set it.
        if may(null, 'admin')
           or exists (select from grants g where g.role = 'admin' and is_member(caller(), g.grantee)) then
            perform setval('job_heartbeat', extract(epoch from v_now)::bigint);
        end if;
        v_shops := array(select s.shop from shops s
                         where (select true from deadlines d where d.shop = s.shop and d.due_at <= v_now limit 1));
    when 'sales' then
        v_shops := array(select s.shop from sales s where s.ended_at is null and s.ends_at <= v_now
                         union select s.shop from sales s
                         where s.opened_at is null and s.ended_at is null and s.starts_at <= v_now
                         union select s.shop from sales s
                         where s.allocate_at <= v_now and s.allocated_at is null and s.ended_at is null
                         union select s.shop from sales s
                         where s.mode = 'draw' and s.drawn_at is null and s.ended_at is null
                           and s.draws_at <= v_now and not s.paused);
    when 'queues' then
        v_shops := array(select s.shop from shops s
                         where (select true from queues q where q.shop = s.shop and q.due_at <= v_now limit 1));
    when 'pacing' then
        v_shops := array(select distinct s.shop from sales s
                         where s.admit_per_second is not null and s.ended_at is null and not s.paused
                           and (select true from queues q where q.shop = s.shop and q.due_at is not null limit 1));
    when 'rejections' then
        v_shops := array(select distinct q.shop from queues q where q.sweeping);
    when 'audit' then
        v_shops := array(select s.shop from shops s where s.audit_due <= v_now);
    when 'retention' then
        v_shops := array(select k.shop from retention k where k.due_at <= v_now);
    end case;
    return array(select s.shop from unnest(v_shops) s (shop) where may(s.shop, 'admin'));
end
$$;

-- One bounded step of a job in one shop. It starts from '{}' and answers the progress to pass to the
-- next step, or null when done. Steps skip what others have locked, so any number can run at once.
create or replace function work(p_shop text, p_job text, p_progress jsonb) returns jsonb
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    if not may(p_shop, 'admin') then
        perform check_access(p_shop, 'admin');
    end if;
    if p_job in ('expiry', 'sales') and is_stopped(p_shop) then
        return null;
    end if;
    perform commit_durably();
    return case p_job
        when 'events' then sequence_events(p_shop)
        when 'expiry' then expire_due(p_shop, p_progress)
        when 'sales' then advance_sales(p_shop, p_progress)
        when 'queues' then serve_due(p_shop, p_progress)
        when 'pacing' then pace_due(p_shop, p_progress)
        when 'rejections' then sweep_due(p_shop, p_progress)
        when 'audit' then scheduled_audit(p_shop, p_progress)
        when 'retention' then apply_retention(p_shop, p_progress)
    end;
end
$$;
