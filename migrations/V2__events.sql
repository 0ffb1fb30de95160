set local search_path = earmark_core, pg_temp;

-- One row holds `size` events of one type: about the reservations in it, or else about `subjects`.
-- JSON is rendered when they are read.
create table outbox (
    shop         text collate "C",
    id           bigserial,
    at           timestamptz not null,
    size         integer not null,
    type         text collate "C" not null,
    reservations reservations[],
    subjects     text[] collate "C",
    data         jsonb[],
    -- A traceparent for all of them, or an object with one for each subject that has any.
    traces       jsonb,
    primary key (shop, id)
);

-- The same rows once they have positions: from last_position - size + 1 to last_position.
create table events (
    shop          text collate "C",
    last_position bigint,
    at            timestamptz not null,
    size          integer not null,
    type          text collate "C" not null,
    reservations  reservations[],
    subjects      text[] collate "C",
    data          jsonb[],
    traces        jsonb,
    primary key (shop, last_position)
);

-- The sequencer's lock and counter. `uid` keeps event ids distinct between installations.
create table feeds (
    shop          text collate "C" primary key,
    uid           text not null,
    source        text not null,
    last_position bigint not null default 0
) with (fillfactor = 10);

-- How far each follower of the feed has come. Retention keeps the events that they still need.
create table cursors (
    shop     text collate "C",
    kind     text collate "C",
    name     text collate "C",
    position bigint not null,
    moved_at timestamptz not null,
    primary key (shop, kind, name)
) with (fillfactor = 50);

-- pglz is too slow for the hot path: use lz4 where Postgres has it, else leave the arrays plain.
do $$
declare
    v_column record;
    v_has_lz4 boolean := (select 'lz4' = any (enumvals) from pg_settings where name = 'default_toast_compression');
begin
    for v_column in
        select a.attrelid::regclass as relation, a.attname
        from pg_attribute a
        join pg_type t on t.oid = a.atttypid and (t.typcategory = 'A' or t.typname = 'jsonb')
        where a.attrelid = any (array['outbox', 'events', 'ledger', 'deadlines']::regclass[])
    loop
        execute format('alter table %s alter %I set %s', v_column.relation, v_column.attname,
                       case when v_has_lz4 then 'compression lz4' else 'storage external' end);
    end loop;
end
$$;

-- No plan needs statistics on arrays or JSON, and gathering them is most of what ANALYZE costs.
do $$
declare
    v_column record;
begin
    for v_column in
        select a.attrelid::regclass as relation, a.attname
        from pg_attribute a
        join pg_class c on c.oid = a.attrelid and c.relkind = 'r' and c.relnamespace = 'earmark_core'::regnamespace
        join pg_type t on t.oid = a.atttypid and (t.typcategory = 'A' or t.typname = 'jsonb')
    loop
        execute format('alter table %s alter %I set statistics 0', v_column.relation, v_column.attname);
    end loop;
end
$$;

-- Tables that work as queues or counters are vacuumed by their dead rows, whatever their size.
do $$
declare
    v_table text;
begin
    foreach v_table in array array['outbox', 'deadlines', 'feeds', 'stock', 'sale_items'] loop
        execute format('alter table %I set (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 1000,
                                            autovacuum_vacuum_cost_delay = 0, vacuum_truncate = off)', v_table);
    end loop;
end
$$;
alter table outbox set (toast.vacuum_truncate = off);
