create or replace view earmark.consumers with (security_barrier) as
select c.* from consumer_states c where c.shop in (select v.shop from visible_shops v);

comment on view earmark.consumers is 'The named consumers of the feed, and how far behind each is.';
comment on column earmark.consumers.shop is 'The shop.';
comment on column earmark.consumers.name is 'As given to earmark.create_consumer().';
comment on column earmark.consumers.position is 'The last event that it has acknowledged.';
comment on column earmark.consumers.lag is 'How many events come after that one.';
comment on column earmark.consumers.oldest_unread_at is 'When the next of them happened. Null without a lag.';
comment on column earmark.consumers.pruned is
    'Retention has removed events that it had not acknowledged. It reads nothing until it is rewound.';
comment on column earmark.consumers.moved_at is 'When it was created, or last moved.';
