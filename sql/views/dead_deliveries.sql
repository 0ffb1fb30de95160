create or replace view earmark.dead_deliveries with (security_barrier) as
select d.shop, d.endpoint, d.position, d.subject, d.attempts, d.last_error, d.died_at, d.event::json as event
from dead_letters d where d.shop in (select v.shop from administered_shops v);

comment on view earmark.dead_deliveries is
    'Events that a webhook has given up on. Each stays until resend_webhook() or drop_dead_deliveries() takes it.';
comment on column earmark.dead_deliveries.shop is 'The shop.';
comment on column earmark.dead_deliveries.endpoint is 'The webhook''s id.';
comment on column earmark.dead_deliveries.position is 'The event''s position.';
comment on column earmark.dead_deliveries.subject is 'The event''s subject.';
comment on column earmark.dead_deliveries.attempts is 'How often it was tried.';
comment on column earmark.dead_deliveries.last_error is 'Why the last try failed.';
comment on column earmark.dead_deliveries.died_at is 'When it was given up on.';
comment on column earmark.dead_deliveries.event is 'The CloudEvent.';
