set local search_path = earmark_core, pg_temp;

-- Types that are never stored are made by sql/types.sql.
drop type picks, entrant, placement, supply, movement;

alter type earmark.reservation_result
    add attribute identity text, add attribute line_full boolean, add attribute buyer_blocked boolean,
    add attribute starts_at timestamptz;
comment on type earmark.reservation_result is
    'An outcome, its cause, and the reservation. A refusal has the further fields that it has over HTTP.';

-- `restored` counts the refunded units that no longer count against a limit. A null count is 0.
create type reservation_line as (
    quantity  integer,
    sku       text collate "C",
    location  text collate "C",
    sale      text collate "C",
    fulfilled integer,
    refunded  integer,
    returned  integer,
    restored  integer
);

-- A reservation as an event shows it, but for its buyer and metadata, which never change and are stored once.
create type reservation_snapshot as (
    created_at timestamptz,
    expires_at timestamptz,
    state      state,
    version    integer,
    sale       text collate "C",
    payment    text collate "C",
    lines      reservation_line[]
);

alter table reservations rename to old_reservations;
alter index reservations_pkey rename to old_reservations_pkey;
drop index reservations_by_buyer;
drop index reservations_by_payment;

-- Nearly every row is updated once, often with all of its page's neighbours. So each page keeps room
-- for that, and no index has a column that changes.
create table reservations (
    created_at         timestamptz not null,
    expires_at         timestamptz,
    state              state not null,
    version            integer not null,
    sale               text collate "C",
    payment            text collate "C",
    lines              reservation_line[] not null,
    shop               text collate "C" not null,
    id                 text collate "C" not null,
    buyer              text collate "C" not null,
    metadata           jsonb,
    -- Of one that has waited: its number on arrival, its position then, and why it was rejected.
    ticket             bigint,
    position           integer,
    reason             text,
    -- True for a buyer's first reservation in a sale, else null. See `quotas`.
    is_first           boolean,
    identities         text[] collate "C",
    -- Those of the identities that had an earlier reservation in the sale.
    counted_identities text[] collate "C",
    asked_seconds      integer,
    -- The cart as asked for, where it named a location; and the first request's, once amended.
    asked_lines        cart_line[],
    first_lines        cart_line[],
    former_skus        text[] collate "C",
    lines_version      integer,
    changed_at         timestamptz,
    -- Set only by this migration: 0.1.0 confirmed it after its sale's end, outside the sale's figures.
    outside_sale       boolean,
    confirmed_at       timestamptz
) with (fillfactor = 45);

create function lines_of(r old_reservations) returns reservation_line[] language plpgsql immutable
set search_path = earmark_core, pg_temp as $$
declare
    v_lines reservation_line[];
begin
    for l in 1 .. cardinality(r.skus) loop
        v_lines[l] := row(r.quantities[l], r.skus[l], r.locations[l], r.sale, r.fulfilled[l], r.refunded[l],
                          r.returned[l], r.restored[l]);
    end loop;
    return v_lines;
end
$$;

-- Payments that confirmed a reservation have no `refusal`.
create table payments (
    shop        text collate "C",
    payment     text collate "C",
    reservation text collate "C",
    refusal     text,
    created_at  timestamptz not null,
    settled_at  timestamptz,
    settled_by  text,
    note        text,
    -- Of a refused payment, which a restore may bring back without its reservation.
    buyer       text collate "C",
    primary key (shop, payment, reservation)
);

-- What a buyer or an identity has taken in a sale, besides its first reservation. That one is its own
-- counter: a unique index allows only one, which spares the commonest hold a second row.
create table quotas (
    shop       text collate "C",
    sale       text collate "C",
    kind       text collate "C",
    holder     text collate "C",
    -- Rises with each admission, so that two which overlook each other cannot both commit.
    version    bigint not null,
    units      bigint not null,
    holds      integer not null,
    -- The units again, item by item.
    skus       text[] collate "C" not null,
    quantities bigint[] not null,
    -- The sale's limit as it stood when the holder last took units.
    cap        bigint,
    -- The holder comes early, since a comparison ends at the first column that differs.
    primary key (shop, holder, sale, kind),
    constraint never_negative check (least(units, holds) >= 0),
    constraint within_limit check (units <= cap)
) with (fillfactor = 50);

-- The reservations that one batch made in a sale, or with an empty `sale` in ordinary stock. Lists page
-- through these rows, so that no hold needs an index entry for them.
create table arrivals (
    shop       text collate "C",
    sale       text collate "C",
    created_at timestamptz,
    id         bigserial,
    ids        text[] collate "C" not null,
    primary key (shop, sale, created_at, id)
) with (toast_tuple_target = 8160);

-- The buyer and metadata of a removed reservation, until the events up to `last_position` are gone too.
create table removed_reservations (
    shop          text collate "C",
    id            text collate "C",
    created_at    timestamptz,
    buyer         text collate "C" not null,
    metadata      jsonb,
    last_position bigint not null,
    primary key (shop, id, created_at)
);
create index removed_reservations_by_position on removed_reservations (shop, last_position) where last_position >= 0;

-- Rises when the terms on which the item is sold change: by a stop, by one of its sales, or by its waiters.
alter table items add revision bigint not null default 0;
-- The smallest quantity that a waiter may want at each location, with '' for any. It may be too low.
alter table queues add smallest jsonb not null default '{"": 1}';

create function all_but(p_all text[], p_but text[]) returns text[] language sql immutable
return (select array_agg(a) from unnest(p_all) a where a <> all (p_but));

insert into reservations
select r.created_at, r.expires_at, r.state, r.version, r.sale, r.payment, lines_of(row(r.*)::old_reservations),
       r.shop, r.id, r.buyer, r.metadata, r.ticket, r.position, r.reason, nullif(r.is_first, false), r.identities,
       case when r.sale is not null and r.identities is not null then all_but(r.identities, array(
           select u.identity from identity_uses u
           where u.shop = r.shop and u.sale = r.sale and u.identity = any (r.identities) and u.n = 1
             and u.id = r.id)) end,
       r.asked_seconds, r.asked_lines, r.first_lines, r.former_skus, r.lines_version, r.changed_at, r.outside_sale,
       case when r.state = 'confirmed' then coalesce(c.at, r.changed_at) end
from old_reservations r
left join (select e.shop, e.id, min(e.at) as at
           from (select e.shop, unnest(e.reservations) as id, e.at from ledger e where e.kind = 'confirm') e
           group by e.shop, e.id) c on c.shop = r.shop and c.id = r.id;

alter table reservations add primary key (shop, id);
-- With the buyer first, most comparisons end there. The other collation keeps a query by buyer, which names it,
-- from the primary key, and the predicate keeps all other queries from this index.
create unique index one_first_per_buyer on reservations (buyer, shop collate "POSIX", sale, is_first)
where buyer is not null;

insert into quotas (shop, sale, kind, holder, version, units, holds, skus, quantities, cap)
select c.shop, c.sale, c.kind, c.holder, 1, sum(c.units), sum(c.holds),
       coalesce(array_agg(c.sku) filter (where c.units > 0), '{}'),
       coalesce(array_agg(c.units) filter (where c.units > 0), '{}'),
       nullif(min(b.cap), 9223372036854775807)
from (select r.shop, r.sale, h.kind, h.holder, l.sku,
             sum(case when r.state in ('held', 'confirmed', 'queued')
                      then l.quantity - coalesce(l.restored, 0) else 0 end) as units,
             count(*) filter (where l.ordinality = 1 and (r.expires_at is not null or r.state = 'queued')) as holds
      from reservations r, unnest(r.lines) with ordinality l,
      lateral (select 'buyer', r.buyer where r.is_first is null
               union all select 'identity', unnest(r.counted_identities)) h (kind, holder)
      where r.sale is not null and (r.is_first is null or r.counted_identities is not null)
      group by r.shop, r.sale, h.kind, h.holder, l.sku) c
left join buyers b on c.kind = 'buyer' and (b.shop, b.sale, b.buyer) = (c.shop, c.sale, c.holder)
group by c.shop, c.sale, c.kind, c.holder;

insert into payments
select u.shop, u.payment, u.reservation, u.code, u.created_at, u.settled_at, u.settled_by, u.note, u.buyer
from unmatched_payments u;
insert into payments (shop, payment, reservation, created_at)
select r.shop, r.payment, r.id, coalesce(r.changed_at, r.created_at) from reservations r where r.payment is not null;
create unique index refused_payments on payments (shop, payment) where refusal is not null;
create index refused_payments_by_reservation on payments (shop, reservation) where refusal <> '';

insert into arrivals (shop, sale, created_at, ids)
select r.shop, coalesce(r.sale, ''), r.created_at, array_agg(r.id)
from reservations r group by r.shop, r.sale, r.created_at;

-- The holds of a row now have one time of creation too, by which they are listed.
truncate deadlines;
alter table deadlines add created_at timestamptz not null;
insert into deadlines (shop, due_at, created_at, size, skus, ids)
select r.shop, r.expires_at, r.created_at, count(distinct r.id), array_agg(distinct l.sku), array_agg(distinct r.id)
from reservations r, unnest(r.lines) l where r.state = 'held' group by r.shop, r.expires_at, r.created_at;
create index deadlines_by_creation on deadlines (shop, created_at) where size > 0;

insert into removed_reservations
select distinct on (e.shop, (e.r).id, (e.r).created_at)
       e.shop, (e.r).id, (e.r).created_at, (e.r).buyer, (e.r).metadata, f.last_position
from (select e.shop, unnest(e.reservations) as r from events e
      union all select o.shop, unnest(o.reservations) from outbox o) e
join (select f.shop, f.last_position + (select coalesce(sum(o.size), 0) from outbox o where o.shop = f.shop)
      from feeds f) f (shop, last_position) on f.shop = e.shop
where not exists (select from old_reservations r
                  where r.shop = e.shop and r.id = (e.r).id and r.created_at = (e.r).created_at);

create function ids_of(p_rows old_reservations[]) returns text[] language sql immutable strict
return array(select r.id from unnest(p_rows) r);

create function snapshots_of(p_rows old_reservations[]) returns reservation_snapshot[] language sql immutable strict
return array(select row(r.created_at, r.expires_at, r.state, r.version, r.sale, r.payment,
                        lines_of(r))::reservation_snapshot from unnest(p_rows) r);

-- An event about a reservation has its id in `subjects`, and shows snapshots[snapshot_of[n]]. Without
-- `snapshot_of` the snapshots lie side by side with the subjects.
alter table outbox
    alter subjects type text[] collate "C" using coalesce(subjects, ids_of(reservations)),
    alter reservations type reservation_snapshot[] using snapshots_of(reservations),
    add snapshot_of integer[];
alter table outbox rename reservations to snapshots;
alter table events
    alter subjects type text[] collate "C" using coalesce(subjects, ids_of(reservations)),
    alter reservations type reservation_snapshot[] using snapshots_of(reservations),
    add snapshot_of integer[];
alter table events rename reservations to snapshots;

drop function snapshots_of, ids_of, lines_of, all_but;
drop table old_reservations, buyers, unmatched_payments;

-- A batch's row that fits in a page stays there: moving it out would take longer than all else under the lock.
alter table outbox set (toast_tuple_target = 8160);
alter table events set (toast_tuple_target = 8160);
alter table ledger set (toast_tuple_target = 8160);

do $$
declare
    v_has_lz4 boolean := (select 'lz4' = any (enumvals) from pg_settings where name = 'default_toast_compression');
    v_column record;
begin
    for v_column in
        select c.relname, a.attname
        from pg_attribute a
        join pg_class c on c.oid = a.attrelid and c.relnamespace = 'earmark_core'::regnamespace
        join pg_type t on t.oid = a.atttypid and (t.typcategory = 'A' or t.typname = 'jsonb')
        where c.relname in ('reservations', 'quotas', 'arrivals')
           -- Citus cannot change these settings of a table that it has distributed.
           or c.relname in ('outbox', 'events') and not (select i.distributed from installation i)
    loop
        -- No plan needs statistics on arrays or JSON, and pglz is too slow for the hot path.
        execute format('alter table %I alter %I set statistics 0, alter %2$I set %s', v_column.relname,
                       v_column.attname, case when v_has_lz4 then 'compression lz4' else 'storage external' end);
    end loop;
end
$$;
