-- A role's oid is valid only on the server where it was stored.
-- A restore makes the table anew, perhaps on another server.
create or replace function database_identity() returns text language plpgsql stable as $$
begin
    return format('%s/%s', (pg_control_system()).system_identifier, 'earmark_core.grants'::regclass::oid);
end
$$;

-- Ties a name's grants to the role that has it now, and deletes those of a role that had it before. A restored
-- grant has only the name to go by, and waits for the first role of that name.
create or replace function bind_grants(p_grantee text) returns void language plpgsql as $$
declare
    v_role oid := to_regrole(quote_ident(p_grantee))::oid;
    v_here text := database_identity();
begin
    delete from grants g where g.grantee = p_grantee and g.bound_in = v_here and g.role_oid is distinct from v_role;
    if v_role is not null then
        update grants g set role_oid = v_role, bound_in = v_here where g.grantee = p_grantee;
    end if;
end
$$;

-- Whether apply_privileges() has work to do for any grantee.
create or replace function has_stale_grants() returns boolean
language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_grant record;
    v_role oid;
    v_is_bound boolean;
begin
    for v_grant in select distinct g.grantee, g.role_oid, g.bound_in from grants g loop
        v_role := to_regrole(quote_ident(v_grant.grantee))::oid;
        v_is_bound := v_grant.bound_in is not distinct from database_identity();
        if v_role is null then
            continue when not v_is_bound;
        elsif v_is_bound and v_role = v_grant.role_oid then
            continue when has_own_privileges(v_grant.grantee) or is_owner(v_grant.grantee::name);
        end if;
        return true;
    end loop;
    return false;
end
$$;

-- For a grantee's command line, which checks the version and can read no table.
create or replace function installed_version() returns table (
    sql_revision integer, sql_checksum text, versions integer[], checksums text[]
) language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    select i.sql_revision, i.sql_checksum into sql_revision, sql_checksum from installation i;
    select array_agg(m.version), array_agg(m.checksum::text) into versions, checksums from migrations m;
    return next;
end
$$;

-- A grantee may call every public function and read every view. check_access() and visible_shops then
-- hold it to its role and its shops. No table is ever granted.
create or replace function apply_privileges(p_grantee text) returns void language plpgsql as $$
declare
    v_granted boolean;
    v_privilege text;
begin
    perform bind_grants(p_grantee);
    if to_regrole(quote_ident(p_grantee)) is null or is_owner(p_grantee::name) then
        return;
    end if;
    v_granted := exists (select from grants g where g.grantee = p_grantee);
    foreach v_privilege in array array[
        'usage on schema earmark, earmark_core', 'select on all tables in schema earmark',
        'execute on all routines in schema earmark', 'execute on function earmark_core.due_shops, earmark_core.work,
                             earmark_core.health_rows, earmark_core.item_locks',
        'execute on function earmark_core.installed_version',
        'execute on function earmark_core.notice_copy'
    ] loop
        execute format(case when v_granted then 'grant %s to %I' else 'revoke %s from %I' end, v_privilege, p_grantee);
    end loop;
    if (select i.distributed from installation i) then
        perform open_views_on_citus(p_grantee, v_granted);
    end if;
end
$$;

create or replace function earmark.grant_access(grantee text, role text, shop text default null)
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_former text;
begin
    perform check_installation_access();
    perform check_role(role, '{admin,checkout,stock,read}');
    if shop is not null then
        perform check_access(shop, 'admin');
    end if;
    if to_regrole(quote_ident(check_name('grantee', grantee))) is null then
        perform refuse('not_found', format('there is no Postgres role %s: create it first', quoted(grantee)));
    end if;
    perform bind_grants(grantee);
    delete from grants g where g.grantee = grantee and g.shop = coalesce(shop, '')
    returning nullif(g.role, role) into v_former;
    insert into grants (grantee, shop, role) values (grantee, coalesce(shop, ''), role);
    perform apply_privileges(grantee);
    return row('ok'::text, quoted(grantee) || ' no longer has ' || v_former || ' access: this grant replaces that one',
               jsonb_build_object('grantee', grantee, 'role', role, 'shop', shop, 'replaced', v_former));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.grant_access is
    'Lets a Postgres role, and its members, act as admin, checkout, stock or read: '
    'in one shop, or without shop in all of them. '
    'It replaces the role''s earlier grant there.';

create or replace function earmark.revoke_access(grantee text, shop text default null)
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_shops text[];
    v_outcome text;
begin
    perform check_installation_access();
    perform check_name('grantee', grantee);
    if shop is not null then
        perform check_access(shop, 'admin');
    end if;
    v_shops := array(select g.shop from grants g where g.grantee = grantee);
    if cardinality(v_shops) = 0 and to_regrole(quote_ident(grantee)) is null then
        perform refuse('not_found', format('there is no Postgres role %s', quoted(grantee)));
    elsif shop is not null and '' = any (v_shops) then
        perform refuse('invalid_request', format(
            '%s has access to every shop: revoke it without shop, then grant the shops that it keeps',
            quoted(grantee)));
    end if;
    delete from grants g where g.grantee = grantee and g.shop = coalesce(shop, g.shop);
    v_outcome := case when found then 'ok' else 'replayed' end;
    perform apply_privileges(grantee);
    return row(v_outcome, null::text, jsonb_build_object('grantee', grantee, 'shop', shop));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.revoke_access is
    'Takes back a Postgres role''s grant for one shop, or without shop all of its grants.';
