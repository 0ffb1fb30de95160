create or replace function max_position() returns bigint language sql immutable return 9000000000000000000;

create or replace function newest_position(p_shop text) returns bigint language plpgsql as $$
begin
    return (select f.last_position from feeds f where f.shop = p_shop);
end
$$;

-- The position of the event before the oldest that is kept.
create or replace view feed_starts as
select s.shop,
       coalesce((select r.kept_through from restores r where r.shop = s.shop and r.skipped_through = s.position),
                s.position) as position
from (select f.shop, coalesce((select e.last_position - e.size from events e where e.shop = f.shop
                               order by e.last_position limit 1), f.last_position) as position from feeds f) s;

create or replace function pruned_through(p_shop text)
returns bigint language plpgsql set search_path = earmark_core, pg_temp as $$
begin
    return (select s.position from feed_starts s where s.shop = p_shop);
end
$$;

-- The position after which at most the last p_events follow, and none from before a restore.
create or replace function position_from_end(p_shop text, p_events bigint) returns bigint
language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_restored bigint := (select max(r.skipped_through) from restores r where r.shop = p_shop);
begin
    return greatest(pruned_through(p_shop), newest_position(p_shop) - p_events, v_restored);
end
$$;

create or replace function refuse_pruned(p_after bigint, p_resume_after bigint) returns void language plpgsql as $$
begin
    perform refuse('events_pruned',
                   format('the events from %s to %s are no longer kept; go on after %2$s', p_after + 1, p_resume_after),
                   jsonb_build_object('resume_after', p_resume_after::text));
end
$$;

-- Refuses a position that this database never gave out.
create or replace function check_reached(p_shop text, p_field text, p_position bigint)
returns void language plpgsql as $$
declare
    v_newest bigint := newest_position(p_shop);
    v_kept bigint := (select r.kept_through from restores r
                      where r.shop = p_shop and r.skipped_through > p_position and r.kept_through < p_position);
begin
    if check_number(p_field, p_position, 0, max_position(), false) > v_newest then
        perform refuse('invalid_request', format('%s is %s, but the feed ends at %s', p_field, p_position, v_newest));
    elsif v_kept is not null then
        perform refuse('events_lost', format(
            'the database has gone back, and lost the events from %s to %s; go on after %s', v_kept + 1, p_position,
            v_kept), jsonb_build_object('resume_after', v_kept::text));
    end if;
end
$$;

-- Refuses a position that the feed cannot go on from. Null passes.
create or replace function check_readable(p_shop text, p_after bigint) returns void language plpgsql as $$
declare
    v_pruned bigint := pruned_through(p_shop);
begin
    perform check_reached(p_shop, 'after', p_after);
    if p_after < v_pruned then
        perform refuse_pruned(p_after, v_pruned);
    end if;
end
$$;

-- For a reader at p_after whose next stored event follows p_through: refuses unless a restore skipped what lies
-- between.
create or replace function check_skipped(p_shop text, p_after bigint, p_through bigint)
returns void language plpgsql as $$
begin
    if not exists (select from restores r
                   where r.shop = p_shop and r.skipped_through = p_through and r.kept_through = p_after) then
        perform check_readable(p_shop, p_after), refuse_pruned(p_after, p_through);
    end if;
end
$$;
