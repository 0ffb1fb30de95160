-- Which events an endpoint wants.

-- p_type is without its prefix. See endpoint_types() for p_types.
create or replace function wants(p_types text[], p_type text) returns boolean language sql immutable
return p_types is null
    or p_types && array['earmark.*', 'earmark.' || split_part(p_type, '.', 1) || '.*', 'earmark.' || p_type];

-- As scan_events() takes them.
create or replace function wanted_types(p_types text[]) returns text[] language sql immutable
return case when p_types is not null
            then array(select 'earmark.' || t from unnest(event_types()) t where wants(p_types, t)) end;

-- The position of the latest event that is wanted, from the two columns of `feeds`.
create or replace function last_wanted(p_types text[], p_last_position bigint, p_latest jsonb) returns bigint
language sql immutable
return case when p_types is null then p_last_position
            else (select coalesce(max(l.value::bigint), 0) from jsonb_each(p_latest) l where wants(p_types, l.key)) end;

-- Moves the endpoints that want nothing of what is new to the feed's end, all at once and without a lease.
create or replace function skip_unwanted_events(p_now timestamptz) returns void language plpgsql as $$
declare
    v_moved_before timestamptz := p_now - interval '1 second';
    v_shop text;
    v_ids text[];
begin
    for v_shop, v_ids in
        select d.shop, array_agg(d.id) from due_endpoints d
        where d.moved_at < v_moved_before and d.position < d.last_position and not d.has_news group by d.shop
    loop
        v_ids := array(select e.id from endpoints e
                       where e.shop = v_shop and e.id = any (v_ids) and e.leased_until <= p_now
                       for update skip locked);
        update cursors c set position = d.last_position, moved_at = p_now from due_endpoints d
        where c.shop = v_shop and d.shop = v_shop and c.kind = d.kind and c.name = d.id and d.id = any (v_ids)
          and not d.has_news;
    end loop;
end
$$;

-- After a change of types. Otherwise an event that is no longer wanted would go on holding up its subject.
create or replace function drop_unwanted_retries(p_shop text, p_id text, p_types text[]) returns void
language plpgsql as $$
declare
    v_wanted text[] := wanted_types(p_types);
begin
    if p_types is not null then
        delete from retries r
        where r.shop = p_shop and r.endpoint = p_id and r.position > 0 and r.event::json ->> 'type' <> all (v_wanted);
        perform summarize_retries(p_shop, p_id);
    end if;
end
$$;
