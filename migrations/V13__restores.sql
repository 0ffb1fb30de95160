set local search_path = earmark_core, pg_temp;

-- Each time that a shop's data went back to an earlier state. Its feed then leaps from `kept_through` to past
-- `skipped_through`, so that no position which may have been given out before is given out again.
create table restores (
    shop            text collate "C",
    skipped_through bigint,
    kept_through    bigint not null,
    at              timestamptz not null,
    cause           text not null,
    resumed_at      timestamptz,
    primary key (shop, skipped_through)
);

-- How many writes each of the API's connections has committed. A process keeps its latest numbers, and so can tell
-- when the database has lost a write.
create table receipts (
    shop       text collate "C",
    connection bigint,
    number     bigint not null,
    at         timestamptz not null,
    primary key (shop, connection)
) with (fillfactor = 10);

-- So that restoring an earlier backup over this database does not bring them back.
create table deleted_webhooks (
    shop text collate "C",
    id   text collate "C",
    primary key (shop, id)
);

-- A dump leaves out what a materialized view holds, and loading it draws a new value. A standby, and pg_upgrade, keep
-- it.
create materialized view storage_mark as select gen_random_uuid() as mark;

-- Where the data was last seen: see is_copy().
alter table installation add storage_mark uuid, add database_oid bigint;

alter table sales add paused_by_restore boolean;

-- The events up to here, which 0.1.0 stored, have ids made of `uid` and their position alone.
alter table feeds add plain_ids_through bigint not null default 0;
update feeds f
set plain_ids_through = f.last_position + (select coalesce(sum(o.size), 0) from outbox o where o.shop = f.shop);
