set local search_path = earmark_core, pg_temp;

create schema if not exists earmark;
comment on schema earmark is 'Earmark: the functions and views that people call. See \df+ earmark.* and \dv+ earmark.*';
comment on schema earmark_core is 'Earmark''s own tables and helpers. They may change in any release.';

-- The next three tables are not per shop. On Citus they are copied to every node.
create table api_keys (
    hash       bytea primary key,
    id         text collate "C" not null unique,
    shop       text collate "C" not null,
    name       text not null,
    role       text not null check (role in ('admin', 'checkout', 'stock', 'read')),
    created_at timestamptz not null,
    revoked_at timestamptz
);

-- What Postgres roles may do. An empty shop stands for every shop.
create table grants (
    grantee text collate "C",
    shop    text collate "C",
    role    text not null check (role in ('admin', 'checkout', 'stock', 'read')),
    primary key (grantee, shop)
);

create table installation (
    singleton    boolean primary key default true check (singleton),
    sql_revision integer not null default 0,
    sql_checksum text not null default '',
    distributed  boolean not null default false,
    capturing    boolean not null default false
);
insert into installation default values;

-- Its value means nothing: see await_standby().
create sequence standby_probe;

create type earmark.result as (outcome text, detail text, data jsonb);

create type earmark.item_result as (
    outcome text, detail text, sku text, name text,
    on_hand bigint, available bigint, in_sales bigint, held bigint, committed bigint, shortfall bigint,
    low_stock_threshold bigint, stopped boolean, locations jsonb, created boolean
);

create type earmark.sale_result as (
    outcome text, detail text, sale text, state text, starts_at timestamptz, ends_at timestamptz,
    ended_at timestamptz, hold_seconds integer, limit_per_buyer integer, mode text, items jsonb, created boolean,
    holds_per_buyer integer, max_waiting integer, max_wait_seconds integer, waiting bigint, draws_at timestamptz, draw jsonb,
    proof_of_work integer
);

create type earmark.reservation_result as (
    outcome text, detail text, id text, state text, buyer text, sale text, version integer, lines jsonb,
    created_at timestamptz, expires_at timestamptz, payment text, metadata jsonb, reservations text[], position integer, reason text
);

comment on type earmark.result is 'An outcome (ok, replayed, or a refusal''s code), its cause, and what the call has to report.';
comment on type earmark.item_result is 'An outcome, its cause, and the item with its figures over all locations.';
comment on type earmark.sale_result is 'An outcome, its cause, and the sale.';
comment on type earmark.reservation_result is
    'An outcome, its cause, and the reservation. sold_out lists the short lines in lines; limit_reached lists the ids that use up the limit in reservations.';
