-- What older processes have done in the last $2 seconds, where $1 is this version. Being connected is no sign
-- of life, since a pooler keeps the connections of a process that has gone.
select format('pid %s (%s)', a.pid, concat_ws(', ', nullif(a.application_name, ''), 'role ' || a.usename,
                                              'from ' || host(a.client_addr)))
from pg_stat_activity a, regexp_match(a.application_name, '^earmark/(\d{1,3})\.(\d{1,3})\.(\d{1,3})') version
where a.datname = current_database() and a.pid <> pg_backend_pid()
  -- Another role's session may show nothing but its name.
  and coalesce(a.state <> 'idle' or a.state_change > clock_timestamp() - $2 * interval '1 second', true)
  and case when version is not null then version::integer[] < string_to_array(split_part($1, '-', 1), '.')::integer[]
           -- 0.1.0 gives no version, may be renamed, and lends its name to psql. Its statements give it away.
           when a.state_change is not null then a.query ~ 'earmark_core\.(\w+\(\$1|sales_about_to_open\()'
           else a.application_name = 'earmark' end
union all
-- Only a process sets this, never pg_cron, and none of this version works before the upgrade.
select 'a worker''s heartbeat' from earmark_core.delivery_heartbeat h
where abs(extract(epoch from clock_timestamp()) - h.last_value) < $2
