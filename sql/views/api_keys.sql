create or replace view earmark.api_keys with (security_barrier) as
select k.shop, k.id, k.name, k.role, k.created_at, k.revoked_at from api_keys k
where k.shop in (select v.shop from visible_shops v);

comment on view earmark.api_keys is 'API keys, without their secrets.';
comment on column earmark.api_keys.shop is 'The shop.';
comment on column earmark.api_keys.id is 'Names it to earmark.revoke_key(), and in the ledger.';
comment on column earmark.api_keys.name is 'What it is for.';
comment on column earmark.api_keys.role is 'admin, checkout, stock, read or metrics.';
comment on column earmark.api_keys.created_at is 'When it was made.';
comment on column earmark.api_keys.revoked_at is 'Null while it works.';
