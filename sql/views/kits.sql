create or replace view earmark.kits with (security_barrier) as
select i.shop, i.sku, i.name, to_jsonb(i.components) as components,
       min(div((select coalesce(sum(s.available), 0) from stock s where s.shop = i.shop and s.sku = c.sku),
               c.quantity))::bigint as available,
       i.stopped
from items i, unnest(i.components) c where i.components is not null and i.shop in (select v.shop from visible_shops v)
group by i.shop, i.sku, i.name, to_jsonb(i.components), i.stopped;

comment on view earmark.kits is 'Each kit. It has no units of its own, so earmark.stock leaves it out.';
comment on column earmark.kits.shop is 'The shop.';
comment on column earmark.kits.sku is 'The kit.';
comment on column earmark.kits.name is 'Its name.';
comment on column earmark.kits.components is 'What one is made of.';
comment on column earmark.kits.available is 'How many can be made of ordinary stock.';
comment on column earmark.kits.stopped is 'Whether new reservations of it are refused.';
