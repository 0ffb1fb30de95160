-- Inside a SECURITY DEFINER function, current_user is the owner and not the caller.
create or replace function caller() returns name language sql stable
return coalesce(nullif(current_setting('role'), 'none')::name, session_user);

create or replace function is_owner(p_user name) returns boolean language sql stable
return has_schema_privilege(p_user, 'earmark_core', 'create');

-- Shipping, refunds and returns ('orders') are the business of both checkout and stock.
create or replace function allows(p_role text, p_needed text) returns boolean language sql immutable
return p_role in ('admin', p_needed) or p_needed = 'read' or (p_needed = 'orders' and p_role <> 'read');

-- Postgres drops no role until its privileges are gone, so a later role of the same name has none of its own.
create or replace function has_own_privileges(p_grantee text) returns boolean language sql stable
return exists (select from pg_namespace n, aclexplode(n.nspacl) a
               where n.nspname = 'earmark_core' and a.grantee = to_regrole(quote_ident(p_grantee))::oid);

create or replace function is_member(p_user name, p_grantee text) returns boolean language sql stable
return pg_has_role(p_user, to_regrole(quote_ident(p_grantee)), 'usage') and has_own_privileges(p_grantee);

-- A null shop asks about the installation as a whole.
create or replace function may(p_shop text, p_needed text) returns boolean language plpgsql stable as $$
begin
    if is_owner(caller()) then
        return true;
    end if;
    return exists (select from grants g
                   where g.shop in ('', p_shop) and allows(g.role, p_needed) and is_member(caller(), g.grantee));
end
$$;

-- Every public function starts here.
create or replace function check_access(p_shop text, p_needed text) returns void language plpgsql as $$
begin
    if not may(check_name('shop', p_shop), p_needed) then
        perform refuse('forbidden',
                       format('%s has no %s access to the shop %s', quoted(caller()), p_needed, quoted(p_shop)));
    elsif not exists (select from shops s where s.shop = p_shop) then
        perform refuse('not_found', format('there is no shop %s', quoted(p_shop)));
    elsif p_needed <> 'read' then
        -- A repeat writes nothing by itself.
        perform await_standby(p_shop);
    end if;
end
$$;

create or replace function check_shop(p_shop text)
returns void language plpgsql set search_path = earmark_core, pg_temp as $$
begin
    perform check_access(p_shop, 'read');
end
$$;

create or replace function check_installation_access() returns void language plpgsql as $$
begin
    if not may(null, 'admin') then
        perform refuse('forbidden', format('%s does not administer every shop', quoted(caller())));
    end if;
    perform await_standby('default');
end
$$;

-- On Citus the setting must reach the shop's node. It passes on only a SET statement, and only one
-- that runs two queries deep, which is why this is a function of its own.
create or replace function set_for_transaction(p_name text, p_value text) returns void language plpgsql as $$
begin
    perform set_config('citus.propagate_set_commands', 'local', true);
    execute format('set local %I = %L', p_name, p_value);
end
$$;

-- The API passes its shop argument through this, to name its key in the ledger, to bound its wait
-- for locks, to hand on its trace and to get times in UTC. They last for the transaction only, which suits a pooler.
create or replace function enter(p_shop text, p_actor text, p_wait_ms integer, p_traceparent text)
returns text language plpgsql as $$
begin
    perform set_config('earmark.actor', p_actor, true), set_config('lock_timeout', p_wait_ms::text, true),
            set_config('earmark.traceparent', coalesce(p_traceparent, ''), true), set_config('timezone', 'UTC', true);
    if current_setting('citus.version', true) is not null then
        perform earmark_core.set_for_transaction('lock_timeout', p_wait_ms::text);
    end if;
    return p_shop;
end
$$;

-- Each of the API's statements ends in `offset time_limit(…)`. It is declared immutable so that it runs while the
-- statement is planned: a statement_timeout that is set any later does not apply to it. A setting of the session would
-- not get through a pooler, and a second statement would cost a round trip.
create or replace function time_limit(p_ms integer) returns bigint language plpgsql immutable as $$
begin
    return 0 * length(pg_catalog.set_config('statement_timeout', p_ms::text, true));
end
$$;

-- Who acts, for the ledger. Only the owner may speak for someone else.
create or replace function actor() returns text language sql stable
return coalesce(case when is_owner(caller()) then nullif(current_setting('earmark.actor', true), '') end,
                'role:' || caller());

create or replace view visible_shops as
select s.shop from shops s
where is_owner(current_user) or pg_has_role(current_user, 'pg_read_all_data', 'usage')
   or exists (select from grants g where g.shop in ('', s.shop) and is_member(current_user, g.grantee));
