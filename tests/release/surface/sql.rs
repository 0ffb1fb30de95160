//! Functions, views and event types, from the catalog. The docs give arguments by place, and
//! columns only by name.

use super::Lines;
use crate::support::Session;

const QUERY: &str = r"
    with routines as (
        select p.*, case p.prokind when 'p' then 'procedure' else 'function' end || ' earmark.' || p.proname as name
        from pg_proc p where p.pronamespace = 'earmark'::regnamespace
    ), arguments as (
        select r.name, a.label, format_type(a.type, null) as type, coalesce(a.mode, 'i') = 'i' as is_input,
               pg_get_function_arg_default(r.oid, a.n::integer) as fallback,
               row_number() over (partition by r.oid, coalesce(a.mode, 'i') = 'i' order by a.n) as place
        from routines r,
             unnest(coalesce(r.proallargtypes, r.proargtypes::oid[]), r.proargnames, r.proargmodes) with ordinality a (type, label, mode, n)
    ), relations as (
        select c.oid, case c.relkind when 'v' then 'view' when 'c' then 'type' else 'table' end || format(' %s.%s', n.nspname, c.relname) as name
        from pg_class c join pg_namespace n on n.oid = c.relnamespace
        where n.nspname = 'earmark' or (n.nspname, c.relname) = ('earmark_core', 'captured_events')
    )
    select name as line from routines
    union all select format('%s returns %s%s', name, case when proretset then 'setof ' end, replace(format_type(prorettype, null), 'earmark.', '')) from routines
    union all select format('%s takes %s %s %s', name, to_char(place, 'FM00'), label, type) from arguments where is_input
    union all select format('%s gives %s %s', name, label, type) from arguments where not is_input
    union all select format('%s requires %s', name, label) from arguments where is_input and fallback is null
    union all select format('%s defaults %s to %s', name, label, regexp_replace(fallback, '::[a-z \[\]]+$', '')) from arguments where fallback !~ '^NULL|earmark_core' and label <> 'shop'
    union all select name from relations
    union all select format('%s gives %s %s', r.name, a.attname, format_type(a.atttypid, null))
              from relations r join pg_attribute a on a.attrelid = r.oid and a.attnum > 0 and not a.attisdropped
    union all select 'event earmark.' || unnest(earmark_core.event_types())";

pub async fn lines(sql: &Session) -> Lines {
    sql.rows(QUERY).await.iter().map(|row| row["line"].as_str().unwrap().to_owned()).collect()
}
