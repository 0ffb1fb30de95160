create or replace view earmark.locations with (security_barrier) as
select l.shop, l.location, l.priority from locations l where l.shop in (select v.shop from visible_shops v);

comment on view earmark.locations is 'Where stock can lie.';
comment on column earmark.locations.shop is 'The shop.';
comment on column earmark.locations.location is 'Its name.';
comment on column earmark.locations.priority is 'Lower ones are drawn on first.';
