create or replace function earmark.get_webhook(id text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform check_access(shop, 'admin');
    return row('ok'::text, null::text, webhook_json(shop, id));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.get_webhook is
    'A webhook and how it fares, without its secret. The view earmark.endpoints lists them.';

create or replace function check_endpoint(p_shop text, p_id text) returns void language plpgsql as $$
begin
    perform check_name('id', p_id);
    if not exists (select from endpoints e where e.shop = p_shop and e.id = p_id) then
        perform refuse('not_found', format('there is no webhook or broker %s', quoted(p_id)));
    end if;
end
$$;

create or replace function earmark.find_attempts(
    id text, failed boolean default false, after bigint default null, max_rows bigint default 100,
    shop text default 'default'
) returns table (
    attempt bigint, at timestamptz, message_id text, "position" bigint, events integer, delivered boolean,
    status integer, error text, duration_ms integer
) language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_before bigint := coalesce(after, max_position());
    v_top_row bigint;
    v_row bigint;
    v_found bigint;
begin
    perform check_access(shop, 'admin');
    perform check_endpoint(shop, id), check_number('max_rows', max_rows, 1, 10000);
    select coalesce(min(a.last_attempt), v_before) into v_top_row
    from attempts a where a.shop = shop and a.endpoint = id and a.last_attempt >= v_before;
    for v_row in
        select a.last_attempt from attempts a
        where a.shop = shop and a.endpoint = id and a.last_attempt <= v_top_row and (a.any_failed or failed is not true)
        order by a.last_attempt desc limit max_rows + 1
    loop
        return query
        select a.attempt, a.at, a.message_id, a.position, a.events, a.delivered, a.status, a.error, a.duration_ms
        from attempt_rows a
        where a.shop = shop and a.endpoint = id and a.last_attempt = v_row and a.attempt < v_before
          and not (a.delivered and failed is true)
        order by a.attempt desc limit max_rows;
        get diagnostics v_found = row_count;
        max_rows := max_rows - v_found;
        exit when max_rows = 0;
    end loop;
end
$$;
comment on function earmark.find_attempts is
    'A webhook''s or broker''s attempts, newest first, or only the failed ones. '
    'Pass the last attempt as after for more.';

create or replace function earmark.find_dead_deliveries(
    id text, after bigint default 0, max_rows bigint default 100, shop text default 'default'
) returns table ("position" bigint, subject text, attempts integer, last_error text, died_at timestamptz, event json)
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
begin
    perform check_access(shop, 'admin');
    perform check_endpoint(shop, id), check_number('after', after, 0, max_position()),
            check_number('max_rows', max_rows, 1, 10000);
    return query
    select d.position, d.subject collate "default", d.attempts, d.last_error, d.died_at, d.event::json
    from dead_letters d
    where d.shop = shop and d.endpoint = id and d.position > after order by d.position limit max_rows;
end
$$;
comment on function earmark.find_dead_deliveries is
    'The events that a webhook has given up on. Pass the last position as after for more.';
