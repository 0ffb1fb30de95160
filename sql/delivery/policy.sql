create or replace function max_webhooks() returns integer language sql immutable return 100;
-- With this many rows in `retries`, an endpoint reads no further in the feed.
create or replace function max_retrying() returns integer language sql immutable return 10000;
-- A round's retries end with the event that takes them past this, and so does its stretch of the feed.
create or replace function max_round_bytes() returns bigint language sql immutable return 4 * 1024 * 1024;
create or replace function retry_span() returns interval language sql immutable return interval '72 hours';
create or replace function failures_to_open() returns integer language sql immutable return 5;
create or replace function breaker_is_open(p_failures integer) returns boolean language sql immutable
return p_failures >= failures_to_open();

-- The pause is half as long as the failures have lasted: delivery resumes soon after a short outage,
-- and a long one costs few tries.
create or replace function backoff(p_failing_for interval, p_longest interval) returns interval language sql volatile
return least(greatest(p_failing_for / 2, interval '1 second'), p_longest) * (0.8 + 0.2 * random());

-- A URL's user, password and query often hold secrets.
create or replace function shown_url(p_url text) returns text language sql immutable
return regexp_replace(regexp_replace(p_url, '^([^/]*//)[^/?#]*@', '\1***@'), '[?#].*', '?***');
