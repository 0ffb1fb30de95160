create or replace view earmark.sales with (security_barrier) as
select s.shop, s.sale, sale_state(row(s.*)::sales, statement_timestamp()) as state, s.starts_at, s.ends_at,
       s.hold_seconds, s.limit_per_buyer, s.mode, i.quantity::bigint, i.available::bigint, i.held::bigint,
       i.sold::bigint, i.lost::bigint, sell_through(i.sold, i.quantity) as sell_through,
       s.holds_per_buyer, s.max_waiting, s.max_wait_seconds, s.draws_at, seed_hash(s.seed) as seed_hash,
       case when s.drawn_at is not null then s.seed end as seed, s.drawn_at, s.proof_of_work, s.limit_per_group,
       array(select l.name from limits l where l.shop = s.shop and l.id = any (s.limits) order by l.name) as limits,
       s.admit_per_second, s.wait_for_refunds, s.allocate_at, s.public,
       (select t.metadata from sale_terms t where t.shop = s.shop and t.sale = s.sale and t.sku = '') as metadata,
       array(select t.sku from sale_terms t where t.shop = s.shop and t.sale = s.sale and t.is_kit
             order by t.sku) as kits,
       s.presale_at, s.code_required
from sales s
join (select i.shop, i.sale, sum(i.quantity) as quantity, sum(i.available) as available, sum(i.held) as held,
             sum(i.sold) as sold, sum(i.lost) as lost
      from sale_items i group by i.shop, i.sale) i on i.shop = s.shop and i.sale = s.sale
where s.shop in (select v.shop from visible_shops v);

comment on view earmark.sales is 'Each sale, with its figures over all items.';
comment on column earmark.sales.shop is 'The shop.';
comment on column earmark.sales.sale is 'Its name.';
comment on column earmark.sales.state is 'scheduled, open, paused or ended.';
comment on column earmark.sales.starts_at is 'Null: open at once.';
comment on column earmark.sales.ends_at is 'Null: until it is ended.';
comment on column earmark.sales.hold_seconds is 'How long a hold lasts, unless the request says.';
comment on column earmark.sales.limit_per_buyer is 'Units over all items. Null: no limit.';
comment on column earmark.sales.mode is 'instant, queue or draw.';
comment on column earmark.sales.quantity is 'All units set aside, taken ones included.';
comment on column earmark.sales.available is 'Not yet taken.';
comment on column earmark.sales.held is 'In unpaid reservations.';
comment on column earmark.sales.sold is 'Paid and not refunded.';
comment on column earmark.sales.lost is 'Gone to counts, or to refunds without restock.';
comment on column earmark.sales.sell_through is 'sold divided by quantity.';
comment on column earmark.sales.holds_per_buyer is 'How many holds a buyer may take, paid or not. Null: any number.';
comment on column earmark.sales.max_waiting is 'The longest queue for one item.';
comment on column earmark.sales.max_wait_seconds is 'The longest wait in a queue.';
comment on column earmark.sales.draws_at is 'When a draw stops taking entries.';
comment on column earmark.sales.seed_hash is 'The SHA-256 of the draw''s seed.';
comment on column earmark.sales.seed is 'Null until the draw.';
comment on column earmark.sales.drawn_at is 'When the draw was made.';
comment on column earmark.sales.proof_of_work is
    'The most tries that a buyer token''s proof of work takes. Null: none is asked for.';
comment on column earmark.sales.limit_per_group is 'Units of each group of items. Null: no such limit.';
comment on column earmark.sales.limits is 'The named limits that it counts against.';
comment on column earmark.sales.admit_per_second is 'How fast waiters become holds. Null: as fast as they can.';
comment on column earmark.sales.wait_for_refunds is 'Whether waiters stay when all is paid for.';
comment on column earmark.sales.allocate_at is 'When it takes its units. Until then, its figures are 0.';
comment on column earmark.sales.public is 'Whether anyone may read its page.';
comment on column earmark.sales.metadata is 'The shop''s own JSON.';
comment on column earmark.sales.kits is 'The kits that may be made of its items.';
comment on column earmark.sales.presale_at is 'From then until starts_at, it takes requests with a code.';
comment on column earmark.sales.code_required is 'Whether every request needs a code.';
