-- It commits after each step, so it can have neither SECURITY DEFINER nor a search_path.
create or replace procedure earmark.maintain() language plpgsql as $$
declare
    v_may_commit boolean;
    v_job text;
    v_shop text;
    v_progress jsonb;
begin
    -- COMMIT always fails in this block, but Postgres words it differently inside a caller's transaction.
    begin
        perform 'pragma:disable:check';
        commit;
    exception when invalid_transaction_termination then
        v_may_commit := sqlerrm <> 'invalid transaction termination';
    end;
    -- At a stricter level, a step on a hot item would fail round after round.
    if v_may_commit and current_setting('transaction_isolation') <> 'read committed' then
        commit;
        set transaction isolation level read committed;
    end if;

    perform earmark_core.notice_copy();
    foreach v_job in array '{sales,expiry,queues,pacing,rejections,audit,retention,events}'::text[] loop
        foreach v_shop in array earmark_core.due_shops(v_job) loop
            v_progress := case v_job when 'pacing' then '{"slack": 1}' else '{}' end::jsonb;
            while v_progress is not null loop
                v_progress := earmark_core.work(v_shop, v_job, v_progress);
                if v_may_commit then
                    commit and chain;
                end if;
            end loop;
        end loop;
    end loop;
end
$$;
comment on procedure earmark.maintain is
    'One round of the background work: sale windows and draws, expiry, the queues, the hourly audit, '
    'retention and event numbering. For pg_cron, or wherever no worker runs.';

-- The job runs as the caller, so this does too.
create or replace function earmark.schedule_maintenance(schedule text default null)
returns earmark.result language plpgsql as $$
declare
    v_version text := (select e.extversion from pg_catalog.pg_extension e where e.extname = 'pg_cron');
    v_job bigint;
begin
    if v_version is null then
        return row('not_found'::text,
                   'pg_cron is not installed in this database: '
                   'run CREATE EXTENSION pg_cron, or see "Without workers" in the runbook'::text, null::jsonb);
    end if;
    -- Intervals of seconds came with pg_cron 1.5.
    schedule := coalesce(schedule, case when regexp_match(v_version, '^(\d+)\.(\d+)')::integer[] >= '{1,5}'
                                        then '1 seconds' else '* * * * *' end);
    execute format('select cron.schedule(%L, %L, %L)', 'earmark', schedule, 'call earmark.maintain()') into v_job;
    return row('ok'::text, null::text, jsonb_build_object('job', v_job, 'schedule', schedule));
exception when invalid_parameter_value then
    return row('invalid_request'::text, sqlerrm, null::jsonb);
end
$$;
comment on function earmark.schedule_maintenance is
    'Schedules maintain() in pg_cron, as the job earmark: every second, or before pg_cron 1.5 every minute. '
    'Calling it again replaces the job.';
