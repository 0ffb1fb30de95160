create or replace view earmark.ledger with (security_barrier) as
select e.shop, e.at, e.sku, e.location, e.kind, e.quantity, e.on_hand, e.available, e.in_sales, e.held,
       e.committed, e.shortfall, e.sale, e.reservation, e.actor, e.reason, e.reference, e.unmoved, e.occurred_at
from ledger_entries e where e.shop in (select v.shop from visible_shops v);

comment on view earmark.ledger is 'Every movement of units, append-only. Summed, the six changes give earmark.stock.';
comment on column earmark.ledger.shop is 'The shop.';
comment on column earmark.ledger.at is 'When.';
comment on column earmark.ledger.sku is 'The item.';
comment on column earmark.ledger.location is 'Where the units lie.';
comment on column earmark.ledger.kind is
    'adjust, count, import, transfer, set_aside, hand_back, hold, adopt, amend, confirm, release, expire, fulfill, '
    'refund, return, exchange or repair.';
comment on column earmark.ledger.quantity is
    'The units that moved. 0 marks a repair, or an entry with unmoved.';
comment on column earmark.ledger.on_hand is 'The change of on_hand.';
comment on column earmark.ledger.available is 'The change of available.';
comment on column earmark.ledger.in_sales is 'The change of in_sales.';
comment on column earmark.ledger.held is 'The change of held.';
comment on column earmark.ledger.committed is 'The change of committed.';
comment on column earmark.ledger.shortfall is 'The change of shortfall.';
comment on column earmark.ledger.sale is 'The sale whose units moved, or in which they had been bought.';
comment on column earmark.ledger.reservation is 'The reservation whose units moved.';
comment on column earmark.ledger.actor is
    'key:NAME/ID for an API key, role:NAME for a Postgres role, earmark for background work.';
comment on column earmark.ledger.reason is 'The reason that was given.';
comment on column earmark.ledger.reference is 'The idempotency key of the call.';
comment on column earmark.ledger.unmoved is
    'The units of a return that was not restocked, or the delta of an adjustment that a count had included.';
comment on column earmark.ledger.occurred_at is 'An adjustment''s as_of.';
