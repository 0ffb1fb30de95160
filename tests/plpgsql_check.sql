-- Lists what plpgsql_check finds in Earmark's functions. No rows where all is well.

select f.functionid, f.lineno, f.level, f.message, f.detail
from pg_proc p,
lateral plpgsql_check_function_tb(
    p.oid, coalesce((select min(t.tgrelid) from pg_trigger t where t.tgfoid = p.oid), 0),
    fatal_errors => false, anyelememttype => 'earmark.result'
) f
where p.pronamespace in ('earmark'::regnamespace, 'earmark_core'::regnamespace)
  and p.prolang = (select oid from pg_language where lanname = 'plpgsql')
order by f.functionid::text, f.lineno
