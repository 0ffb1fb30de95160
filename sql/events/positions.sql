create or replace function max_position() returns bigint language sql immutable return 9000000000000000000;

create or replace function newest_position(p_shop text) returns bigint language plpgsql as $$
begin
    return (select f.last_position from feeds f where f.shop = p_shop);
end
$$;

-- The position before the oldest event that is kept.
create or replace function pruned_through(p_shop text) returns bigint language plpgsql set search_path = earmark_core, pg_temp as $$
begin
    return coalesce((select e.last_position - e.size from events e where e.shop = p_shop order by e.last_position limit 1),
                    (select f.last_position from feeds f where f.shop = p_shop));
end
$$;

create or replace function refuse_pruned(p_after bigint, p_resume_after bigint) returns void language plpgsql as $$
begin
    perform refuse('events_pruned', format('the events from %s to %s are no longer kept; go on after %2$s', p_after + 1, p_resume_after),
                   jsonb_build_object('resume_after', p_resume_after::text));
end
$$;

create or replace function check_reached(p_shop text, p_field text, p_position bigint) returns void language plpgsql as $$
declare
    v_newest bigint := newest_position(p_shop);
begin
    if check_number(p_field, p_position, 0, max_position(), false) > v_newest then
        perform refuse('invalid_request', format('%s is %s, but the feed ends at %s', p_field, p_position, v_newest));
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
