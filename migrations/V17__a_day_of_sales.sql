set local search_path = earmark_core, pg_temp;

alter table sales add limit_per_group integer;
-- The ids of the named limits that it counts against.
alter table sales add limits text[] collate "C";
alter table sales add admit_per_second integer;
-- The time up to which the pace is used up, and how many waiters had units to get at that step.
alter table sales add paced_until timestamptz;
alter table sales add paced_waiting bigint;
alter table sales add wait_for_refunds boolean not null default false;
alter table sales add allocate_at timestamptz;
alter table sales add allocated_at timestamptz;
alter table sales add public boolean not null default false;
-- Whether any of its items has a row in `sale_terms`. Admission reads those only then.
alter table sales add has_item_terms boolean not null default false;
create index paced_sales on sales (shop) where admit_per_second is not null and ended_at is null;
create index sales_to_allocate on sales (shop, allocate_at)
where allocate_at is not null and allocated_at is null and ended_at is null;
create index public_sales on sales (shop) where public;

-- What a sale says of an item or a kit, and with an empty `sku` its own metadata. It lies apart from the figures,
-- which every hold rewrites.
create table sale_terms (
    shop            text collate "C",
    sale            text collate "C",
    sku             text collate "C",
    limit_per_buyer integer,
    item_group      text collate "C",
    metadata        jsonb,
    is_kit          boolean not null default false,
    component_only  boolean not null default false,
    primary key (shop, sale, sku)
);
insert into sale_terms (shop, sale, sku, limit_per_buyer)
select i.shop, i.sale, i.sku, min(i.limit_per_buyer) from sale_items i
where i.limit_per_buyer is not null group by i.shop, i.sale, i.sku;
update sales s set has_item_terms = true
where exists (select from sale_items i where i.shop = s.shop and i.sale = s.sale and i.limit_per_buyer is not null);
alter table sale_items drop limit_per_buyer;

-- The units that a sale is to take at its `allocate_at`, at a location or with an empty one at any.
create table allocations (
    shop     text collate "C",
    sku      text collate "C",
    sale     text collate "C",
    location text collate "C",
    quantity bigint not null,
    -- What it got. Null until then.
    taken    bigint,
    primary key (shop, sku, sale, location)
);
-- No later than the item's next allocation.
alter table items add allocate_at timestamptz;

-- A limit over several sales. One that is deleted stays for its counters, and its name starts afresh under a new id.
create table limits (
    shop            text collate "C",
    id              text collate "C",
    name            text collate "C" not null,
    -- Null once it is deleted.
    limit_per_buyer integer,
    -- Those that count against it, or have done.
    sales           text[] collate "C" not null default '{}',
    primary key (shop, id)
);
create unique index limit_names on limits (name, shop) where limit_per_buyer is not null;

-- Something that a reservation counts in, besides its own sale, for its lines in `sale`. The kind is `sale` for another
-- sale, `limit` with the id of a named limit, or `code`. One of the kind `kept` has the `units` that go on counting
-- against a named limit, though an exchange has made them ordinary stock.
create type scope as (kind text collate "C", sale text collate "C", limit_id text collate "C", units integer);
alter table reservations add scopes scope[];
alter table reservations alter scopes set statistics 0;
-- As `position`, it is worked out when a waiter is read.
alter table reservations add estimated_wait integer;

-- A sale's name, or the id of a named limit.
alter table quotas rename sale to scope;

alter type reservation_line add attribute item_metadata jsonb;
-- A line's header grows with its ninth field.
alter table reservations set (fillfactor = 47);

alter type earmark.sale_result
    add attribute limit_per_group integer, add attribute limits text[], add attribute admit_per_second integer,
    add attribute wait_for_refunds boolean, add attribute allocate_at timestamptz, add attribute metadata jsonb,
    add attribute public boolean;
alter type earmark.reservation_result
    add attribute estimated_wait_seconds integer, add attribute "group" text, add attribute "limit" text;
