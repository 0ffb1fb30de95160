create or replace view earmark.limits with (security_barrier) as
select l.shop, l.name, l.limit_per_buyer
from limits l where l.limit_per_buyer is not null and l.shop in (select v.shop from visible_shops v);

comment on view earmark.limits is 'Each named limit. earmark.sales says which sales count against it.';
comment on column earmark.limits.shop is 'The shop.';
comment on column earmark.limits.name is 'Its name.';
comment on column earmark.limits.limit_per_buyer is 'Units over all of its sales.';
