set local search_path = earmark_core, pg_temp;

alter table api_keys drop constraint api_keys_role_check;
alter table api_keys
add constraint api_keys_role_check check (role in ('admin', 'checkout', 'stock', 'read', 'metrics'));

-- The first key, or a value of EARMARK_ADMIN_KEY. The variable's next value revokes it.
alter table api_keys add column is_bootstrap boolean not null default false;
update api_keys k set is_bootstrap = true
where k.shop = 'default' and k.role = 'admin'
  and (k.name = 'EARMARK_ADMIN_KEY'
       or k.name = 'first key' and k.created_at = (select min(o.created_at) from api_keys o where o.shop = 'default'));

-- The role that had the grantee's name, and the database in which that number holds: see database_identity().
alter table grants add column role_oid oid;
alter table grants add column bound_in text;

-- A grantee without privileges has been dropped, unless a restore has just left everyone's out.
do $$
declare
    v_grantee text;
begin
    if exists (select from pg_proc p
               where p.pronamespace = 'earmark'::regnamespace and has_function_privilege('public', p.oid, 'execute'))
    then
        return;
    end if;
    foreach v_grantee in array array(select distinct g.grantee from grants g) loop
        if has_schema_privilege(to_regrole(quote_ident(v_grantee))::oid, 'earmark', 'usage') is not true then
            delete from grants g where g.grantee = v_grantee;
        end if;
    end loop;
end
$$;
