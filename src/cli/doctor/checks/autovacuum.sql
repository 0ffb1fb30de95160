select 'fail', s.name || ' is off', 'Turn it on. Every reservation leaves dead rows, and sales slow down as they pile up.'
from unnest('{autovacuum,track_counts}'::text[]) s (name) where current_setting(s.name) = 'off'
union all
select 'warn', format('it is off for %s', c.oid::regclass), format('Run: alter table %s reset (autovacuum_enabled)', c.oid::regclass)
from pg_class c, pg_options_to_table(c.reloptions) o
where c.relnamespace = to_regnamespace('earmark_core') and case when o.option_name = 'autovacuum_enabled' then not o.option_value::boolean end
