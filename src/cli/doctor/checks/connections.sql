-- The tightest of the limits on the server, the database and the role.
select case when l.free <= 0 then 'fail' when l.free < $3 then 'warn' else 'ok' end,
       format('%s of %s are free, under %s', greatest(l.free, 0), l.most, l.name),
       case when l.free < $3 then format('One more Earmark process needs up to %s. Raise the limit, or lower --pool-size.', $3) end
from (
    select c.name, c.most, c.most - c.used as free
    from (values
        ('max_connections', current_setting('max_connections')::integer - current_setting('superuser_reserved_connections')::integer,
         (select sum(d.numbackends) from pg_stat_database d)),
        ('the database''s limit', (select d.datconnlimit from pg_database d where d.datname = current_database()),
         (select count(*) from pg_stat_activity a where a.datname = current_database())),
        ('the role''s limit', (select r.rolconnlimit from pg_roles r where r.rolname = session_user),
         (select count(*) from pg_stat_activity a where a.usename = session_user))
    ) c (name, most, used)
    where c.most >= 0 order by free limit 1
) l
