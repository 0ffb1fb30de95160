-- While the breaker is open, one event at a time is sent. The oldest ones may be what the receiver fails on, so three
-- probes in four take the newest subject that none has tried.

-- An event past the cursor that may go out of turn, since nothing earlier of its subject is unsent. Null for none.
create or replace function probe_ahead(p_endpoint endpoints, p_position bigint) returns json language plpgsql as $$
declare
    v_shop text := p_endpoint.shop;
    v_id text := p_endpoint.id;
    v_types text[] := wanted_types(p_endpoint.types);
    v_tried text[];
    v_subjects text[];
    v_subject text;
begin
    if p_endpoint.kind <> 'webhook' or p_endpoint.last_attempt % 4 = 3 then
        return null;
    end if;
    v_tried := p_endpoint.probed || array(select distinct r.subject::text collate "default" from retries r
                                          where r.shop = v_shop and r.endpoint = v_id);
    for v_subjects in
        select e.subjects[greatest(p_position - (e.last_position - e.size) + 1, 1):] from events e
        where e.shop = v_shop and e.last_position > p_position
          and (v_types is null or 'earmark.' || e.type = any (v_types))
        order by e.last_position desc limit 1000
    loop
        select k.subject into v_subject from unnest(v_subjects) with ordinality k (subject, n)
        where k.subject not in (select unnest(v_tried)) order by k.n desc limit 1;
        exit when found;
    end loop;
    if v_subject is null then
        return null;
    end if;
    update endpoints e set probed = array_prepend(v_subject, e.probed[:999]) where e.shop = v_shop and e.id = v_id;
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
