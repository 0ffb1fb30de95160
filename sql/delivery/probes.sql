-- While the breaker is open, one event at a time is sent. The oldest ones may be what the receiver fails on, so most
-- probes look further on: every second one at the newest event, and every fourth at one between.

-- An event past the cursor that may go out of turn, since nothing earlier of its subject is unsent. Null for none.
create or replace function probe_ahead(p_endpoint endpoints, p_position bigint) returns json language plpgsql as $$
declare
    v_shop text := p_endpoint.shop;
    v_id text := p_endpoint.id;
    v_types text[] := wanted_types(p_endpoint.types);
    v_target bigint;
    v_subject text;
begin
    select last_wanted(p_endpoint.types, f.last_position, f.latest) into v_target from feeds f where f.shop = v_shop;
    if p_endpoint.kind <> 'webhook' or v_target <= p_position or p_endpoint.last_attempt % 4 = 3 then
        return null;
    elsif p_endpoint.last_attempt % 4 = 1 then
        v_target := v_target + 1 - floor((v_target - p_position) ^ random())::bigint;
    end if;
    select e.subjects[greatest(v_target - (e.last_position - e.size), 1)] into v_subject from events e
    where e.shop = v_shop and e.last_position >= v_target and (v_types is null or 'earmark.' || e.type = any (v_types))
    order by e.last_position limit 1;
    if v_subject is null
       or exists (select from retries r where r.shop = v_shop and r.endpoint = v_id and r.subject = v_subject) then
        return null;
    end if;
    return (select json_build_object('position', s.position, 'attempts', 0, 'body', s.event)
            from scan_events(v_shop, p_position, cardinality(p_endpoint.sent_ahead) + 1, null, v_types, v_subject) s
            where s.event is not null and s.position <> all (p_endpoint.sent_ahead) order by s.position limit 1);
end
$$;

-- The first retry of the newest subject, or of the one whose turn it is.
create or replace function probe_retry(p_shop text, p_id text, p_is_newest boolean) returns bigint[]
language plpgsql as $$
begin
    return array(select min(r.position) from retries r where r.shop = p_shop and r.endpoint = p_id group by r.subject
                 order by case when p_is_newest and min(r.position) > 0 then -min(r.position) end nulls first,
                          max(r.due_at) nulls first, 1
                 limit 1);
end
$$;
