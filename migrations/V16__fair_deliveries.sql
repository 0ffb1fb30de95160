set local search_path = earmark_core, pg_temp;

-- The position of the latest event of each type, so that a filtered endpoint need not read the feed to find none.
alter table feeds add latest jsonb not null default '{}';
update feeds f set latest = l.latest
from (select t.shop, jsonb_object_agg(t.type, t.position) as latest
      from (select e.shop, e.type, max(e.last_position) as position from events e group by e.shop, e.type) t
      group by t.shop) l
where l.shop = f.shop;

-- The events past its cursor that a probe has delivered.
alter table endpoints add sent_ahead bigint[] not null default '{}';
-- The latest subjects that probes have tried since the breaker opened.
alter table endpoints add probed text[] not null default '{}';
-- How many rounds in a row a broker has refused for a full queue.
alter table endpoints add overflows integer not null default 0;
-- When a worker last took, renewed or gave up the lease. One in the future says that the clock has gone back.
alter table endpoints add leased_at timestamptz;
