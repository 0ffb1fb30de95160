create or replace view earmark.blocked_buyers with (security_barrier) as
select b.shop, b.buyer, b.reason, b.blocked_at, b.blocked_by
from blocked_buyers b where b.shop in (select v.shop from visible_shops v);

comment on view earmark.blocked_buyers is 'The buyers whose new reservations are refused.';
comment on column earmark.blocked_buyers.shop is 'The shop.';
comment on column earmark.blocked_buyers.buyer is 'The buyer.';
comment on column earmark.blocked_buyers.reason is 'Why. The buyer is not told.';
comment on column earmark.blocked_buyers.blocked_at is 'Since when.';
comment on column earmark.blocked_buyers.blocked_by is 'The key or Postgres role that did it.';
