-- Every key begins with the shop, so that Citus can distribute by it. Names compare bytewise
-- (collation "C"). Secondary indexes are partial, on a predicate that probes by key never state:
-- otherwise a plan made on an empty table may pick one for its shop prefix, and keep it.
-- No foreign key points at a hot row, since checking it would share-lock that row.
set local search_path = earmark_core, pg_temp;

create table shops (
    shop       text collate "C" primary key,
    created_at timestamptz not null,
    audit_due  timestamptz not null,
    audited_at timestamptz,
    findings   integer
);

create table locations (
    shop     text collate "C",
    location text collate "C",
    priority integer not null default 100,
    primary key (shop, location)
);

-- An item's row is the one lock for all of its locations and sales.
create table items (
    shop                text collate "C",
    sku                 text collate "C",
    name                text,
    low_stock_threshold bigint check (low_stock_threshold >= 0),
    stopped             boolean not null default false,
    primary key (shop, sku)
) with (fillfactor = 90);
create index stopped_items on items (shop, sku) where stopped;
create index item_thresholds on items (shop, low_stock_threshold) where low_stock_threshold is not null;

-- Constraints are parsed again for every statement, so the hot tables state theirs tersely.
create table stock (
    shop      text collate "C",
    sku       text collate "C",
    location  text collate "C",
    on_hand   bigint not null default 0,
    available bigint not null default 0,
    in_sales  bigint not null default 0,
    held      bigint not null default 0,
    committed bigint not null default 0,
    shortfall bigint not null default 0,
    primary key (shop, sku, location),
    constraint never_negative check (least(on_hand, available, in_sales, held, committed, shortfall) >= 0),
    constraint figures_add_up check (on_hand + shortfall = available + in_sales + held + committed),
    constraint shortfall_is_paid_first check (shortfall = 0 or available + in_sales = 0)
) with (fillfactor = 50);

-- Apart from stock, so that a count which changes nothing need not lock the item.
create table last_counts (
    shop     text collate "C",
    sku      text collate "C",
    location text collate "C",
    as_of    timestamptz not null,
    primary key (shop, sku, location)
) with (fillfactor = 50);

create table sales (
    shop             text collate "C",
    sale             text collate "C",
    starts_at        timestamptz,
    ends_at          timestamptz,
    hold_seconds     integer not null check (hold_seconds >= 1),
    limit_per_buyer  integer check (limit_per_buyer >= 1),
    mode             text not null,
    paused           boolean not null,
    created_at       timestamptz not null,
    opened_at        timestamptz,
    ended_at         timestamptz,
    holds_per_buyer  integer,
    max_waiting      integer not null,
    max_wait_seconds integer not null,
    draws_at         timestamptz,
    -- Secret until the draw.
    seed             text,
    drawn_at         timestamptz,
    drawn_entries    integer,
    proof_of_work    integer check (proof_of_work >= 1),
    primary key (shop, sale),
    check (starts_at < ends_at)
);
create index sales_to_open on sales (shop, starts_at) where opened_at is null and ended_at is null;
create index sales_to_end on sales (shop, ends_at) where ended_at is null;
create index sales_to_draw on sales (shop, draws_at) where mode = 'draw' and drawn_at is null and ended_at is null;

create table sale_items (
    shop            text collate "C",
    sale            text collate "C",
    sku             text collate "C",
    location        text collate "C",
    quantity        bigint not null default 0,
    available       bigint not null default 0,
    held            bigint not null default 0,
    sold            bigint not null default 0,
    lost            bigint not null default 0,
    handed_back     bigint not null default 0,
    limit_per_buyer integer,
    live            boolean not null default true,
    primary key (shop, sale, sku, location),
    constraint never_negative check (least(available, held, sold, lost, handed_back) >= 0),
    constraint figures_add_up check (quantity = available + held + sold + lost + handed_back)
) with (fillfactor = 50);
create index live_sale_items on sale_items (shop, sku) where live;

-- How the API has answered requests to reserve in each sale. A refusal writes nothing of its own,
-- so each process counts in memory and adds its counts here.
create table sale_outcomes (
    shop     text collate "C",
    sale     text collate "C",
    outcome  text collate "C",
    requests bigint not null,
    primary key (shop, sale, outcome)
) with (fillfactor = 50);

-- `cap` is the sale's limit as it stood when the buyer last took units.
create table buyers (
    shop     text collate "C",
    sale     text collate "C",
    buyer    text collate "C",
    first_id text collate "C" not null,
    used     bigint not null,
    cap      bigint not null,
    primary key (shop, sale, buyer),
    constraint within_limit check (used between 0 and cap)
) with (fillfactor = 50);

create type state as enum ('held', 'confirmed', 'released', 'expired', 'queued', 'rejected');

create type cart_line as (sku text collate "C", location text collate "C", quantity bigint);

-- Batches answer with whole rows of this table, and events store them: add columns only at the
-- end, and without a default. Nearly every row is updated once, often with all of its page's
-- neighbours, so each page keeps room for that and the indexes need not change.
create table reservations (
    shop           text collate "C",
    id             text collate "C",
    state          state not null,
    version        integer not null,
    created_at     timestamptz not null,
    expires_at     timestamptz,
    buyer          text collate "C" not null,
    sale           text collate "C",
    skus           text[] collate "C" not null,
    locations      text[] collate "C" not null,
    quantities     integer[] not null,
    fulfilled      integer[],
    refunded       integer[],
    returned       integer[],
    payment        text collate "C",
    metadata       jsonb,
    -- Of one that has waited: its number on arrival, its position then, and why it was rejected.
    ticket         bigint,
    position       integer,
    reason         text,
    -- A buyer's first reservation in a sale is found through buyers.first_id, which spares the
    -- commonest hold an index entry.
    is_first       boolean not null,
    asked_seconds  integer,
    -- The cart as asked for, where it named a location; and the first request's, once amended.
    asked_lines    cart_line[],
    first_lines    cart_line[],
    former_skus    text[] collate "C",
    lines_version  integer,
    changed_at     timestamptz,
    -- Confirmed late, from ordinary stock, after its sale had ended.
    outside_sale   boolean,
    -- Per line, the refunded units that no longer count against the buyer's limit.
    restored       integer[],
    identities     text[] collate "C",
    primary key (shop, id)
) with (fillfactor = 45);
create index reservations_by_buyer on reservations (shop, coalesce(sale, ''), buyer) where not is_first;
create index reservations_by_payment on reservations (shop, payment) where payment is not null;

-- One row for all the holds of a batch, in place of an index entry for each. Holds that were
-- confirmed, released or extended in the meantime are passed over when the row falls due.
create table deadlines (
    shop   text collate "C",
    due_at timestamptz,
    id     bigserial,
    size   integer not null,
    skus   text[] collate "C" not null,
    ids    text[] collate "C" not null,
    primary key (shop, due_at, id)
) with (toast_tuple_target = 8160);

create table unmatched_payments (
    shop        text collate "C",
    payment     text collate "C",
    reservation text collate "C" not null,
    buyer       text collate "C" not null,
    code        text not null,
    created_at  timestamptz not null,
    settled_at  timestamptz,
    settled_by  text,
    note        text,
    primary key (shop, payment)
);

create table request_keys (
    shop        text collate "C",
    key         text collate "C",
    fingerprint bytea not null,
    created_at  timestamptz not null,
    answer      jsonb,
    primary key (shop, key)
);
create index request_keys_by_age on request_keys (shop, created_at) where created_at is not null;

-- The ledger is double-entry: units pass from one account to another, so its sums always meet the
-- stock equation. `outside` is the world beyond the shelf; `shortfall` is a debt.
create type account as enum ('outside', 'available', 'in_sales', 'held', 'committed', 'shortfall');

create type movement as (
    sku          text collate "C",
    location     text collate "C",
    sale         text collate "C",
    source       account,
    target       account,
    quantity     bigint,
    reservations text[] collate "C",
    quantities   integer[]
);

create table ledger (
    shop         text collate "C",
    sku          text collate "C",
    at           timestamptz,
    id           bigserial,
    quantity     bigint not null,
    source       account not null,
    target       account not null,
    location     text collate "C" not null,
    sale         text collate "C",
    kind         text not null,
    actor        text not null,
    reason       text,
    reference    text collate "C",
    reservations text[] collate "C",
    quantities   integer[],
    primary key (shop, sku, at, id)
);

create function refuse_ledger_change() returns trigger language plpgsql as $$
begin
    if tg_op = 'DELETE' and current_setting('earmark.dropping_shop', true) = old.shop then
        return old;
    end if;
    raise exception 'the ledger is append-only' using hint = 'Correct stock with earmark.count() or earmark.repair().';
end
$$;
create trigger append_only before update or delete on ledger for each row execute function refuse_ledger_change();
create trigger never_truncated before truncate on ledger execute function refuse_ledger_change();

-- What a set of items has to offer. A slot is one item at one location; item k has the slots from
-- first_slot[k] to first_slot[k + 1] - 1, best location first.
create type supply as (
    skus        text[] collate "C",
    first_slot  integer[],
    locations   text[] collate "C",
    free        bigint[],
    unsold      bigint[],
    stopped     boolean[],
    item_limits integer[],
    overdue     text[] collate "C",
    awaited     boolean,
    -- Where each slot's row of `stock` lies, for as long as its item stays locked. Null in a sale.
    stock_rows  tid[]
);

create type placement as (
    refusal    text,
    slots      integer[],
    skus       text[] collate "C",
    locations  text[] collate "C",
    quantities integer[]
);
