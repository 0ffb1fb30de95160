-- A webhook's path can be its secret, so the delivery views are for administrators.
create or replace view administered_shops as
select s.shop from shops s
where is_owner(current_user)
   or exists (select from grants g
              where g.shop in ('', s.shop) and g.role = 'admin' and is_member(current_user, g.grantee));

create or replace view endpoint_rows as
select e.shop, e.id, e.kind, shown_url(e.url) as url, e.description, e.types, e.batch_size, e.concurrency,
       e.disabled_reason is null as enabled,
       case when e.disabled_reason is not null then 'disabled'
            when breaker_is_open(e.failures) or now() - e.first_failed_at > interval '1 minute' then 'failing'
            -- Others' events may get through while one subject's never do. What a broker refuses twice needs a person.
            when e.retrying > 0 and exists (
                select from retries r
                where r.shop = e.shop and r.endpoint = e.id
                  and (now() - r.first_failed_at > interval '1 minute' or e.kind = 'broker' and r.attempts > 1))
            then 'failing'
            else 'active' end as state,
       e.disabled_reason, c.position, c.lag, e.retrying,
       (select count(*) from dead_letters d where d.shop = e.shop and d.endpoint = e.id) as dead, e.skipped,
       e.last_error, e.first_failed_at, e.paused_until as resumes_at, e.last_delivered_at, e.created_at
from endpoints e
join cursor_rows c on c.shop = e.shop and c.kind = e.kind and c.name = e.id;

create or replace view attempt_rows as
select a.shop, a.endpoint, a.last_attempt - a.size + x.n as attempt, (x.entry ->> 'at')::timestamptz as at,
       x.entry ->> 'id' as message_id, nullif((x.entry ->> 'position')::bigint, 0) as position,
       (x.entry ->> 'events')::integer as events, x.entry ->> 'error' is null as delivered,
       (x.entry ->> 'status')::integer as status, x.entry ->> 'error' as error,
       (x.entry ->> 'ms')::integer as duration_ms, a.last_attempt
from attempts a, json_array_elements(a.entries) with ordinality x (entry, n);

-- Every change to an endpoint, its cursor or its retries is made under this lock.
create or replace function lock_endpoint(p_shop text, p_kind text, p_id text) returns endpoints
language plpgsql as $$
declare
    v_endpoint endpoints;
begin
    perform check_name('id', p_id);
    select * into v_endpoint from endpoints e where e.shop = p_shop and e.id = p_id and e.kind = p_kind for update;
    if not found then
        perform refuse('not_found', format('there is no %s %s', p_kind, quoted(p_id)));
    end if;
    return v_endpoint;
end
$$;

create or replace function webhook_json(p_shop text, p_id text) returns jsonb language plpgsql as $$
declare
    v_row endpoint_rows;
begin
    perform check_name('id', p_id);
    select * into v_row from endpoint_rows e where e.shop = p_shop and e.id = p_id and e.kind = 'webhook';
    if not found then
        perform refuse('not_found', format('there is no webhook %s', quoted(p_id)));
    end if;
    return to_jsonb(v_row) - '{shop,kind}'::text[];
end
$$;

-- A subject is due when none of its events is waiting out a backoff.
create or replace function summarize_retries(p_shop text, p_id text) returns void language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_count integer;
    v_next timestamptz;
begin
    select coalesce(sum(s.events), 0), min(s.due_at) into v_count, v_next
    from (select count(*) as events, coalesce(max(r.due_at), v_now) as due_at
          from retries r where r.shop = p_shop and r.endpoint = p_id group by r.subject) s;
    update endpoints e set retrying = v_count, next_retry_at = v_next
    where e.shop = p_shop and e.id = p_id and (e.retrying, e.next_retry_at) is distinct from (v_count, v_next);
end
$$;

-- Closes the breaker, and makes every retry due.
create or replace function wake_endpoint(p_shop text, p_id text) returns void language plpgsql as $$
begin
    update endpoints e set failures = 0, first_failed_at = null, paused_until = null, probed = '{}'
    where e.shop = p_shop and e.id = p_id;
    update retries r set due_at = null where r.shop = p_shop and r.endpoint = p_id and r.due_at is not null;
    perform summarize_retries(p_shop, p_id);
end
$$;

create or replace function drop_endpoint(p_endpoint endpoints) returns void language plpgsql as $$
begin
    if p_endpoint.kind = 'webhook' then
        insert into deleted_webhooks (shop, id) values (p_endpoint.shop, p_endpoint.id) on conflict do nothing;
    end if;
    delete from endpoints e where e.shop = p_endpoint.shop and e.id = p_endpoint.id;
    delete from cursors c where c.shop = p_endpoint.shop and c.kind = p_endpoint.kind and c.name = p_endpoint.id;
    delete from retries r where r.shop = p_endpoint.shop and r.endpoint = p_endpoint.id;
    delete from dead_letters d where d.shop = p_endpoint.shop and d.endpoint = p_endpoint.id;
    delete from attempts a where a.shop = p_endpoint.shop and a.endpoint = p_endpoint.id;
end
$$;
