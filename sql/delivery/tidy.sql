-- One bounded step of an endpoint's upkeep. True where more is left.
create or replace function tidy_endpoint(p_shop text, p_id text) returns boolean
language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_now timestamptz := clock_timestamp();
    v_attempts_from timestamptz := v_now - interval '7 days';
    v_attempts_kept constant integer := 100000;
    v_step constant integer := 1000;
    v_endpoint endpoints;
    v_attempts bigint[];
begin
    select * into v_endpoint from endpoints e where e.shop = p_shop and e.id = p_id;
    v_attempts := array(
        select a.last_attempt
        from (select a.last_attempt, a.recorded_at from attempts a
              where a.shop = p_shop and a.endpoint = p_id order by a.last_attempt limit v_step) a
        where a.recorded_at < v_attempts_from or a.last_attempt <= v_endpoint.last_attempt - v_attempts_kept);
    perform from endpoints e where e.shop = p_shop and e.id = p_id for update skip locked;
    if not found then
        return false;
    end if;

    delete from attempts a where a.shop = p_shop and a.endpoint = p_id and a.last_attempt = any (v_attempts);
    update endpoints e set old_secret = null, old_secret_until = null
    where e.shop = p_shop and e.id = p_id and e.old_secret_until < v_now;
    return cardinality(v_attempts) = v_step;
end
$$;
