-- Named consumers: followers of the feed whose position Earmark keeps.

create or replace function max_consumers() returns integer language sql immutable return 1000;

-- The lag is in events, so it leaves out the positions that restores have skipped.
create or replace view cursor_rows as
select c.shop, c.kind, c.name, c.position, c.moved_at,
       (select f.last_position from feeds f where f.shop = c.shop) - c.position
       - (select coalesce(sum(r.skipped_through - r.kept_through), 0)::bigint from restores r
          where r.shop = c.shop and r.kept_through >= c.position) as lag
from cursors c;

create or replace view consumer_states as
select c.shop, c.name, c.position, c.lag,
       (select e.at from events e
        where e.shop = c.shop and e.last_position > c.position order by e.last_position limit 1) as oldest_unread_at,
       c.position < (select s.position from feed_starts s where s.shop = c.shop) as pruned, c.moved_at
from cursor_rows c where c.kind = 'consumer';

create or replace function refuse_no_consumer(p_name text) returns void language plpgsql as $$
begin
    perform refuse('not_found', format('there is no consumer %s', quoted(p_name)));
end
$$;

create or replace function consumer_result(p_shop text, p_name text, p_outcome text)
returns earmark.result language plpgsql as $$
declare
    v consumer_states;
begin
    select * into v from consumer_states c where c.shop = p_shop and c.name = p_name;
    if not found then
        perform refuse_no_consumer(p_name);
    end if;
    return row(p_outcome, null::text, to_jsonb(v) - 'shop');
end
$$;

-- Locks a consumer until the caller's transaction ends, and answers its position.
create or replace function lock_consumer(p_shop text, p_name text) returns bigint language plpgsql as $$
declare
    v_position bigint;
begin
    perform check_name('name', p_name);
    select c.position into v_position from cursors c
    where c.shop = p_shop and c.kind = 'consumer' and c.name = p_name for no key update;
    if not found then
        perform refuse_no_consumer(p_name);
    end if;
    return v_position;
end
$$;

-- Where a follower may start. Retention is locked out until the caller's transaction ends.
create or replace function starting_position(p_shop text, p_after bigint, p_from_now boolean)
returns bigint language plpgsql as $$
begin
    if p_from_now and p_after is not null then
        perform refuse('invalid_request', 'give after or from_now, not both');
    end if;
    perform lock_retention(p_shop);
    perform check_readable(p_shop, p_after);
    -- What has committed by now is not new, even where it has no position yet.
    return case when p_from_now then (catch_up(p_shop)).last_position
                else coalesce(p_after, pruned_through(p_shop)) end;
end
$$;

create or replace function move_consumer(p_shop text, p_name text, p_position bigint)
returns earmark.result language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
begin
    update cursors c set position = p_position, moved_at = v_now
    where c.shop = p_shop and c.kind = 'consumer' and c.name = p_name;
    return consumer_result(p_shop, p_name, 'ok');
end
$$;

create or replace function earmark.create_consumer(
    name text, after bigint default null, from_now boolean default false, shop text default 'default'
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
    v_position bigint;
begin
    perform check_access(shop, 'admin');
    perform check_name('name', name), lock_retention(shop);
    if exists (select from cursors c where c.shop = shop and c.kind = 'consumer' and c.name = name) then
        return consumer_result(shop, name, 'replayed');
    elsif (select count(*) from cursors c where c.shop = shop and c.kind = 'consumer') >= max_consumers() then
        perform refuse('invalid_request', format('a shop can have at most %s consumers', max_consumers()));
    end if;
    v_position := starting_position(shop, after, from_now);
    insert into cursors (shop, kind, name, position, moved_at) values (shop, 'consumer', name, v_position, v_now);
    return consumer_result(shop, name, 'ok');
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.create_consumer is
    'Creates a named consumer: at the oldest event kept, after a position, or from now. '
    'One that exists stays where it is.';

create or replace function earmark.get_consumer(name text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform check_access(shop, 'read');
    return consumer_result(shop, check_name('name', name), 'ok');
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.get_consumer is 'A consumer, with its position and lag.';

create or replace function earmark.read_consumer(name text, max_rows bigint default 100, shop text default 'default')
returns table ("position" bigint, event json)
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_after bigint;
begin
    perform check_access(shop, 'read');
    v_after := lock_consumer(shop, name);
    return query select e.position, e.event from earmark.read_events(v_after, max_rows, shop) e;
end
$$;
comment on function earmark.read_consumer is
    'The events that a consumer has not acknowledged. '
    'It locks the consumer: acknowledge in the same transaction, and each event is handled exactly once.';

create or replace function earmark.acknowledge(name text, through bigint, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform check_access(shop, 'orders');
    perform check_reached(shop, 'through', check_number('through', through, 0, max_position()));
    if through <= lock_consumer(shop, name) then
        return consumer_result(shop, name, 'replayed');
    end if;
    return move_consumer(shop, name, through);
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.acknowledge is
    'Marks every event up to a position as handled by a consumer. It never moves the consumer back.';

create or replace function earmark.rewind_consumer(name text, after bigint default null, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform check_access(shop, 'admin');
    perform lock_consumer(shop, name);
    return move_consumer(shop, name, starting_position(shop, after, false));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.rewind_consumer is
    'Makes a consumer go on after a position, or else from the oldest event kept.';

create or replace function earmark.delete_consumer(name text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
begin
    perform check_access(shop, 'admin');
    perform check_name('name', name);
    delete from cursors c where c.shop = shop and c.kind = 'consumer' and c.name = name;
    return row(case when found then 'ok' else 'replayed' end, null::text, jsonb_build_object('name', name));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.delete_consumer is 'Deletes a consumer. Retention then no longer keeps events for it.';
