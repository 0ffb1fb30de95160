create or replace view earmark.unmatched_payments with (security_barrier) as
select u.shop, u.payment, u.reservation, u.buyer, u.code, u.created_at, u.settled_at, u.settled_by, u.note
from unmatched_rows u where u.code <> 'not_found' and u.shop in (select v.shop from visible_shops v);

comment on view earmark.unmatched_payments is
    'A row for each payment and reservation that it did not buy: that share is owed until the row is settled.';
comment on column earmark.unmatched_payments.shop is 'The shop.';
comment on column earmark.unmatched_payments.payment is 'As named in the confirm.';
comment on column earmark.unmatched_payments.reservation is 'What it was meant for.';
comment on column earmark.unmatched_payments.buyer is 'Who is owed.';
comment on column earmark.unmatched_payments.code is
    'The refusal: expired, wrong_state, duplicate_payment or forbidden.';
comment on column earmark.unmatched_payments.created_at is 'When it was refused.';
comment on column earmark.unmatched_payments.settled_at is 'Null until earmark.settle_payment().';
comment on column earmark.unmatched_payments.settled_by is 'Who settled it.';
comment on column earmark.unmatched_payments.note is 'How it was settled.';
