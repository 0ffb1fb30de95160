with endpoints as materialized (
    select e.*, format('%s: the %s %s', e.shop, e.kind, e.id) as name,
           (select now() - v.at from earmark_core.events v
            where v.shop = e.shop and v.last_position > e.position order by v.last_position limit 1) as behind
    from earmark_core.endpoint_rows e
)
select 'fail', 'there are webhooks or brokers, but no worker delivers to them',
       'Run `earmark worker`, or `earmark serve` without --no-workers. pg_cron delivers nothing.'
from earmark_core.delivery_heartbeat h
where extract(epoch from now()) - h.last_value > 30 and exists (select from endpoints e where e.enabled)
union all
select 'warn', e.name || ' ' || f.fault, f.advice
from endpoints e, lateral (values
    (e.state = 'failing', format('is failing: %s', e.last_error),
     case e.kind when 'webhook' then 'Mend its receiver. Earmark goes on retrying.'
                 else 'Mend that. Earmark goes on retrying, and loses no event.' end),
    (e.disabled_reason not in ('by_request', 'restored'), format('was disabled: %s', e.disabled_reason),
     case e.kind when 'webhook' then 'Mend its receiver, then enable it again.'
                 else 'Make room in its queues, then call earmark.resume_broker().' end),
    (e.state = 'active' and e.behind > $1 * interval '1 second', format('is %s s behind, with events to go: %s', floor(extract(epoch from e.behind)), e.lag),
     case e.kind when 'webhook' then 'Speed up its receiver, or raise its concurrency or batch_size.'
                 else 'Check that a worker is set up for it. If none should be, call earmark.forget_broker().' end),
    (e.dead > 0, format('has dead deliveries: %s', e.dead), 'Send them again with earmark.resend_webhook().')
) f (found, fault, advice)
where f.found
