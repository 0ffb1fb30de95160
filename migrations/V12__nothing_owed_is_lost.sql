set local search_path = earmark_core, pg_temp;

-- A payment may now be refused for several reservations, and with `not_found` for one that is not there.
drop index refused_payments, refused_payments_by_reservation;
create index refused_payments on payments (shop, payment) where refusal is not null;
-- A probe that names this collation and this predicate can use no other index.
create index refused_payments_by_reservation on payments (shop collate "POSIX", reservation collate "POSIX")
where coalesce(refusal, '') <> '';

-- Payments that got `stale_version`, for as long as their hold lasts.
create table pending_payments (
    shop        text collate "C",
    reservation text collate "C",
    payment     text collate "C",
    created_at  timestamptz not null,
    primary key (shop, reservation, payment)
);

-- Keys and unread events are kept for ever, unless a shop has chosen another period than the former default.
alter table retention alter key_days drop default, alter idle_follower_days drop default;
update retention set key_days = nullif(key_days, 30), idle_follower_days = nullif(idle_follower_days, 90);

drop index dead_letters_by_age;

create type earmark.unmatched_payment as (
    payment     text collate "C",
    reservation text collate "C",
    buyer       text collate "C",
    code        text,
    created_at  timestamptz,
    settled_at  timestamptz,
    settled_by  text,
    note        text,
    cursor      text collate "C"
);
comment on type earmark.unmatched_payment is 'A row of find_unmatched_payments(): the view''s columns, and a cursor.';
