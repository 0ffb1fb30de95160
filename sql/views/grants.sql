create or replace view earmark.grants with (security_barrier) as
select g.grantee, g.role, nullif(g.shop, '') as shop from grants g
where is_owner(current_user) or is_member(current_user, g.grantee);

comment on view earmark.grants is 'What Postgres roles may do, as set by earmark.grant_access().';
comment on column earmark.grants.grantee is 'The Postgres role.';
comment on column earmark.grants.role is 'admin, checkout, stock or read.';
comment on column earmark.grants.shop is 'Null: every shop.';
