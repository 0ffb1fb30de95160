set local search_path = earmark_core, pg_temp;

-- The line of waiters for one item: in a sale, or with an empty `sale` in ordinary stock. It is
-- changed under the item's lock. Places are numbered from 1. A waiter's place is its ticket, unless
-- a draw has given it another.
create table queues (
    shop          text collate "C",
    sku           text collate "C",
    sale          text collate "C",
    -- The first place that is still taken, and the last that was given out.
    head          bigint not null default 1,
    tail          bigint not null default 0,
    -- A bit for each place from the head on, set where the waiter has gone, up to the last such.
    -- A position is then a subtraction and a count of bits, however long the line is.
    gone          varbit not null default '',
    waiting       integer not null default 0,
    -- Rises whenever a position may have changed, so that watchers can poll this row alone.
    changes       bigint not null default 0,
    -- When it next needs attention. Null while nobody waits.
    due_at        timestamptz,
    drawn_through bigint not null default 0,
    -- Whoever waits at or before this place is rejected. Their rows are swept up afterwards.
    cut_through   bigint not null default 0,
    -- The last place and the reason of each cut that may not be swept yet, in order.
    cut_ends      bigint[] not null default '{}',
    cut_reasons   text[] not null default '{}',
    sweeping      boolean not null default false,
    primary key (shop, sku, sale)
) with (fillfactor = 50);
create index queues_due on queues (shop, due_at) where due_at is not null;
create index queues_to_sweep on queues (shop) where sweeping;

-- The waiters that one batch brought, at the places up to last_place. A row is never updated.
create table queue_entries (
    shop       text collate "C",
    sku        text collate "C",
    sale       text collate "C",
    last_place bigint,
    size       integer not null,
    since      timestamptz not null,
    smallest   integer not null,
    ids        text[] collate "C" not null,
    quantities integer[] not null,
    locations  text[] collate "C" not null,
    primary key (shop, sku, sale, last_place)
) with (toast_tuple_target = 8160);

-- The place that a draw gave to each ticket, in blocks. It spares the draw an update of every entrant.
create table drawn_places (
    shop   text collate "C",
    sku    text collate "C",
    sale   text collate "C",
    block  bigint,
    places bigint[] not null,
    primary key (shop, sku, sale, block)
) with (toast_tuple_target = 8160);

-- A draw as it is published: all of the sale's entries in their drawn order, in blocks.
create table draw_results (
    shop      text collate "C",
    sale      text collate "C",
    last_rank integer,
    ids       text[] collate "C" not null,
    skus      text[] collate "C" not null,
    primary key (shop, sale, last_rank)
);

-- Each time that an identity takes units. The units used are summed from the reservations, so
-- nothing here needs giving back. Two transactions that overlook each other collide on `n`.
create table identity_uses (
    shop     text collate "C",
    sale     text collate "C",
    identity text collate "C",
    n        bigint,
    id       text collate "C" not null,
    primary key (shop, sale, identity, n)
);

create table blocked_buyers (
    shop       text collate "C",
    buyer      text collate "C",
    reason     text,
    blocked_at timestamptz not null,
    blocked_by text not null,
    primary key (shop, buyer)
);

-- Who would be served from which slots, and the units that would be left.
create type picks as (ids text[] collate "C", places bigint[], placements placement[], free bigint[], is_cut_short boolean);

create type entrant as (id text collate "C", sku text collate "C", ticket bigint, quantity integer, location text collate "C", lot bytea);
