create or replace view earmark.queues with (security_barrier) as
select q.shop, nullif(q.sale, '') as sale, q.sku, q.waiting
from queues q where q.waiting > 0 and q.shop in (select v.shop from visible_shops v);

comment on view earmark.queues is
    'Each queue in which someone waits. earmark.get_reservation() has a waiter''s position.';
comment on column earmark.queues.shop is 'The shop.';
comment on column earmark.queues.sale is 'Null for the waitlist of ordinary stock.';
comment on column earmark.queues.sku is 'The item.';
comment on column earmark.queues.waiting is 'The number of waiters.';
