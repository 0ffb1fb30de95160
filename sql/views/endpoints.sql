create or replace view earmark.endpoints with (security_barrier) as
select * from endpoint_rows e where e.shop in (select v.shop from administered_shops v);

comment on view earmark.endpoints is 'Webhooks and brokers, and how they fare. No secrets.';
comment on column earmark.endpoints.shop is 'The shop.';
comment on column earmark.endpoints.id is 'The webhook''s id, or the broker''s name.';
comment on column earmark.endpoints.kind is 'webhook or broker.';
comment on column earmark.endpoints.url is 'With *** for its user, password and query. Null for a broker.';
comment on column earmark.endpoints.description is 'What it is for.';
comment on column earmark.endpoints.types is 'The event types that it gets. Null for all.';
comment on column earmark.endpoints.batch_size is 'The most events in one request. Null for single events.';
comment on column earmark.endpoints.concurrency is 'The most requests under way at once.';
comment on column earmark.endpoints.enabled is 'Whether it is sent to.';
comment on column earmark.endpoints.state is
    'active, failing (its breaker is open, or it or one of its events has only failed for over a minute, '
    'or at a broker twice) or disabled.';
comment on column earmark.endpoints.disabled_reason is 'by_request, gone (it answered 410), kept_failing or restored.';
comment on column earmark.endpoints.position is 'How far it has followed the feed.';
comment on column earmark.endpoints.lag is 'Events beyond that position, of any type.';
comment on column earmark.endpoints.retrying is 'Events up to that position that still wait to be sent.';
comment on column earmark.endpoints.dead is 'Events given up on.';
comment on column earmark.endpoints.skipped is 'Events that were gone before it reached them. Retention removes none.';
comment on column earmark.endpoints.last_error is 'The cause of the latest failed attempt.';
comment on column earmark.endpoints.first_failed_at is 'Since when nothing has got through. Null while all is well.';
comment on column earmark.endpoints.resumes_at is
    'Until when the breaker or the receiver''s Retry-After holds it back.';
comment on column earmark.endpoints.last_delivered_at is 'The latest success.';
comment on column earmark.endpoints.created_at is 'When it was made.';
