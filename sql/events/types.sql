-- The types that are emitted, without the prefix `earmark.`. Every filter is checked against them.
create or replace function event_types() returns text[] language sql immutable
return array[
    'reservation.queued', 'reservation.held', 'reservation.confirmed', 'reservation.released', 'reservation.expired',
    'reservation.rejected', 'reservation.extended', 'reservation.amended', 'reservation.fulfilled',
    'reservation.refunded', 'reservation.returned', 'reservation.payment_attached', 'reservation.adopted',
    'reservation.exchanged', 'reservation.limit_restored',
    'stock.adjusted', 'stock.low', 'stock.sold_out', 'stock.replenished', 'stock.shortfall',
    'sale.opened', 'sale.paused', 'sale.resumed', 'sale.drawn', 'sale.ended', 'sale.reseeded', 'sale.changed',
    'sale.short', 'sale.deleted', 'limit.changed', 'buyer.erased', 'shop.restored',
    'payment.unmatched', 'audit.failed', 'retention.overtook'];
