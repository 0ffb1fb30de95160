create or replace function earmark.test_webhook(id text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
    v_feed feeds;
    v_event text;
    v_outcome text := 'replayed';
begin
    perform check_access(shop, 'admin');
    if (lock_endpoint(shop, 'webhook', id)).disabled_reason is not null then
        perform refuse('wrong_state', format('the webhook %s is disabled: enable it first', quoted(id)));
    end if;
    select r.event into v_event from retries r where r.shop = shop and r.endpoint = id and r.position = 0;
    if not found then
        select * into v_feed from feeds f where f.shop = shop;
        v_outcome := 'ok';
        v_event := json_build_object(
            'specversion', '1.0', 'id', v_feed.uid || '-test-' || left(md5(gen_random_uuid()::text), 12),
            'source', v_feed.source, 'type', 'earmark.webhook.test', 'subject', id, 'time', rfc3339(v_now),
            'datacontenttype', 'application/json', 'data', json_build_object('webhook', id));
        insert into retries (shop, endpoint, position, subject, event) values (shop, id, 0, id, v_event);
    end if;
    update endpoints e set paused_until = null where e.shop = shop and e.id = id;
    perform summarize_retries(shop, id);
    return row(v_outcome, null::text, jsonb_build_object('message_id', v_event::json ->> 'id'));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.test_webhook is
    'Has a worker send one event of the type earmark.webhook.test, once. '
    'Its message_id then shows in earmark.delivery_attempts.';

create or replace function earmark.resend_webhook(id text, positions bigint[] default null, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_room integer;
    v_reached bigint;
    v_position bigint;
    v_event json;
begin
    perform check_access(shop, 'admin');
    v_room := greatest(max_retrying() - (lock_endpoint(shop, 'webhook', id)).retrying, 0);
    if positions is null then
        positions := array(select d.position from dead_letters d
                           where d.shop = shop and d.endpoint = id order by d.position limit v_room);
    elsif cardinality(positions) not between 1 and 1000 then
        perform refuse('invalid_request',
                       'positions must have 1 to 1000 entries; leave it out for every dead delivery');
    end if;
    positions := array(select distinct p from unnest(positions) p order by 1);
    select c.position into v_reached from cursors c where c.shop = shop and c.kind = 'webhook' and c.name = id;

    foreach v_position in array positions loop
        if v_position is null or v_position not between 1 and v_reached then
            perform refuse('invalid_request', format(
                'positions must lie between 1 and %s, which is as far as the webhook has come', v_reached));
        end if;
        continue when exists (
            select from retries r where r.shop = shop and r.endpoint = id and r.position = v_position);
        delete from dead_letters d where d.shop = shop and d.endpoint = id and d.position = v_position
        returning d.event::json into v_event;
        if not found then
            select e.event into v_event from earmark.read_events(v_position - 1, 1, shop) e;
        end if;
        insert into retries (shop, endpoint, position, subject, event)
        values (shop, id, v_position, coalesce(v_event ->> 'subject', ''), v_event::text);
    end loop;
    perform wake_endpoint(shop, id);
    return row('ok'::text, null::text,
               jsonb_build_object('queued', cardinality(positions), 'dead', webhook_json(shop, id) -> 'dead'));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.resend_webhook is
    'Sends the events at these positions again, dead or delivered. '
    'Without positions: the dead deliveries, as many as there is room for among the retries.';
