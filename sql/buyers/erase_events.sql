-- Erases a buyer from events. One about a reservation reads the buyer and the metadata from that, so only a few types,
-- and the copies made for deliveries, are rewritten.

-- An event's data without the buyer. p_names has their name, and then their identities.
create or replace function erased_data(p_data jsonb, p_names text[], p_alias text) returns jsonb
language plpgsql immutable as $$
begin
    if p_data ->> 'buyer' = p_names[1] then
        return p_data || jsonb_build_object('buyer', p_alias, 'metadata', null);
    elsif p_data ? 'findings' then
        return p_data || jsonb_build_object('findings', array(
            select case when f ->> 'subject' = any (p_names) and f ->> 'kind' in ('buyer_vs_reservations', 'over_limit')
                        then f || jsonb_build_object('subject', p_alias, 'detail', 'erased') else f end
            from jsonb_array_elements(p_data -> 'findings') f));
    end if;
    return p_data;
end
$$;

-- The same for a whole event as text. Null where it is not about the buyer.
create or replace function erased_event(p_event text, p_names text[], p_alias text) returns text
language plpgsql immutable as $$
declare
    v_event jsonb := p_event::jsonb;
begin
    return compact_json(nullif(
        v_event || jsonb_build_object('data', erased_data(v_event -> 'data', p_names, p_alias)), v_event));
end
$$;

-- Rewrites the stored events that have a name. The feed is locked, so none moves out of the outbox meanwhile.
create or replace function erase_from_events(p_shop text, p_subjects text[], p_names text[], p_alias text)
returns void language plpgsql as $$
declare
    v_found record;
    v_data jsonb[];
begin
    for v_found in
        select false as is_numbered, o.id as number, o.data from outbox o
        where o.shop = p_shop and o.type in ('payment.unmatched', 'audit.failed') and o.subjects[1] = any (p_subjects)
        union all
        select true, e.last_position, e.data
        from unnest(p_subjects) k (subject), unnest('{payment.unmatched,audit.failed}'::text[]) t (type), lateral (
            select e.last_position, e.data from events e
            where e.shop = p_shop collate "POSIX" and e.type in ('payment.unmatched', 'audit.failed')
              and e.type = t.type and e.subjects[1] = k.subject offset 0) e
    loop
        v_data := array[erased_data(v_found.data[1], p_names, p_alias)];
        continue when v_data = v_found.data;
        if v_found.is_numbered then
            update events e set data = v_data where e.shop = p_shop and e.last_position = v_found.number;
        else
            update outbox o set data = v_data where o.shop = p_shop and o.id = v_found.number;
        end if;
    end loop;
end
$$;

-- Rewrites the whole events that are kept for deliveries and for change data capture. The endpoints are locked.
create or replace function erase_from_copies(p_shop text, p_subjects text[], p_names text[], p_alias text)
returns void language plpgsql as $$
declare
    v_found record;
    v_event text;
begin
    for v_found in
        select 'retries' as kept_in, r.endpoint, r.position, r.event from retries r
        where r.shop = p_shop and r.subject = any (p_subjects)
        union all
        select c.* from unnest(p_subjects) k (subject), lateral (
            select 'dead_letters', d.endpoint, d.position, d.event from dead_letters d
            where d.subject = k.subject and d.shop = p_shop collate "POSIX" and d.subject <> ''
            union all
            select 'captured_events', null, c.position, c.payload::text from captured_events c
            where c.aggregateid = k.subject collate "default" and c.shop = p_shop collate "POSIX"
              and c.aggregateid <> ''
            offset 0) c
    loop
        v_event := erased_event(v_found.event, p_names, p_alias);
        continue when v_event is null;
        case v_found.kept_in
        when 'retries' then
            update retries r set event = v_event
            where r.shop = p_shop and r.endpoint = v_found.endpoint and r.position = v_found.position;
        when 'dead_letters' then
            update dead_letters d set event = v_event
            where d.shop = p_shop and d.endpoint = v_found.endpoint and d.position = v_found.position;
        else
            update captured_events c set payload = v_event::json
            where c.shop = p_shop and c.position = v_found.position;
        end case;
    end loop;
end
$$;

-- Locks the endpoints and the feed. A round that may have read an event from p_until or before cannot be recorded,
-- since it could store that for a retry.
create or replace function halt_deliveries(p_shop text, p_until timestamptz) returns void language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_endpoint record;
begin
    for v_endpoint in select e.id, e.kind from endpoints e where e.shop = p_shop order by e.id for update loop
        continue when (select e.at > p_until from events e where e.shop = p_shop and e.last_position > (
            select c.position from cursors c
            where c.shop = p_shop and c.kind = v_endpoint.kind and c.name = v_endpoint.id)
                       order by e.last_position limit 1) is not false;
        update endpoints e set lease_token = e.lease_token + 1, leased_until = v_now, leased_at = v_now
        where e.shop = p_shop and e.id = v_endpoint.id;
    end loop;
    perform from feeds f where f.shop = p_shop for no key update;
end
$$;
