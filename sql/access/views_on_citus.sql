-- Citus sends a view's query to the nodes as the caller, who may read no table. So once a role has a
-- grant there, each view reads through a function that runs as the owner, one shop at a time. Such a
-- function takes no filter but the shop, which is why the views are otherwise left as they are.

-- What visible_shops and administered_shops say, of the caller of a SECURITY DEFINER function.
create or replace function may_view(p_shop text, p_needed text) returns boolean language plpgsql stable as $$
begin
    return may(p_shop, p_needed) or (p_needed = 'read' and pg_has_role(caller(), 'pg_read_all_data', 'usage'));
end
$$;

create or replace function viewable_shops(p_needed text) returns setof text
language plpgsql stable security definer set search_path = earmark_core, pg_temp as $$
declare
    v_shops text[] := array(select s.shop from shops s);
begin
    return query select s.shop from unnest(v_shops) s (shop) where may_view(s.shop, p_needed);
end
$$;

create or replace function viewable_grants() returns table (grantee text, role text, shop text)
language plpgsql stable security definer set search_path = earmark_core, pg_temp as $$
declare
    v_caller name := caller();
    v_is_owner boolean := is_owner(v_caller);
begin
    return query
    select g.grantee, g.role, nullif(g.shop, '') from grants g where v_is_owner or is_member(v_caller, g.grantee);
end
$$;

-- Points a view at its new definition, whose columns `r` are cast to the types and collations that it has.
create or replace function repoint_view(p_view regclass, p_shop text, p_source text) returns void language plpgsql as $$
begin
    execute format('create or replace view %s with (security_barrier) as select %s from %s', p_view, (
        select string_agg(format('%s::%s %s as %I',
                                 case when a.attname = 'shop' then p_shop else format('r.%I', a.attname) end,
                                 format_type(a.atttypid, a.atttypmod),
                                 'collate ' || nullif(a.attcollation, 0)::regcollation, a.attname),
                          ', ' order by a.attnum)
        from pg_attribute a where a.attrelid = p_view), p_source);
end
$$;

-- An install puts the plain views back, and then calls this again.
create or replace function open_views_on_citus(p_grantee text, p_granted boolean) returns void language plpgsql as $$
declare
    v_propagation text := current_setting('citus.enable_ddl_propagation');
    v_view record;
    v_function regprocedure;
begin
    -- Only the coordinator's views change.
    perform set_config('citus.enable_ddl_propagation', 'off', true);
    for v_view in
        select c.oid, 'view_of_' || c.relname as reader, rtrim(d.query, ';') as query,
               case when d.query ~ 'administered_shops' then 'admin' else 'read' end as needed,
               (select string_agg(format('%I %s', a.attname, format_type(a.atttypid, a.atttypmod)), ', '
                                  order by a.attnum)
                from pg_attribute a where a.attrelid = c.oid) as columns
        from pg_class c, pg_get_viewdef(c.oid) d (query)
        where c.relnamespace = 'earmark'::regnamespace and c.relkind = 'v' and d.query ~ '(visible|administered)_shops'
    loop
        execute format('create or replace function %I(p_shop text) returns setof record
                        language plpgsql stable security definer
                        set search_path = earmark_core, pg_temp set enable_seqscan = on set jit = off as %L',
                       v_view.reader,
                       format('begin if may_view(p_shop, %L) then return query execute %L using p_shop; end if; end',
                              v_view.needed, format('select * from (%s) v where v.shop = $1', v_view.query)));
        perform repoint_view(v_view.oid, 's.shop',
                             format('viewable_shops(%L) s (shop), %I(s.shop) r (%s)', v_view.needed, v_view.reader,
                                    v_view.columns));
    end loop;
    if pg_get_viewdef(to_regclass('earmark.grants')) !~ 'viewable_grants' then
        perform repoint_view(to_regclass('earmark.grants'), 'r.shop', 'viewable_grants() r');
    end if;
    perform set_config('citus.enable_ddl_propagation', v_propagation, true);

    for v_function in
        select p.oid from pg_proc p
        where p.pronamespace = 'earmark_core'::regnamespace and p.proname ~ '^(view_of|viewable)_'
    loop
        execute format('revoke all on function %s from public', v_function);
        execute format('grant execute on function %s to pg_read_all_data', v_function);
        execute format(case when p_granted then 'grant all on function %s to %I'
                            else 'revoke all on function %s from %I' end,
                       v_function, p_grantee);
    end loop;
end
$$;
