create or replace view earmark.sale_report with (security_barrier) as
select m.shop, m.sale, m.sku, m.hour, sum(m.held)::bigint as held, sum(m.expired)::bigint as expired,
       sum(m.released)::bigint as released, sum(m.confirmed)::bigint as confirmed,
       sum(m.confirmed_late)::bigint as confirmed_late, sum(m.fulfilled)::bigint as fulfilled,
       sum(m.refunded)::bigint as refunded, sum(m.returned)::bigint as returned,
       sum(m.exchanged_in)::bigint as exchanged_in, sum(m.exchanged_out)::bigint as exchanged_out
from sale_movements m where m.shop in (select v.shop from visible_shops v) group by m.shop, m.sale, m.sku, m.hour;

comment on view earmark.sale_report is
    'The units of each sale''s items, hour by hour. For one sale, the function of this name is much faster.';
comment on column earmark.sale_report.shop is 'The shop.';
comment on column earmark.sale_report.sale is 'The sale.';
comment on column earmark.sale_report.sku is 'The item. A kit counts as its components.';
comment on column earmark.sale_report.hour is 'The start of the hour, in UTC.';
comment on column earmark.sale_report.held is 'Taken into holds, also by an amendment.';
comment on column earmark.sale_report.expired is 'Of holds that lapsed, whatever became of them later.';
comment on column earmark.sale_report.released is 'Of holds that were given up or lowered.';
comment on column earmark.sale_report.confirmed is 'Paid.';
comment on column earmark.sale_report.confirmed_late is
    'The part of confirmed that came from no hold: late, or adopted.';
comment on column earmark.sale_report.fulfilled is 'Shipped.';
comment on column earmark.sale_report.refunded is 'Taken back before shipping.';
comment on column earmark.sale_report.returned is 'Shipped and come back, restocked or not.';
comment on column earmark.sale_report.exchanged_in is 'Given to orders by exchanges.';
comment on column earmark.sale_report.exchanged_out is 'Taken from orders by exchanges.';
