select f.status, f.name || ' is off', f.advice
from (values
    ('fail', 'fsync', 'A power cut can corrupt the database. Turn it on, unless your host''s storage makes commits durable by itself.'),
    ('warn', 'full_page_writes', 'A power cut can tear pages. Turn it on, unless the storage never writes part of a page, as with ZFS.')
) f (status, name, advice)
where current_setting(f.name) = 'off'
