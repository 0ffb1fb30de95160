select 'warn', format('pid %s of %s has had a transaction open for %s s', a.pid, a.usename, floor(extract(epoch from now() - a.xact_start))),
       format('It keeps vacuum from dead rows, which slows a sale. Have it end, or run: select pg_terminate_backend(%s)', a.pid)
from pg_stat_activity a
where a.datname = current_database() and a.backend_type = 'client backend' and a.pid <> pg_backend_pid()
  and a.xact_start < now() - $2 * interval '1 second'
union all
select 'warn', format('the prepared transaction %L has waited for %s s', p.gid, floor(extract(epoch from now() - p.prepared))),
       'It keeps its locks even across a restart. End it with COMMIT PREPARED or ROLLBACK PREPARED.'
from pg_prepared_xacts p where p.database = current_database() and p.prepared < now() - $2 * interval '1 second'
union all
select 'warn', format('pid %s of %s is in a transaction whose age this role may not see', a.pid, a.usename),
       'Grant pg_read_all_stats to this role.'
from pg_stat_activity a
where a.datname = current_database() and a.backend_type is null and a.usename is not null
  and coalesce(a.backend_xid, a.backend_xmin) is not null
