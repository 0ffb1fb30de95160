-- Workers beat several times a second. Before version 1.5, pg_cron runs only once a minute.
select case when b.silence <= 5 then 'ok' when b.silence <= 90 then 'warn' else 'fail' end,
       case when b.silence <= 5 then 'background work is running'
            when b.is_called then format('background work last ran %s s ago', b.silence)
            else 'there is no sign of background work' end,
       case when b.silence > 5 then 'Run `earmark worker`, or `earmark serve` without --no-workers, or have pg_cron call earmark.maintain() every second.' end
from (select h.is_called, floor(extract(epoch from now())) - h.last_value as silence from earmark_core.job_heartbeat h) b
