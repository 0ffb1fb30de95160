create or replace view earmark.reservations with (security_barrier) as
select r.shop, r.id, r.state::text as state, r.buyer, r.sale, r.version, cart_text(r.lines) collate "C" as cart,
       r.created_at, r.expires_at, r.payment, lines_json(r.lines) as lines, r.metadata, r.reason, r.identities,
       r.confirmed_at
from reservations r where not is_pointer(r.id) and r.shop in (select v.shop from visible_shops v);

comment on view earmark.reservations is
    'Each reservation. earmark.find_reservations() looks them up faster by buyer or sale.';
comment on column earmark.reservations.shop is 'The shop.';
comment on column earmark.reservations.id is 'The caller''s order or cart number.';
comment on column earmark.reservations.state is 'queued, held, confirmed, released, expired or rejected.';
comment on column earmark.reservations.buyer is 'Whose it is.';
comment on column earmark.reservations.sale is 'Null for ordinary stock.';
comment on column earmark.reservations.version is 'Rises by one with each change.';
comment on column earmark.reservations.cart is 'The lines, for reading.';
comment on column earmark.reservations.created_at is 'When it was made.';
comment on column earmark.reservations.expires_at is 'The hold''s deadline.';
comment on column earmark.reservations.payment is 'The payment that confirmed it.';
comment on column earmark.reservations.lines is 'The lines, with what is fulfilled, refunded and returned.';
comment on column earmark.reservations.metadata is 'The caller''s own JSON.';
comment on column earmark.reservations.reason is
    'Why a waiter was rejected: sold_out, sale_ended, waited_too_long or blocked.';
comment on column earmark.reservations.identities is 'What else counts against the limit, besides the buyer.';
comment on column earmark.reservations.confirmed_at is 'When it was paid.';
