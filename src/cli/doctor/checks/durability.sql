-- Neon makes a commit durable in its own storage, and turns both settings off.
with host as (select current_setting('neon.timeline_id', true) <> '' as is_neon)
select f.status, f.name || ' is off', f.advice
from host, (values
    ('fail', 'fsync', 'A power cut can corrupt the database. Turn it on, unless your host''s storage makes commits durable by itself.'),
    ('warn', 'full_page_writes', 'A power cut can tear pages. Turn it on, unless the storage never writes part of a page, as with ZFS.')
) f (status, name, advice)
where current_setting(f.name) = 'off' and host.is_neon is not true
union all
select 'ok', 'Neon''s storage makes commits durable', null from host where host.is_neon
