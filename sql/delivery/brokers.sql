-- A process that is set up for a broker calls this now and then. It gives each shop an endpoint for
-- the broker, which starts at the oldest event kept.
create or replace function attach_broker(p_name text, p_types text[], p_concurrency integer) returns void
language plpgsql set search_path = earmark_core, pg_temp set lock_timeout = '1s' as $$
declare
    v_now timestamptz := clock_timestamp();
    v_types text[] := endpoint_types(p_types);
    v_shop text;
    v_position bigint;
    v_reason text;
begin
    for v_shop in
        select s.shop from shops s
        left join endpoints e on e.shop = s.shop and e.id = p_name
        where e.id is null or e.types is distinct from v_types or e.concurrency <> p_concurrency
        order by s.shop
    loop
        v_reason := (select 'restored' from open_restores r where r.shop = v_shop);
        insert into endpoints (shop, id, kind, types, concurrency, created_at, leased_until, disabled_reason)
        values (v_shop, p_name, 'broker', v_types, p_concurrency, v_now, v_now, v_reason)
        on conflict (shop, id) do update
        set types = excluded.types, concurrency = excluded.concurrency,
            lease_token = endpoints.lease_token + (endpoints.types is distinct from excluded.types)::integer;
        perform drop_unwanted_retries(v_shop, p_name, v_types);
        v_position := starting_position(v_shop, null, false);
        insert into cursors (shop, kind, name, position, moved_at) values (v_shop, 'broker', p_name, v_position, v_now)
        on conflict do nothing;
    end loop;
end
$$;

create or replace function earmark.forget_broker(id text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
begin
    perform check_access(shop, 'admin');
    perform drop_endpoint(lock_endpoint(shop, 'broker', id));
    return row('ok'::text, null::text, jsonb_build_object('id', id));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.forget_broker is
    'Drops a broker''s position, retries and attempts. '
    'A process that is still set up for it starts again from the oldest event kept.';

create or replace function earmark.resume_broker(id text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
begin
    perform check_access(shop, 'admin');
    perform lock_endpoint(shop, 'broker', id);
    update endpoints e set disabled_reason = null, overflows = 0 where e.shop = shop and e.id = id;
    perform wake_endpoint(shop, id);
    return row('ok'::text, null::text, jsonb_build_object('id', id));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.resume_broker is 'Publishes to a broker again at once, where it rests or was disabled.';
