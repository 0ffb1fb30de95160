set local search_path = earmark_core, pg_temp;

do $$
declare
    v_has_lz4 boolean := (select 'lz4' = any (enumvals) from pg_settings where name = 'default_toast_compression');
    v_column record;
begin
    for v_column in
        select c.relname, a.attname
        from pg_attribute a
        join pg_class c on c.oid = a.attrelid and c.relkind = 'r' and c.relnamespace = 'earmark_core'::regnamespace
        join pg_type t on t.oid = a.atttypid and (t.typcategory in ('A', 'V') or t.typname = 'jsonb')
    loop
        -- No plan needs statistics on arrays or JSON, and gathering them is most of what ANALYZE costs.
        execute format('alter table %I alter %I set statistics 0', v_column.relname, v_column.attname);
        -- A row of these holds a whole batch, and pglz is too slow for the hot path.
        if v_column.relname in ('outbox', 'events', 'ledger', 'deadlines', 'queues', 'queue_entries', 'drawn_places', 'draw_results') then
            execute format('alter table %I alter %I set %s', v_column.relname, v_column.attname,
                           case when v_has_lz4 then 'compression lz4' else 'storage external' end);
        end if;
    end loop;
end
$$;

-- Tables that work as queues or counters are vacuumed by their dead rows, whatever their size.
do $$
declare
    v_table text;
begin
    foreach v_table in array array['outbox', 'deadlines', 'feeds', 'stock', 'sale_items', 'queues', 'queue_entries', 'retries'] loop
        execute format('alter table %I set (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 1000,
                                            autovacuum_vacuum_cost_delay = 0, vacuum_truncate = off)', v_table);
    end loop;
end
$$;
alter table outbox set (toast.vacuum_truncate = off);
