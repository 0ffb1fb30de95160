create or replace function key_hash(p_key text) returns bytea language sql immutable
return sha256(convert_to(p_key, 'UTF8'));

create or replace function max_api_keys() returns integer language sql immutable return 10000;

create or replace function earmark.create_key(role text, name text default null, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_key text := 'em_' || left(encode(key_hash(gen_random_uuid()::text || gen_random_uuid()::text), 'hex'), 48);
    v_id text := left(md5(gen_random_uuid()::text), 12);
    v_now timestamptz := clock_timestamp();
begin
    perform check_access(shop, 'admin');
    perform check_role(role, '{admin,checkout,stock,read,metrics}');
    name := check_name('name', coalesce(name, role));
    perform from shops s where s.shop = shop for no key update;
    if (select count(*) from api_keys k where k.shop = shop and k.revoked_at is null) >= max_api_keys() then
        perform refuse('invalid_request',
                       format('a shop may have at most %s API keys: revoke one first', max_api_keys()));
    end if;
    insert into api_keys (hash, id, shop, name, role, created_at)
    values (key_hash(v_key), v_id, shop, name, role, v_now);
    return row('ok'::text, null::text,
               jsonb_build_object('id', v_id, 'key', v_key, 'shop', shop, 'name', name, 'role', role));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.create_key is
    'Makes an API key with the role admin, checkout, stock, read or metrics. '
    'Only its hash is kept, so this is the one time that it is shown.';

create or replace function earmark.revoke_key(id text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
begin
    perform check_access(shop, 'admin');
    perform check_name('id', id);
    update api_keys k set revoked_at = coalesce(k.revoked_at, v_now) where k.shop = shop and k.id = id;
    if not found then
        -- The id is left out, since it may be the key itself.
        perform refuse('not_found',
                       format('the shop %s has no key with that id: `earmark keys list` shows the ids', quoted(shop)));
    end if;
    return row('ok'::text, null::text, jsonb_build_object('id', id));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.revoke_key is
    'Revokes an API key, by its id in earmark.api_keys. Every process refuses it within half a second.';

create or replace function check_role(p_role text, p_roles text[]) returns void language plpgsql as $$
begin
    if p_role is null or p_role <> all (p_roles) then
        perform refuse('invalid_request', 'role must be one of ' || array_to_string(p_roles, ', '));
    end if;
end
$$;

-- Takes the hash of EARMARK_ADMIN_KEY, and answers whether that key works. If so, it revokes the first key and the
-- variable's former value. Their rows stay, so a process that starts with an old value changes nothing.
create or replace function adopt_admin_key(p_hash bytea) returns boolean
language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_id text := left(md5(gen_random_uuid()::text), 12);
    v_now timestamptz := clock_timestamp();
begin
    perform from shops s where s.shop = 'default' for no key update;
    insert into api_keys (hash, id, shop, name, role, created_at)
    values (p_hash, v_id, 'default', 'EARMARK_ADMIN_KEY', 'admin', v_now) on conflict do nothing;
    update api_keys k set is_bootstrap = true
    where k.hash = p_hash and k.revoked_at is null and k.shop = 'default' and k.role = 'admin';
    if not found then
        return false;
    end if;
    update api_keys k set revoked_at = v_now where k.is_bootstrap and k.hash <> p_hash and k.revoked_at is null;
    return true;
end
$$;

-- Makes an admin key where there has never been a key. Of several processes, one gets it.
create or replace function first_admin_key(out id text, out key text)
language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_made jsonb;
    v_hash bytea;
begin
    perform from shops s where s.shop = 'default' for no key update;
    if exists (select from api_keys k where k.shop = 'default') then
        return;
    end if;
    v_made := (earmark.create_key('admin', 'first key')).data;
    id := v_made ->> 'id';
    key := v_made ->> 'key';
    v_hash := key_hash(key);
    update api_keys k set is_bootstrap = true where k.hash = v_hash;
end
$$;
