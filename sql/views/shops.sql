create or replace view earmark.shops with (security_barrier) as
select s.shop, s.created_at from shops s where s.shop in (select v.shop from visible_shops v);

comment on view earmark.shops is 'The tenants. Nothing crosses shops.';
comment on column earmark.shops.shop is 'Its name.';
comment on column earmark.shops.created_at is 'When it was made.';
