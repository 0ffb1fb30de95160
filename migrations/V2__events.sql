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
