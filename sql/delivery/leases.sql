-- A worker delivers to an endpoint under a lease. Each of its calls is a transaction of its own, and
-- none is open while it sends. These functions hand out secrets, so they run with the caller's rights.

create or replace view due_endpoints as
select e.shop, e.id, e.kind, e.leased_until, c.position, c.moved_at, f.last_position, n.has_news,
       greatest(e.paused_until, case
           when n.has_news and e.retrying < max_retrying() then '-infinity'
           when e.retrying > 0 and breaker_is_open(e.failures) then '-infinity'
           else coalesce(e.next_retry_at, 'infinity') end) as due_at
from endpoints e
join cursors c on c.shop = e.shop and c.kind = e.kind and c.name = e.id
join feeds f on f.shop = e.shop,
lateral (select c.position < f.last_position and c.position < last_wanted(e.types, f.last_position, f.latest))
    n (has_news)
where e.disabled_reason is null;

-- Leases, rests and retries that were timed before the clock went back would last that much longer.
create or replace function follow_clock_back(p_now timestamptz, p_until timestamptz) returns void
language plpgsql as $$
declare
    v_ahead timestamptz := clock_timestamp() + interval '5 seconds';
    v record;
begin
    for v in select e.shop, e.id from endpoints e where coalesce(e.leased_at, e.created_at) > v_ahead loop
        perform from endpoints e where e.shop = v.shop and e.id = v.id for update skip locked;
        continue when not found;
        update endpoints e set leased_at = p_now, leased_until = least(e.leased_until, p_until)
        where e.shop = v.shop and e.id = v.id;
        perform wake_endpoint(v.shop, v.id);
    end loop;
end
$$;

-- Claims webhooks, and the named brokers, that have work and no living lease: those served longest ago first.
create or replace function claim_endpoints(p_brokers text[], p_most integer, p_lease_ms integer)
returns table (shop text, id text, token bigint) language plpgsql set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
    v_until timestamptz := v_now + p_lease_ms * interval '1 millisecond';
begin
    perform setval('delivery_heartbeat', extract(epoch from v_now)::bigint), commit_durably();
    if is_copy() then
        return;
    end if;
    perform follow_clock_back(v_now, v_until), skip_unwanted_events(v_now);
    for shop, id in
        select d.shop, d.id from due_endpoints d
        where d.leased_until <= v_now and d.due_at <= v_now and (d.kind = 'webhook' or d.id = any (p_brokers))
        order by d.leased_until limit p_most
    loop
        select e.lease_token + 1 into token from endpoints e
        where e.shop = shop and e.id = id and e.leased_until <= v_now and coalesce(e.paused_until, v_now) <= v_now
        for update skip locked;
        continue when not found;
        update endpoints e set lease_token = token, leased_until = v_until, leased_at = v_now
        where e.shop = shop and e.id = id;
        return next;
    end loop;
end
$$;

-- False where the lease has passed to another.
-- A lease of 0 ms gives it up, and a renewal that comes late cannot revive it.
create or replace function renew_lease(p_shop text, p_id text, p_token bigint, p_lease_ms integer) returns boolean
language plpgsql set search_path = earmark_core, pg_temp set lock_timeout = '1s' as $$
declare
    v_now timestamptz := clock_timestamp();
    v_until timestamptz := v_now + p_lease_ms * interval '1 millisecond';
begin
    update endpoints e
    set leased_until = v_until, leased_at = greatest(e.leased_at, v_now),
        lease_token = p_token + (p_lease_ms = 0)::integer
    where e.shop = p_shop and e.id = p_id and e.lease_token = p_token;
    return found;
end
$$;

-- What a round needs: the settings, the position to read after, the retries that are due, and the
-- subjects whose new events must wait. Null where the lease is lost or the endpoint disabled.
create or replace function begin_round(p_shop text, p_id text, p_token bigint, p_most integer) returns json
language plpgsql set search_path = earmark_core, pg_temp set lock_timeout = '1s' as $$
declare
    v_now timestamptz := clock_timestamp();
    v_endpoint endpoints;
    v_position bigint;
    v_skipped bigint;
    v_due bigint[] := '{}'::bigint[];
    v_retries json := '[]'::json;
    v_blocked text[] := '{}'::text[];
    v_ahead json;
begin
    select * into v_endpoint from endpoints e
    where e.shop = p_shop and e.id = p_id and e.lease_token = p_token and e.disabled_reason is null;
    if not found then
        return null;
    end if;
    select c.position into v_position from cursors c
    where c.shop = p_shop and c.kind = v_endpoint.kind and c.name = p_id;
    v_skipped := greatest(pruned_through(p_shop) - v_position, 0);
    if v_skipped > 0 then
        update endpoints e set skipped = e.skipped + v_skipped
        where e.shop = p_shop and e.id = p_id and e.lease_token = p_token;
        if not found then
            return null;
        end if;
        v_position := v_position + v_skipped;
        update cursors c set position = v_position, moved_at = v_now
        where c.shop = p_shop and c.kind = v_endpoint.kind and c.name = p_id;
    end if;

    if breaker_is_open(v_endpoint.failures)
       and not exists (select from retries r where r.shop = p_shop and r.endpoint = p_id and r.position = 0) then
        v_ahead := probe_ahead(v_endpoint, v_position);
    end if;
    if v_endpoint.retrying > 0 and v_ahead is null then
        if breaker_is_open(v_endpoint.failures) then
            v_due := probe_retry(p_shop, p_id, v_endpoint.last_attempt % 2 = 0);
        else
            v_due := array(select w.position
                           from (select r.position, max(r.due_at) over (partition by r.subject) as due_at
                                 from retries r where r.shop = p_shop and r.endpoint = p_id) w
                           where coalesce(w.due_at, v_now) <= v_now order by w.position limit p_most);
            v_due := array(select w.position
                           from (select r.position,
                                        sum(octet_length(r.event)) over (order by r.position)
                                        - octet_length(r.event) as bytes_before
                                 from retries r
                                 where r.shop = p_shop and r.endpoint = p_id and r.position = any (v_due)) w
                           where w.bytes_before < max_round_bytes());
        end if;
        select coalesce(json_agg(json_build_object('position', r.position, 'attempts', r.attempts, 'body', r.event)
                                 order by r.position), '[]')
        into v_retries from retries r where r.shop = p_shop and r.endpoint = p_id and r.position = any (v_due);
        v_blocked := array(select distinct r.subject from retries r
                           where r.shop = p_shop and r.endpoint = p_id and r.position <> all (v_due));
    end if;

    return json_build_object(
        'url', v_endpoint.url, 'types', wanted_types(v_endpoint.types), 'batch_size', v_endpoint.batch_size,
        'concurrency', v_endpoint.concurrency, 'ahead', v_ahead, 'sent_ahead', v_endpoint.sent_ahead,
        'secrets', array_remove(array[
            v_endpoint.secret, case when v_endpoint.old_secret_until > v_now then v_endpoint.old_secret end], null),
        'probing', breaker_is_open(v_endpoint.failures), 'full', v_endpoint.retrying >= max_retrying(),
        'retrying', v_endpoint.retrying, 'position', v_position, 'skipped', v_skipped, 'retries', v_retries,
        'blocked', v_blocked);
end
$$;
