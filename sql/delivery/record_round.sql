create or replace function give_up_on(p_shop text, p_id text, p_positions bigint[])
returns integer language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
begin
    if cardinality(p_positions) > 0 then
        delete from dead_letters d where d.shop = p_shop and d.endpoint = p_id and d.position = any (p_positions);
        insert into dead_letters (shop, endpoint, position, subject, event, attempts, last_error, died_at)
        select r.shop, r.endpoint, r.position, r.subject, r.event, r.attempts, r.last_error, v_now
        from retries r where r.shop = p_shop and r.endpoint = p_id and r.position = any (p_positions);
        delete from retries r where r.shop = p_shop and r.endpoint = p_id and r.position = any (p_positions);
    end if;
    return cardinality(p_positions);
end
$$;

-- Schedules the failed events' next tries. Answers how many were given up on. A broker never gives up.
create or replace function schedule_retries(p_endpoint endpoints, p_failed jsonb) returns integer language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_longest interval := case p_endpoint.kind when 'webhook' then interval '6 hours' else interval '1 minute' end;
    v_failure record;
    v_since timestamptz;
    v_due timestamptz;
    v_spent bigint[] := '{}'::bigint[];
begin
    for v_failure in select * from jsonb_to_recordset(p_failed) f ("position" bigint, error text) loop
        select coalesce(r.first_failed_at, v_now) into v_since
        from retries r
        where r.shop = p_endpoint.shop and r.endpoint = p_endpoint.id and r.position = v_failure.position;
        v_due := v_now + backoff(v_now - v_since, v_longest);
        update retries r set attempts = r.attempts + 1, first_failed_at = v_since, due_at = v_due,
                             last_error = v_failure.error
        where r.shop = p_endpoint.shop and r.endpoint = p_endpoint.id and r.position = v_failure.position;
        if p_endpoint.kind = 'webhook' and v_now - v_since >= retry_span() then
            v_spent := v_spent || v_failure.position;
        end if;
    end loop;
    return give_up_on(p_endpoint.shop, p_endpoint.id, v_spent);
end
$$;

-- A broker has refused an event for one queue, and may have kept it for the others. Each try repeats it there, so the
-- whole endpoint pauses twice as long each time, and after some three days of that is disabled.
create or replace function after_overflow(p_endpoint endpoints) returns endpoints language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
begin
    p_endpoint.paused_until := v_now + least(2 ^ p_endpoint.overflows, 6 * 3600) * interval '1 second';
    p_endpoint.overflows := p_endpoint.overflows + 1;
    p_endpoint.failures := greatest(p_endpoint.failures, failures_to_open());
    p_endpoint.first_failed_at := coalesce(p_endpoint.first_failed_at, v_now);
    if p_endpoint.overflows > 26 then
        p_endpoint.disabled_reason := coalesce(p_endpoint.disabled_reason, 'kept_failing');
    end if;
    return p_endpoint;
end
$$;

-- The endpoint as a round leaves its breaker.
create or replace function judge_round(p_endpoint endpoints, p_round jsonb) returns endpoints language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_new endpoints := p_endpoint;
    v_ahead bigint := (p_round ->> 'sent_ahead')::bigint;
    v_through bigint := (p_round ->> 'through')::bigint;
begin
    v_new.sent_ahead := array(select a from unnest(array_append(v_new.sent_ahead, v_ahead)) a where a > v_through);
    v_new.last_error := coalesce(p_round ->> 'last_error', v_new.last_error);
    if (p_round -> 'any_delivered')::boolean then
        -- A receiver that takes a later event is up, so some of those before it may fail without opening the breaker.
        v_new.failures := -least(coalesce(v_ahead - v_through - 1, 0), 1000);
        v_new.first_failed_at := null;
        v_new.last_delivered_at := v_now;
    elsif p_round ->> 'last_error' is not null then
        -- A rejection shows that the endpoint is up.
        v_new.failures := (p_round -> 'strikes')::integer + case when (p_round -> 'any_rejected')::boolean then 0
                                                                 else v_new.failures end;
        v_new.first_failed_at := coalesce(v_new.first_failed_at, v_now);
        if v_new.kind = 'webhook' and v_now - v_new.first_failed_at >= retry_span() then
            v_new.disabled_reason := coalesce(v_new.disabled_reason, 'kept_failing');
        end if;
    end if;
    if (p_round -> 'gone')::boolean then
        v_new.disabled_reason := coalesce(v_new.disabled_reason, 'gone');
    end if;
    v_new.paused_until := greatest(
        v_now + (p_round ->> 'pause_seconds')::integer * interval '1 second',
        case when breaker_is_open(v_new.failures) and p_round ->> 'last_error' is not null
             then v_now + backoff(v_now - v_new.first_failed_at, interval '2 seconds') end);
    if (p_round -> 'overflow')::boolean then
        return after_overflow(v_new);
    -- A probe may have gone to other queues alone.
    elsif (p_round -> 'any_delivered')::boolean and not breaker_is_open(p_endpoint.failures) then
        v_new.overflows := 0;
    end if;
    return v_new;
end
$$;

-- Records a round in one commit, and keeps the lease where more is due. Null, and nothing written,
-- where the token is no longer the latest: a worker that stalled cannot undo its successor's work.
create or replace function record_round(
    p_shop text, p_id text, p_token bigint, p_lease_ms integer, p_round jsonb, p_attempts json
) returns json language plpgsql set search_path = earmark_core, pg_temp set lock_timeout = '1s' as $$
declare
    v_size integer := json_array_length(p_attempts);
    v_settled bigint[] := array(select p::bigint from jsonb_array_elements(p_round -> 'settled') p);
    v_through bigint := (p_round -> 'through')::bigint;
    v_any_failed boolean := p_round ->> 'last_error' is not null;
    v_now timestamptz;
    v_old endpoints;
    v_new endpoints;
    v_died integer;
    v_hopeless bigint[];
    v_more boolean;
begin
    select * into v_old from endpoints e where e.shop = p_shop and e.id = p_id and e.lease_token = p_token for update;
    if not found then
        return null;
    end if;
    v_now := clock_timestamp();

    update cursors c set position = v_through, moved_at = v_now
    where c.shop = p_shop and c.kind = v_old.kind and c.name = p_id;
    if cardinality(v_settled) > 0 then
        delete from retries r where r.shop = p_shop and r.endpoint = p_id and r.position = any (v_settled);
    end if;
    if p_round -> 'parked' <> '[]' then
        insert into retries (shop, endpoint, position, subject, event)
        select p_shop, p_id, p.position, p.subject, p.body
        from jsonb_to_recordset(p_round -> 'parked') p ("position" bigint, subject text, body text)
        on conflict do nothing;
    end if;
    v_died := schedule_retries(v_old, p_round -> 'failed');
    if v_size > 0 then
        insert into attempts (shop, endpoint, last_attempt, size, any_failed, recorded_at, entries)
        values (p_shop, p_id, v_old.last_attempt + v_size, v_size, v_any_failed, v_now, p_attempts);
    end if;

    v_new := judge_round(v_old, p_round);
    if breaker_is_open(v_old.failures) and not breaker_is_open(v_new.failures) then
        perform wake_endpoint(p_shop, p_id);
    end if;
    -- Full retries stop the feed for every subject. Events that keep failing while others get through make room.
    if v_old.kind = 'webhook' and not breaker_is_open(v_new.failures)
       and v_old.retrying + jsonb_array_length(p_round -> 'parked') - cardinality(v_settled) >= max_retrying() then
        v_hopeless := array(
            select r.position from retries r
            where r.shop = p_shop and r.endpoint = p_id and r.attempts >= 5
              and r.first_failed_at < v_new.last_delivered_at
            order by r.position limit 1000);
        v_died := v_died + give_up_on(p_shop, p_id, v_hopeless);
    end if;
    update endpoints e
    set failures = v_new.failures, first_failed_at = v_new.first_failed_at, paused_until = v_new.paused_until,
        last_error = v_new.last_error, last_delivered_at = v_new.last_delivered_at,
        disabled_reason = v_new.disabled_reason, last_attempt = v_old.last_attempt + v_size,
        sent_ahead = v_new.sent_ahead, overflows = v_new.overflows
    where e.shop = p_shop and e.id = p_id;
    perform summarize_retries(p_shop, p_id);
    -- With nothing left to try, the trouble is over. Otherwise one failure, days later, would disable the webhook.
    if v_new.first_failed_at is not null and v_new.disabled_reason is null and not breaker_is_open(v_new.failures) then
        update endpoints e set first_failed_at = null where e.shop = p_shop and e.id = p_id and e.retrying = 0;
    end if;

    v_now := clock_timestamp();
    v_more := p_lease_ms > 0 and exists (
        select from due_endpoints d where d.shop = p_shop and d.id = p_id and d.due_at <= v_now);
    perform renew_lease(p_shop, p_id, p_token, case when v_more then p_lease_ms else 0 end);
    return json_build_object('more', v_more, 'died', v_died, 'failing', breaker_is_open(v_new.failures),
                             'disabled', nullif(v_new.disabled_reason, v_old.disabled_reason));
end
$$;
