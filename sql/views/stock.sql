create or replace view earmark.stock with (security_barrier) as
select i.shop, i.sku, coalesce(s.location, 'main') as location, coalesce(s.on_hand, 0) as on_hand,
       coalesce(s.available, 0) as available, coalesce(s.in_sales, 0) as in_sales, coalesce(s.held, 0) as held,
       coalesce(s.committed, 0) as committed, coalesce(s.shortfall, 0) as shortfall, i.name,
       i.low_stock_threshold, i.stopped
from items i left join stock s on s.shop = i.shop and s.sku = i.sku
where i.components is null and i.shop in (select v.shop from visible_shops v);

comment on view earmark.stock is
    'Each item at each location: on_hand + shortfall = available + in_sales + held + committed.';
comment on column earmark.stock.shop is 'The shop.';
comment on column earmark.stock.sku is 'The item.';
comment on column earmark.stock.location is 'Where the units lie.';
comment on column earmark.stock.on_hand is 'Units on the shelf.';
comment on column earmark.stock.available is 'Can be reserved outside any sale.';
comment on column earmark.stock.in_sales is 'Set aside for sales and not yet taken.';
comment on column earmark.stock.held is 'In unpaid reservations.';
comment on column earmark.stock.committed is 'Paid and not yet shipped.';
comment on column earmark.stock.shortfall is 'Promised units that a count found missing.';
comment on column earmark.stock.name is 'The item''s name.';
comment on column earmark.stock.low_stock_threshold is 'stock.low is emitted when available + in_sales falls to this.';
comment on column earmark.stock.stopped is 'Whether new reservations of the item are refused.';
