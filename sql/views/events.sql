create or replace view earmark.events with (security_barrier) as
select e.shop, e.position, e.at, e.type, e.subject, e.data from each_event e
where e.shop in (select v.shop from visible_shops v);

comment on view earmark.events is
    'The events that have their positions. earmark.read_events() pages through them faster.';
comment on column earmark.events.shop is 'The shop.';
comment on column earmark.events.position is '1, 2, 3… in each shop. Only a restore leaves a gap.';
comment on column earmark.events.at is 'When it happened.';
comment on column earmark.events.type is 'Such as earmark.reservation.held.';
comment on column earmark.events.subject is 'The reservation''s id, the SKU or the sale.';
comment on column earmark.events.data is 'The thing as of this event.';
