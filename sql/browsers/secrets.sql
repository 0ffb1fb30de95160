create or replace function max_signing_secrets() returns integer language sql immutable return 20;

-- Answers its id, or null where the shop has a built-in secret already and this would be a second.
create or replace function add_signing_secret(p_shop text, p_name text, p_built_in boolean)
returns text language plpgsql as $$
declare
    v_id text := 'kid_' || left(md5(gen_random_uuid()::text), 24);
    v_secret text := 'ems_'
        || encode(key_hash(gen_random_uuid()::text || gen_random_uuid()::text || gen_random_uuid()::text), 'hex');
    v_now timestamptz := clock_timestamp();
begin
    insert into signing_secrets (shop, id, name, secret, built_in, created_at)
    values (p_shop, v_id, p_name, v_secret, p_built_in, v_now)
    on conflict do nothing;
    return case when found then v_id end;
end
$$;

create or replace function add_built_in_secret(p_shop text)
returns void language plpgsql set search_path = earmark_core, pg_temp as $$
begin
    perform check_access(p_shop, 'checkout');
    perform add_signing_secret(p_shop, 'built-in', true);
end
$$;

create or replace function signing_secret_json(p_shop text, p_id text) returns jsonb language plpgsql as $$
declare
    v signing_secrets;
begin
    select * into v from signing_secrets s where s.shop = p_shop and s.id = p_id;
    if not found then
        perform refuse('not_found', format('the shop %s has no signing secret with that id', quoted(p_shop)));
    end if;
    return to_jsonb(v) - 'shop';
end
$$;

create or replace function earmark.create_signing_secret(
    name text default null, key text default null, shop text default 'default'
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_id text;
begin
    perform check_access(shop, 'admin');
    name := check_name('name', coalesce(name, 'backend'));
    if key is not null and is_repeat(shop, key, jsonb_build_array('create_signing_secret', name)) then
        return row('replayed'::text, null::text, signing_secret_json(shop, (kept_answer(shop, key)).data ->> 'id'));
    end if;

    perform from shops s where s.shop = shop for no key update;
    if (select count(*) from signing_secrets s
        where s.shop = shop and s.revoked_at is null and not s.built_in) >= max_signing_secrets() then
        perform refuse('invalid_request',
                       format('a shop may have at most %s signing secrets: revoke one first', max_signing_secrets()));
    end if;
    v_id := add_signing_secret(shop, name, false);
    perform keep_answer(shop, key, jsonb_build_object('id', v_id));
    return row('ok'::text, null::text, signing_secret_json(shop, v_id));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.create_signing_secret is
    'Makes a secret with which the shop''s backend signs buyer tokens (HS256). Its id goes in a token''s kid. '
    'Only this call, or its replay, shows the secret.';

create or replace function earmark.revoke_signing_secret(id text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
    v_outcome text;
begin
    perform check_access(shop, 'admin');
    perform check_name('id', id);
    update signing_secrets s set revoked_at = v_now, secret = null
    where s.shop = shop and s.id = id and s.revoked_at is null;
    v_outcome := case when found then 'ok' else 'replayed' end;
    return row(v_outcome, null::text, signing_secret_json(shop, id) - 'secret');
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.revoke_signing_secret is
    'Revokes and erases a signing secret, by its id in earmark.signing_secrets. '
    'Every process refuses its tokens within half a second.';
