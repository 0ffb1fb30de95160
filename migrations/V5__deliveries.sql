set local search_path = earmark_core, pg_temp;

-- A webhook or a broker. Its row in `cursors` says how far it has followed the feed: every event up
-- to there was delivered, unwanted, or copied to `retries`. The events beyond cost it nothing.
create table endpoints (
    shop              text collate "C",
    id                text collate "C",
    kind              text collate "C" not null check (kind in ('webhook', 'broker')),
    url               text,
    description       text,
    types             text[],
    batch_size        integer,
    concurrency       integer not null,
    secret            text,
    old_secret        text,
    old_secret_until  timestamptz,
    created_at        timestamptz not null,
    disabled_reason   text,

    -- The breaker.
    failures          integer not null default 0,
    first_failed_at   timestamptz,
    paused_until      timestamptz,
    last_error        text,
    last_delivered_at timestamptz,

    -- A summary of its rows in `retries`, so that looking for work reads none of them.
    retrying          integer not null default 0,
    next_retry_at     timestamptz,
    last_attempt      bigint not null default 0,
    skipped           bigint not null default 0,

    -- Each claim raises the token, and a worker's writes count only under the latest.
    lease_token       bigint not null default 0,
    leased_until      timestamptz not null,
    primary key (shop, id)
) with (fillfactor = 30);

-- Events that failed, and those of the same subject behind them. Position 0 is a test event.
create table retries (
    shop            text collate "C",
    endpoint        text collate "C",
    position        bigint,
    subject         text collate "C" not null,
    event           text not null,
    attempts        integer not null default 0,
    first_failed_at timestamptz,
    due_at          timestamptz,
    last_error      text,
    primary key (shop, endpoint, position)
);

create table dead_letters (
    shop       text collate "C",
    endpoint   text collate "C",
    position   bigint,
    subject    text collate "C" not null,
    event      text not null,
    attempts   integer not null,
    last_error text,
    died_at    timestamptz not null,
    primary key (shop, endpoint, position)
);
create index dead_letters_by_age on dead_letters (shop, endpoint, died_at) where attempts > 0;

-- One row holds a round's attempts, numbered from last_attempt - size + 1 to last_attempt.
create table attempts (
    shop         text collate "C",
    endpoint     text collate "C",
    last_attempt bigint,
    size         integer not null,
    any_failed   boolean not null,
    recorded_at  timestamptz not null,
    entries      json not null,
    primary key (shop, endpoint, last_attempt)
);
