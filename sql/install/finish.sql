create or replace function renew_privileges() returns void language plpgsql as $$
declare
    v_grantee text;
begin
    foreach v_grantee in array array(select distinct g.grantee from grants g) loop
        perform apply_privileges(v_grantee);
    end loop;
end
$$;

-- A sale always starts on empty tables, and PL/pgSQL keeps the plans that it makes then. So each
-- entry point (a function with a search_path) gets settings under which only index plans are made.
-- Reports that need whole scans opt out with `set enable_seqscan = on`.
create or replace function finish_install() returns void language plpgsql as $$
declare
    v_distributed boolean := is_distributed('shops'::regclass);
    v_function regprocedure;
begin
    -- Citus was left behind by a dump. Its nodes had drawn outbox ids from ranges of their own.
    if not v_distributed and (select i.distributed from installation i) then
        update installation set distributed = false;
        perform setval('outbox_id_seq', greatest(nextval('outbox_id_seq'), (select max(o.id) from outbox o)));
    end if;

    for v_function in
        select p.oid from pg_proc p
        where p.pronamespace in ('earmark'::regnamespace, 'earmark_core'::regnamespace)
          and p.proconfig::text like '%search_path=%' and not 'enable_seqscan=on' = any (p.proconfig)
    loop
        -- Citus has to see a statement's shop to route it, which a generic plan hides.
        execute format('alter function %s set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off
                        set enable_mergejoin = off set jit = off set plan_cache_mode = %s',
                       v_function, case when v_distributed then 'auto' else 'force_generic_plan' end);
    end loop;

    for v_function in
        select p.oid from pg_proc p
        where p.pronamespace = 'earmark'::regnamespace
           or (p.pronamespace = 'earmark_core'::regnamespace and p.prosecdef)
    loop
        execute format('revoke all on routine %s from public', v_function);
    end loop;
    perform renew_privileges();

    if v_distributed then
        perform spread_functions();
    end if;
end
$$;

-- Every install ends here.
select commit_durably();
select finish_install();
select add_shop('default');
select notice_restore();
