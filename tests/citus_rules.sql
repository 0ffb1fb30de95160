-- The statements that break a rule for Citus in docs/architecture.md, as far as their text shows.
with recursive names (tables, types, functions) as (
    select (select string_agg(c.relname, '|') from pg_class c
            where c.relnamespace = 'earmark_core'::regnamespace
              and (c.relkind = 'v' or c.oid in (select shop_tables()))),
           (select string_agg(t.typname, '|') from pg_type t
            where t.typnamespace = 'earmark_core'::regnamespace and t.typelem = 0),
           (select string_agg(p.proname, '|') from pg_proc p where p.pronamespace = 'earmark_core'::regnamespace)
), routines as materialized (
    select p.oid, p.proname, p.pronamespace = 'earmark_core'::regnamespace as is_internal,
           p.proconfig::text like '%search_path%' is true as has_path, l.lanname = 'plpgsql' as is_plpgsql,
           pg_get_function_arguments(p.oid) as arguments,
           regexp_replace(p.prosrc, $$--[^\n]*|'[^']*'$$, '', 'g') as body
    from pg_proc p join pg_language l on l.oid = p.prolang
    where p.pronamespace in ('earmark'::regnamespace, 'earmark_core'::regnamespace)
), calls (caller, callee) as materialized (
    select d.objid, d.refobjid from pg_depend d where d.classid = 'pg_proc'::regclass and d.refclassid = d.classid
    union
    select r.oid, c.oid from routines r, regexp_matches(r.body, 'earmark_core\.(\w+)\(', 'g') m, routines c
    where c.proname = m[1]
), need_a_path (oid) as (
    select r.oid from routines r, names n
    where not r.has_path and r.body ~ format('[^\w.](%s)\(|\m(from|join|update) (%s)\M|::(%s)\M',
                                             n.functions, n.tables, n.types)
    union
    select r.oid from need_a_path p join calls c on c.callee = p.oid join routines r on r.oid = c.caller
    where not r.has_path
), statements as materialized (
    select r.proname, r.arguments || split_part(r.body, E'\nbegin', 1) as declarations, s as text,
           (regexp_match(s, '^\s*(?:begin|else)?\s*(\w+)\S* := '))[1] as target
    from routines r, names n, regexp_split_to_table(r.body, ';|\s(loop|then)\n') s
    where r.is_plpgsql and s ~ format('\m(from|join|update|into) (%s)(\s+[a-z(]|\s*$|\))', n.tables)
)
select s.proname, 'assigns with :=' as fault, s.target as name from statements s, names n
where s.declarations ~ format('\m%s (record|%s)\M', s.target, n.types) and s.target is not null
union all
select s.proname, 'calls what needs a search path', c.proname
from statements s, regexp_matches(s.text, '[^\w.](\w+)\(', 'g') m, routines c
where c.proname = m[1] and c.is_internal and c.oid in (select oid from need_a_path)
union all
select s.proname, 'passes a whole row', m[1]
from statements s, names n, regexp_matches(s.text, format('\m(?:from|join) (?:%s) (\w+)', n.tables), 'g') m
where s.text ~ format('\m(%s)\(([^()]*, )?%s[,)]', n.functions, m[1])
union all
select r.proname, 'reads a table in plain SQL', m[1]
from routines r, names n,
     regexp_matches(r.body || coalesce(pg_get_function_sqlbody(r.oid), ''),
                    format('(?i)\m(?:from|join) \(*(?:earmark_core\.)?(%s)\M', n.tables)) m
where not r.is_plpgsql
union all
select r.proname, 'trusts the count of an insert that may skip rows', m[1]
from routines r,
     regexp_matches(r.body, 'insert into (\w+)[^;]*\mselect\M[^;]*on conflict[^;]*;[^;]*\m(?:row_count|found)\M', 'g') m
