-- Runs last in every install.
--
-- A sale always starts on empty tables, and PL/pgSQL keeps the plans that it makes then. So each
-- entry point (a function with a search_path) gets settings under which only index plans are made.
-- Reports that need whole scans opt out with `set enable_seqscan = on`.
do $$
declare
    v_function regprocedure;
begin
    for v_function in
        select p.oid from pg_proc p
        where p.pronamespace in ('earmark'::regnamespace, 'earmark_core'::regnamespace)
          and p.proconfig is not null and p.proconfig::text like '%search_path=%' and not 'enable_seqscan=on' = any (p.proconfig)
    loop
        execute format('alter function %s set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off
                        set enable_mergejoin = off set jit = off set plan_cache_mode = force_generic_plan', v_function);
    end loop;

    for v_function in
        select p.oid from pg_proc p
        where p.pronamespace = 'earmark'::regnamespace or (p.pronamespace = 'earmark_core'::regnamespace and p.prosecdef)
    loop
        execute format('revoke all on routine %s from public', v_function);
    end loop;
end
$$;

select apply_privileges(g.grantee) from unnest(array(select distinct grantee from grants)) g (grantee);
select add_shop('default');
