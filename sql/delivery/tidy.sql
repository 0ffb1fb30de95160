-- One bounded step of an endpoint's upkeep. True where more is left.
create or replace function tidy_endpoint(p_shop text, p_id text) returns boolean
language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_now timestamptz := clock_timestamp();
    v_stale timestamptz := v_now - interval '10 minutes';
    v_attempts_from timestamptz := v_now - interval '7 days';
    v_dead_from timestamptz := v_now - interval '30 days';
    v_attempts_kept constant integer := 100000;
    v_step constant integer := 1000;
    v_endpoint endpoints;
    v_attempts bigint[];
    v_dead bigint[];
begin
    select * into v_endpoint from endpoints e where e.shop = p_shop and e.id = p_id;
    v_attempts := array(
        select a.last_attempt
        from (select a.last_attempt, a.recorded_at from attempts a where a.shop = p_shop and a.endpoint = p_id order by a.last_attempt limit v_step) a
        where a.recorded_at < v_attempts_from or a.last_attempt <= v_endpoint.last_attempt - v_attempts_kept);
    v_dead := array(select d.position from dead_letters d
                    where d.shop = p_shop and d.endpoint = p_id and d.attempts > 0 and d.died_at < v_dead_from order by d.died_at limit v_step);
    perform from endpoints e where e.shop = p_shop and e.id = p_id for update skip locked;
    if not found then
        return false;
    end if;

    delete from attempts a where a.shop = p_shop and a.endpoint = p_id and a.last_attempt = any (v_attempts);
    delete from dead_letters d where d.shop = p_shop and d.endpoint = p_id and d.position = any (v_dead) and d.died_at < v_dead_from;
    -- Retention keeps the events that a live cursor needs, and an enabled webhook is alive even while it stands still.
    if v_endpoint.kind = 'webhook' and v_endpoint.disabled_reason is null then
        update cursors c set moved_at = v_now where c.shop = p_shop and c.kind = 'webhook' and c.name = p_id and c.moved_at < v_stale;
    end if;
    update endpoints e set old_secret = null, old_secret_until = null where e.shop = p_shop and e.id = p_id and e.old_secret_until < v_now;
    return v_step in (cardinality(v_attempts), cardinality(v_dead));
end
$$;
