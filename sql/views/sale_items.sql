create or replace view earmark.sale_items with (security_barrier) as
select i.shop, i.sale, i.sku, i.location, i.quantity, i.available, i.held, i.sold, i.lost, i.handed_back,
       sell_through(i.sold, i.quantity) as sell_through, i.limit_per_buyer
from sale_items i where i.shop in (select v.shop from visible_shops v);

comment on view earmark.sale_items is 'Each item of each sale, by location.';
comment on column earmark.sale_items.shop is 'The shop.';
comment on column earmark.sale_items.sale is 'The sale.';
comment on column earmark.sale_items.sku is 'The item.';
comment on column earmark.sale_items.location is 'Where the units lie.';
comment on column earmark.sale_items.quantity is 'All units set aside, taken ones included.';
comment on column earmark.sale_items.available is 'Not yet taken.';
comment on column earmark.sale_items.held is 'In unpaid reservations.';
comment on column earmark.sale_items.sold is 'Paid and not refunded.';
comment on column earmark.sale_items.lost is 'Gone to counts, or to refunds without restock.';
comment on column earmark.sale_items.sell_through is 'sold divided by quantity.';
comment on column earmark.sale_items.handed_back is 'Back in ordinary stock since the end.';
comment on column earmark.sale_items.limit_per_buyer is 'The item''s own limit, besides the sale''s.';
