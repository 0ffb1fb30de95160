set local search_path = earmark_core, pg_temp;

-- How many days a shop keeps things (null: for ever), and how far the current pass has come. The
-- row is also the lock between a step of retention and a follower that moves back.
create table retention (
    shop               text collate "C" primary key,
    event_days         integer default 30,
    idle_follower_days integer default 90,
    key_days           integer default 30,
    reservation_days   integer default 365,
    due_at             timestamptz not null default '-infinity',
    -- The last reservation id that this pass has looked at.
    swept_to           text collate "C" not null default '',
    ran_at             timestamptz
) with (fillfactor = 50);

-- The units that sales sold through reservations which retention has removed. The audit adds them in.
create table removed_sales (
    shop     text collate "C",
    sale     text collate "C",
    sku      text collate "C",
    location text collate "C",
    sold     bigint not null,
    primary key (shop, sale, sku, location)
);

create index unmatched_payments_by_reservation on unmatched_payments (shop, reservation) where reservation <> '';

-- A row for each event, written only while change data capture is on. Connectors name this table,
-- and Debezium's outbox router expects these columns: neither may be renamed.
create table captured_events (
    shop          text collate "C",
    position      bigint,
    id            text not null,
    aggregatetype text not null,
    aggregateid   text not null,
    type          text not null,
    payload       json not null,
    primary key (shop, position)
);
