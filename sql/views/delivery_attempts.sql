create or replace view earmark.delivery_attempts with (security_barrier) as
select a.shop, a.endpoint, a.attempt, a.at, a.message_id, a.position, a.events, a.delivered, a.status,
       a.error, a.duration_ms
from attempt_rows a where a.shop in (select v.shop from administered_shops v);

comment on view earmark.delivery_attempts is
    'Requests to webhooks and publishes to brokers: each endpoint''s latest 100,000, for 7 days. '
    'earmark.find_attempts() pages through them faster.';
comment on column earmark.delivery_attempts.shop is 'The shop.';
comment on column earmark.delivery_attempts.endpoint is 'The id in earmark.endpoints.';
comment on column earmark.delivery_attempts.attempt is '1, 2, 3… for each endpoint.';
comment on column earmark.delivery_attempts.at is 'When it began, by the worker''s clock.';
comment on column earmark.delivery_attempts.message_id is 'The webhook-id header: the event''s id, or a batch''s.';
comment on column earmark.delivery_attempts.position is 'Of its first event. Null for a test.';
comment on column earmark.delivery_attempts.events is 'How many events it carried.';
comment on column earmark.delivery_attempts.delivered is 'Whether it succeeded.';
comment on column earmark.delivery_attempts.status is 'The HTTP status, where there was an answer.';
comment on column earmark.delivery_attempts.error is 'Why it failed.';
comment on column earmark.delivery_attempts.duration_ms is 'How long it took.';
