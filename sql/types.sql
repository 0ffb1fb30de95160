-- The types that functions pass to each other. Those that are stored are in migrations/.
drop type if exists outcome, request, offer, stock_level, queue_size, placement, passed_limit, movement,
    reservation_set, picks, entrant, cart_batch, settlement, settlement_plan, served_queue, stock_line, need, tally,
    share, cart_shares, claims, turn, adoption, reservation_filter;

-- Units of an item at a location, as in a count. The names of its fields are part of stored hashes.
create type stock_line as (sku text collate "C", location text collate "C", quantity bigint);

-- What a request came to. `code` is ok or replayed, with the reservation, or that of a refusal. Two more never reach
-- a caller: `contended`, where someone's lock is in the way, and `overdue`, where an overdue hold is.
create type outcome as (code text, detail text, fields jsonb, reservation reservations);

-- A request for units. `stored` is the reservation that it is for, where there is one already. The admission fills in
-- the fields after it: `offer_of` has the number of each line's offer, and `counter_of` those of its counters.
create type request as (
    id           text collate "C",
    buyer        text collate "C",
    sale         text collate "C",
    cart         cart_line[],
    hold_seconds integer,
    metadata     jsonb,
    waitlist     boolean,
    identities   text[] collate "C",
    code         text collate "C",
    stored       reservations,
    is_blocked   boolean,
    offer_of     integer[],
    scopes       scope[],
    counter_of   integer[]
);

-- An order from another system, beside its request.
create type adoption as (state state, created_at timestamptz, expires_at timestamptz, payment text collate "C");

create type stock_level as (location text collate "C", free bigint, held bigint, in_sales bigint);

create type queue_size as (head bigint, tail bigint, waiting integer, is_due boolean);

-- What one item has to give, in a sale or in ordinary stock.
create type offer as (
    sale       text collate "C",
    sku        text collate "C",
    terms      sales,
    -- Null where there is no such item.
    stopped    boolean,
    revision   bigint,
    item       sale_terms,
    -- Of a kit, which has no levels: what it is made of, and the number of each component's offer.
    components component[],
    parts      integer[],
    -- The best location first.
    levels     stock_level[],
    queue      queue_size,
    -- Overdue holds or ended sales may have more to give back.
    is_overdue boolean,
    -- A sale's time to take its units has come, and it has yet to.
    is_owed    boolean,
    is_locked  boolean,
    -- The most that may be taken over all locations, where that is less than all.
    allowance  bigint
);

create type placement as (refusal outcome, lines reservation_line[]);

-- The units that a cart's line needs of one offer.
create type need as (line integer, offer integer, location text collate "C", quantity bigint, per_kit integer);

-- A limit in words, and what it is a limit of: holds, these items' units, or else all units.
create type passed_limit as (allowed text, of_holds boolean, skus text[] collate "C", item_group text);

-- A counter, and the numbers of the reservations that change it.
create type tally as (counter quotas, numbers integer[]);

-- For the fast path: what a cart takes in a scope. `cap` is a named limit's.
create type share as (scope scope, units bigint, skus text[] collate "C", quantities bigint[], cap bigint);
create type cart_shares as (scopes scope[], shares share[]);

-- What a batch's requests, by their numbers, would add to counters. Side by side, since a row for each costs more.
create type claims as (
    -- Of named limits and codes.
    requests      integer[],
    scopes        text[] collate "C",
    kinds         text[] collate "C",
    holders       text[] collate "C",
    units         bigint[],
    caps          bigint[],
    -- Of sales other than a cart's own.
    sale_requests integer[],
    sale_counters quotas[],
    -- By request: whether it is left to admit().
    is_known      boolean[]
);

-- Units that pass from one account to another, with each reservation's share. `reason` and `reference` are for
-- movements that differ in them from the rest of their batch. See the table `ledger` for the last three.
create type movement as (
    sku          text collate "C",
    location     text collate "C",
    sale         text collate "C",
    source       account,
    target       account,
    quantity     bigint,
    reservations text[] collate "C",
    quantities   integer[],
    reason       text,
    reference    text collate "C",
    order_sale   text collate "C",
    unmoved      bigint,
    occurred_at  timestamptz
);

-- Reservations in brief: ids[n] is as snapshots[snapshot_of[n]] shows. A crowd's holds share a few snapshots.
create type reservation_set as (ids text[] collate "C", snapshots reservation_snapshot[], snapshot_of integer[]);

-- The API's requests to reserve, each cart once however many ask for it.
create type cart_batch as (
    -- By offer. `demand` is the sum of all that the batch asks of it.
    sales        text[] collate "C",
    skus         text[] collate "C",
    demand       bigint[],
    -- By cart, which has the lines up to its end.
    line_ends    integer[],
    own_sales    text[] collate "C",
    hold_seconds integer[],
    waitlist     boolean[],
    has_code     boolean[],
    -- By line, sorted within a cart as summed() would have them.
    offer_of     integer[],
    locations    text[] collate "C",
    quantities   integer[],
    -- By request.
    ids          text[] collate "C",
    buyers       text[] collate "C",
    cart_of      integer[],
    metadata     jsonb[],
    -- Each request's, parted by a character that no name has.
    identities   text[] collate "C",
    -- As code_key() gives them.
    codes        text[] collate "C",
    -- Whether an earlier request in one of its sales has the same buyer, or one of the same identities.
    is_repeat    boolean[],
    -- Whether any line is in another sale than its cart.
    is_mixed     boolean
);

-- A fulfilment, a refund or a return. `cart` is null for all that is left.
create type settlement as (
    key           text collate "C",
    id            text collate "C",
    cart          cart_line[],
    location      text collate "C",
    restock       boolean,
    restore_limit boolean,
    reason        text,
    -- Why its input is bad, if it is.
    refusal       outcome
);

-- `done` has the units by where they leave or come back. The movements in `freed` have yet to be routed.
create type settlement_plan as (
    result outcome, lines reservation_line[], done cart_line[], moves movement[], freed movement[]
);

create type served_queue as (queue queues, moves movement[], is_behind boolean);

-- The waiters that free units would go to, and the offer without those units.
create type picks as (
    ids          text[] collate "C",
    places       bigint[],
    placements   placement[],
    rest         offer,
    is_cut_short boolean
);

-- A waiter's turn among all of a sale's queues: the lowest key goes first.
create type turn as (key bytea, sku text collate "C");

create type entrant as (
    id text collate "C", sku text collate "C", ticket bigint, quantity integer, location text collate "C", lot bytea
);

-- What a list of reservations is to have. `after_created` is set where it goes by time, and is infinite at its start.
create type reservation_filter as (
    buyer         text collate "C",
    sale          text collate "C",
    sku           text collate "C",
    state         state,
    payment       text collate "C",
    since         timestamptz,
    until         timestamptz,
    newest_first  boolean,
    after_id      text collate "C",
    after_created timestamptz
);
