create or replace view earmark.health with (security_barrier) as
select * from health_rows(null);

comment on view earmark.health is 'What needs attention in each shop. All but waiting is zero where all is well.';
comment on column earmark.health.shop is 'The shop.';
comment on column earmark.health.overdue_holds is 'Holds past their deadline and not yet expired.';
comment on column earmark.health.expiry_lag is 'How overdue the oldest is.';
comment on column earmark.health.unsequenced_events is 'Committed events that have no position yet.';
comment on column earmark.health.event_lag is 'How long the oldest has waited.';
comment on column earmark.health.locked_items is
    'Up to 20 items that open transactions have locked, and by whom. Of several pids, the first is the likeliest.';
comment on column earmark.health.short_items is 'Items with a shortfall.';
comment on column earmark.health.unmatched_payments is 'Those not yet settled.';
comment on column earmark.health.audited_at is 'The last scheduled audit.';
comment on column earmark.health.audit_findings is 'What it found.';
comment on column earmark.health.waiting is 'Buyers who wait in a queue.';
comment on column earmark.health.line_lag is
    'How long a queue has been left with units for its waiters, or with waiters past their longest wait.';
comment on column earmark.health.restored_at is
    'When the database was found to have gone back. Null again after resume_after_restore().';
comment on column earmark.health.restore_cause is
    'restore, or lost_write where it lacked an answered write, as after a failover.';
