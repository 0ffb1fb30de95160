create or replace function webhook_with_secret(p_outcome text, p_shop text, p_id text)
returns earmark.result language plpgsql as $$
declare
    v_webhook jsonb := webhook_json(p_shop, p_id);
    v_secret text := (select e.secret from endpoints e where e.shop = p_shop and e.id = p_id);
begin
    return row(p_outcome, null::text, v_webhook || jsonb_build_object('secret', v_secret));
end
$$;

create or replace function earmark.create_webhook(
    url text, types text[] default null, description text default null, batch_size bigint default null,
    concurrency bigint default 16, after bigint default null, key text default null, shop text default 'default'
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_id text := 'wh_' || left(md5(gen_random_uuid()::text), 16);
    v_secret text := new_webhook_secret();
    v_now timestamptz := clock_timestamp();
    v_duplicate text;
begin
    perform check_access(shop, 'admin');
    perform check_webhook_url(url), check_note('description', description),
            check_number('batch_size', batch_size, 1, 1000, false), check_number('concurrency', concurrency, 1, 64);
    types := endpoint_types(types);

    if key is not null then
        if is_repeat(shop, key,
                     jsonb_build_array('create_webhook', url, types, description, batch_size, concurrency, after)) then
            return webhook_with_secret('replayed', shop, (kept_answer(shop, key)).data ->> 'id');
        end if;
        perform keep_answer(shop, key, jsonb_build_object('id', v_id));
    end if;

    perform from shops s where s.shop = shop for no key update;
    select min(e.id) into v_duplicate from endpoints e
    where e.shop = shop and e.url = url and e.types is not distinct from types
      and e.description is not distinct from description
      and e.batch_size is not distinct from batch_size and e.concurrency = concurrency
      and coalesce(e.disabled_reason, 'restored') = 'restored';
    if key is null and v_duplicate is not null then
        if after <> (select c.position from cursors c
                     where c.shop = shop and c.kind = 'webhook' and c.name = v_duplicate) then
            perform refuse('invalid_request', format(
                'the webhook %s has these settings, at another position: '
                'change its after, or send an idempotency key to create a second', v_duplicate));
        end if;
        return webhook_with_secret('replayed', shop, v_duplicate);
    elsif (select count(*) from endpoints e where e.shop = shop and e.kind = 'webhook') >= max_webhooks() then
        perform refuse('invalid_request', format('a shop may have at most %s webhooks', max_webhooks()));
    end if;

    after := starting_position(shop, after, after is null);
    insert into endpoints (shop, id, kind, url, description, types, batch_size, concurrency, secret,
                           created_at, leased_until)
    values (shop, v_id, 'webhook', url, description, types, batch_size, concurrency, v_secret, v_now, v_now);
    insert into cursors (shop, kind, name, position, moved_at) values (shop, 'webhook', v_id, after, v_now);
    return webhook_with_secret('ok', shop, v_id);
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.create_webhook is
    'Has the workers post events to a URL: the new ones, or those after a position. Answers the signing secret. '
    'Without a key, an enabled webhook with the same settings is a replay.';

create or replace function earmark.update_webhook(
    id text, url text default null, types text[] default array[earmark_core.keep_text()],
    description text default earmark_core.keep_text(), batch_size bigint default earmark_core.keep_number(),
    concurrency bigint default null, enabled boolean default null,
    after bigint default null, shop text default 'default'
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
    v_old endpoints;
    v_reason text;
    v_token bigint;
begin
    perform check_access(shop, 'admin');
    v_old := lock_endpoint(shop, 'webhook', id);
    url := coalesce(url, v_old.url);
    types := case when types = array[keep_text()] then v_old.types else endpoint_types(types) end;
    description := case when description = keep_text() then v_old.description else description end;
    batch_size := case when batch_size = keep_number() then v_old.batch_size else batch_size end;
    concurrency := coalesce(concurrency, v_old.concurrency);
    perform check_webhook_url(url), check_note('description', description),
            check_number('batch_size', batch_size, 1, 1000, false), check_number('concurrency', concurrency, 1, 64);
    v_reason := case when enabled then null
                     when not enabled then coalesce(nullif(v_old.disabled_reason, 'restored'), 'by_request')
                     else v_old.disabled_reason end;
    -- A round under way must not write its position, the old URL's failures or the old types' retries over this change.
    v_token := v_old.lease_token
        + (after is not null or url <> v_old.url or types is distinct from v_old.types)::integer;

    if after is not null then
        after := starting_position(shop, after, false);
        update endpoints e set sent_ahead = '{}' where e.shop = shop and e.id = id;
        delete from retries r where r.shop = shop and r.endpoint = id and r.position > after;
        delete from dead_letters d where d.shop = shop and d.endpoint = id and d.position > after;
    end if;
    update endpoints e
    set url = url, types = types, description = description, batch_size = batch_size, concurrency = concurrency,
        disabled_reason = v_reason, lease_token = v_token
    where e.shop = shop and e.id = id;
    update cursors c set position = coalesce(after, c.position), moved_at = v_now
    where c.shop = shop and c.kind = 'webhook' and c.name = id;
    if types is distinct from v_old.types then
        perform drop_unwanted_retries(shop, id, types);
    end if;
    if enabled or v_token <> v_old.lease_token then
        perform wake_endpoint(shop, id);
    end if;
    return row('ok'::text, null::text, webhook_json(shop, id));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.update_webhook is
    'Changes what it names. enabled => true also retries at once whatever waits. '
    'after moves the webhook to a position, back or forward.';

create or replace function earmark.rotate_webhook_secret(
    key text, id text, overlap_seconds bigint default 86400, shop text default 'default'
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_secret text := new_webhook_secret();
    v_until timestamptz;
begin
    perform check_access(shop, 'admin');
    v_until := clock_timestamp()
        + check_number('overlap_seconds', overlap_seconds, 0, 30 * 86400) * interval '1 second';
    if is_repeat(shop, key, jsonb_build_array('rotate_webhook_secret', id, overlap_seconds)) then
        return webhook_with_secret('replayed', shop, id);
    end if;
    perform lock_endpoint(shop, 'webhook', id);
    update endpoints e set secret = v_secret, old_secret = e.secret, old_secret_until = v_until
    where e.shop = shop and e.id = id;
    return webhook_with_secret('ok', shop, id);
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.rotate_webhook_secret is
    'Makes a new signing secret. For overlap_seconds, requests are signed with the one before it too.';

create or replace function earmark.delete_webhook(id text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform check_access(shop, 'admin');
    perform drop_endpoint(lock_endpoint(shop, 'webhook', id));
    return row('ok'::text, null::text, jsonb_build_object('id', id));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.delete_webhook is 'Deletes a webhook, with its retries, attempts and dead deliveries.';
