create or replace view earmark.sale_items with (security_barrier) as
select i.shop, i.sale, i.sku, i.location, i.quantity, i.available, i.held, i.sold, i.lost, i.handed_back,
       sell_through(i.sold, i.quantity) as sell_through, t.limit_per_buyer, t.item_group as "group", t.metadata,
       t.component_only is true as component_only, t.withdrawn is true as withdrawn
from sale_items i left join sale_terms t on t.shop = i.shop and t.sale = i.sale and t.sku = i.sku
where i.shop in (select v.shop from visible_shops v);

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
comment on column earmark.sale_items.handed_back is 'Back in ordinary stock since the end, or since it was withdrawn.';
comment on column earmark.sale_items.limit_per_buyer is 'The item''s own limit, besides the sale''s.';
comment on column earmark.sale_items."group" is 'Items of one group share the sale''s limit_per_group.';
comment on column earmark.sale_items.metadata is 'The shop''s own JSON, such as a price.';
comment on column earmark.sale_items.component_only is 'Whether it is sold only in kits.';
comment on column earmark.sale_items.withdrawn is 'Whether it has been taken off sale.';
