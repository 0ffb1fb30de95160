create or replace view earmark.signing_secrets with (security_barrier) as
select s.shop, s.id, s.name, s.built_in, s.created_at, s.revoked_at from signing_secrets s
where s.shop in (select v.shop from administered_shops v);

comment on view earmark.signing_secrets is 'The secrets that sign buyer tokens, without their text.';
comment on column earmark.signing_secrets.shop is 'The shop.';
comment on column earmark.signing_secrets.id is 'The kid of its tokens. Names it to earmark.revoke_signing_secret().';
comment on column earmark.signing_secrets.name is 'What it is for.';
comment on column earmark.signing_secrets.built_in is
    'Earmark made it, to sign the tokens and challenges that it issues.';
comment on column earmark.signing_secrets.created_at is 'When it was made.';
comment on column earmark.signing_secrets.revoked_at is 'Null while it works.';
