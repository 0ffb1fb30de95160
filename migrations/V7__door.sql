set local search_path = earmark_core, pg_temp;

-- What buyer tokens are signed with. Checking a signature takes the secret itself, so no hash will
-- do. A built-in secret is the one with which Earmark signs tokens and challenges, and is never shown.
create table signing_secrets (
    shop       text collate "C",
    id         text collate "C",
    name       text not null,
    secret     text,
    built_in   boolean not null,
    created_at timestamptz not null,
    revoked_at timestamptz,
    primary key (shop, id),
    constraint erased_when_revoked check ((secret is null) = (revoked_at is not null))
);
create unique index one_built_in_secret on signing_secrets (shop) where built_in and revoked_at is null;

-- A challenge's signature covers its expiry, so the key can begin with that, and serves pruning too.
create table spent_proofs (
    shop        text collate "C",
    expires_at  timestamptz,
    nonce       text collate "C",
    reservation text collate "C" not null,
    primary key (shop, expires_at, nonce)
);
