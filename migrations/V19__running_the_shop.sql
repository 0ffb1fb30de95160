set local search_path = earmark_core, pg_temp;

alter type reservation_snapshot add attribute confirmed_at timestamptz;
alter type earmark.reservation_result add attribute confirmed_at timestamptz;

-- Of a shipment or a return, which changes no sale's figures: the sale of its line, or empty for none. Rows that
-- 0.1.0 wrote have null.
alter table ledger add order_sale text collate "C";
-- Of an entry that moves nothing: the units that were not restocked, or that a count had included.
alter table ledger add unmoved bigint;
-- When it really happened, where that was before it was booked.
alter table ledger add occurred_at timestamptz;

-- What happened to a reservation and moved no units, so that the ledger does not have it.
create table reservation_changes (
    shop       text collate "C",
    id         text collate "C",
    version    integer,
    at         timestamptz not null,
    kind       text not null,
    actor      text not null,
    reason     text,
    expires_at timestamptz,
    primary key (shop, id, version)
);

alter table sale_terms add withdrawn boolean not null default false;
-- Every item that the kit has been made of. Its orders are found through their ledgers.
alter table items add former_components text[] collate "C";

create index arrivals_by_time on arrivals (shop collate "POSIX", created_at) where id > 0;

-- So that erasing a buyer reads nobody else's rows. Of the events, only these types store a name.
create index events_with_names on events (shop collate "POSIX", type, (subjects[1]))
where type in ('payment.unmatched', 'audit.failed');
create index captured_events_by_subject on captured_events (aggregateid, shop collate "POSIX") where aggregateid <> '';
create index dead_letters_by_subject on dead_letters (subject, shop collate "POSIX") where subject <> '';
create index removed_reservations_by_buyer on removed_reservations (buyer, shop collate "POSIX") where buyer <> '';
create index payments_by_buyer on payments (buyer, shop collate "POSIX") where buyer <> '';
