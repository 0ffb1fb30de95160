-- Erasing a buyer. Their orders stay, under a name that is drawn at random. An event about a reservation reads the
-- buyer and the metadata from that, so only a few types of event, and the copies made for deliveries, are rewritten.

-- What the buyer still has open, in words, or null.
create or replace function still_open(p_shop text, p_buyer text, p_rows reservations[]) returns text
language plpgsql as $$
declare
    v_payment text := (select min(u.payment || '') from unmatched_rows u
                       where u.buyer = p_buyer and u.shop = p_shop collate "POSIX" and u.buyer <> ''
                         and u.settled_at is null);
    v_live_sale text;
    r reservations;
begin
    foreach r in array with_queue_status(p_rows) loop
        if r.state = 'held' then
            return format('the open hold %s', quoted(r.id));
        elsif r.state = 'queued' then
            return format('a place in a queue, %s', quoted(r.id));
        elsif not is_finished(r) then
            return format('unshipped units in the order %s', quoted(r.id));
        elsif r.state = 'confirmed' and v_live_sale is null then
            v_live_sale := (select format('the purchase %s in the sale %s, %s', quoted(r.id), quoted((k.s).sale),
                                          case (k.s).kind when 'limit' then 'whose named limit has a live sale'
                                                          else 'which has not ended' end)
                            from (select unnest(scope('sale', r.sale) || r.scopes) as s offset 0) k
                            where is_in_use(p_shop, k.s) limit 1);
        end if;
    end loop;
    return coalesce('the unsettled payment ' || quoted(v_payment), v_live_sale);
end
$$;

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
        update endpoints e set lease_token = e.lease_token + 1, leased_until = v_now
        where e.shop = p_shop and e.id = v_endpoint.id;
    end loop;
    perform from feeds f where f.shop = p_shop for no key update;
end
$$;

-- The buyer's counters go to the alias. An identity's may be other buyers' too, and only give back this one's share.
create or replace function erase_from_counters(p_shop text, p_rows reservations[], p_alias text) returns void
language plpgsql as $$
declare
    v_keys quotas[] := counters_among(p_shop, p_rows);
    v_tallies tally[] := tallies_of(p_shop, p_rows);
begin
    perform lock_counters(p_shop, v_tallies);
    perform give_back_to(p_shop, array(select t from unnest(v_tallies) t where is_of_identity((t.counter).kind)),
                         p_rows, null),
            forget_uses(p_shop, p_rows), drop_empty_counters(p_shop, v_keys);
    update quotas k set holder = p_alias from unnest(v_keys) u
    where u.kind in ('buyer', 'limit buyer') and k.shop = p_shop collate "POSIX" and k.ctid = (
        select s.ctid from quotas s
        where s.shop = p_shop and s.scope = u.scope and s.kind = u.kind and s.holder = u.holder);
end
$$;

create or replace function earmark.erase_buyer(buyer text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_alias text := 'erased-' || left(replace(gen_random_uuid()::text, '-', ''), 12);
    v_ids text[];
    v_id text;
    v_rows reservations[];
    v_names text[];
    v_open text;
    v_touched timestamptz[];
    v_row record;
    v_was_blocked boolean;
begin
    perform check_access(shop, 'admin');
    v_ids := ids_of_buyer(shop, check_name('buyer', buyer));
    perform await_reservation(shop, i) from unnest(v_ids) i;
    perform expire_ids(shop, v_ids, clock_timestamp(), null, '{}') where not is_stopped(shop);
    v_rows := array_remove(read_reservations(shop, v_ids), null);
    v_open := still_open(shop, buyer, v_rows);
    if v_open is not null then
        perform refuse('wrong_state', format('the buyer %s cannot be erased yet: they have %s', quoted(buyer), v_open));
    end if;

    v_names := buyer || array(select distinct unnest(r.identities) from unnest(v_rows) r);
    select array_agg(r.id), array_agg(coalesce(r.changed_at, r.created_at)) into v_ids, v_touched from unnest(v_rows) r;
    perform erase_from_counters(shop, v_rows, v_alias);
    -- A counter that it has waited for may include one more by now.
    perform refuse('wrong_state', format('the buyer %s cannot be erased yet: they have just made the reservation %s',
                                         quoted(buyer), quoted(i)))
    from unnest(ids_of_buyer(shop, buyer)) i where (i = any (v_ids)) is not true;
    update reservations r set buyer = v_alias, metadata = null, identities = null, counted_identities = null
    where r.buyer = buyer and r.shop = shop collate "POSIX"
      and (case when is_pointer(r.id) then r.reason collate "C" else r.id end = any (v_ids)) is true;
    for v_row in
        update removed_reservations m set buyer = v_alias, metadata = null
        where m.buyer = buyer and m.shop = shop collate "POSIX" and m.buyer <> '' returning m.id, m.created_at
    loop
        v_ids := array_append(v_ids, v_row.id);
        v_touched := array_append(v_touched, 'infinity');
    end loop;
    for v_row in
        update payments p set buyer = v_alias, note = null
        where p.buyer = buyer and p.shop = shop collate "POSIX" and p.buyer <> ''
        returning p.reservation as id, p.created_at
    loop
        v_ids := array_append(v_ids, v_row.id);
        v_touched := array_append(v_touched, v_row.created_at);
    end loop;
    -- A payment that came before its reservation has no buyer.
    foreach v_id in array coalesce(v_ids, '{}') loop
        update payments p set note = null
        where p.shop = shop collate "POSIX" and p.reservation = v_id collate "POSIX" and coalesce(p.refusal, '') <> ''
          and p.buyer is null and p.note is not null;
    end loop;
    delete from blocked_buyers b where b.shop = shop and b.buyer = buyer;
    v_was_blocked := found;

    v_ids := array(select distinct i collate "C" from unnest(v_ids) i order by 1);
    if v_ids = '{}' and not v_was_blocked then
        return row('replayed'::text, null::text, '{"alias": null, "reservations": []}'::jsonb);
    end if;
    -- An event's time is a little after that of its change. An audit's has the shop as its subject.
    perform halt_deliveries(shop, (select max(t) from unnest(v_touched) t) + interval '1 minute');
    perform erase_from_events(shop, v_ids || shop, v_names, v_alias),
            erase_from_copies(shop, v_ids || shop, v_names, v_alias);
    perform emit(shop, 'buyer.erased', array[v_alias],
                 array[jsonb_build_object('alias', v_alias, 'reservations', v_ids, 'actor', actor())]);
    return row('ok'::text, null::text, jsonb_build_object('alias', v_alias, 'reservations', v_ids));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.erase_buyer is
    'Erases a buyer''s name, identities and metadata from every table, for good. Their orders stay, under an alias. '
    'It is refused while they have anything open, or a purchase in a live sale.';
