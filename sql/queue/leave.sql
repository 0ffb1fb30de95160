-- The ways out of a queue without units: a waiter leaves, or is rejected.

-- Releases waiters, which are locked, as are their items. Answers the changed rows, in order.
create or replace function release_waiters(p_shop text, p_waiters reservations[], p_reason text)
returns reservations[] language plpgsql as $$
declare
    v_left reservations[] := end_reservations(p_shop, null, p_waiters, 'released', p_reason);
    v_queue record;
    q queues;
begin
    for v_queue in
        select (w.lines[1]).sku, (w.lines[1]).sale, array_agg(w.ticket) as tickets from unnest(v_left) w group by 1, 2
    loop
        q := lock_queue(p_shop, v_queue.sku, v_queue.sale);
        perform save_queue(without_places(q, array(select place_of(q, t) from unnest(v_queue.tickets) t)));
    end loop;
    return v_left;
end
$$;

-- Rejects everyone up to a place, which is the last of a row of queue_entries. However many they
-- are, this changes one row: with_queue_status() shows them as rejected at once, and sweep() stores that later.
create or replace function cut(q queues, p_through bigint, p_reason text)
returns queues language plpgsql immutable as $$
declare
    v_kept integer;
begin
    v_kept := case when not q.sweeping then 0
                   when q.cut_reasons[cardinality(q.cut_reasons)] = p_reason then cardinality(q.cut_ends) - 1
                   else cardinality(q.cut_ends) end;
    q.cut_through := p_through;
    q.cut_ends := q.cut_ends[:v_kept] || p_through;
    q.cut_reasons := q.cut_reasons[:v_kept] || p_reason;
    return with_head_at(q, p_through + 1);
end
$$;

create or replace function cut_reason(q queues, p_place bigint) returns text language plpgsql immutable as $$
begin
    return q.cut_reasons[width_bucket(p_place - 1, q.cut_ends) + 1];
end
$$;

-- The queue without those who have waited too long, and due when the next will have.
create or replace function without_timed_out(q queues, p_wait_seconds integer, p_now timestamptz)
returns queues language plpgsql as $$
declare
    v_oldest timestamptz := seconds_after(p_now, -p_wait_seconds);
    v_before bigint;
    v_since timestamptz;
begin
    select e.last_place - e.size, e.since into v_before, v_since from queue_entries e
    where e.shop = q.shop and e.sku = q.sku and e.sale = q.sale and e.last_place >= q.head and e.since > v_oldest
    order by e.last_place limit 1;
    if coalesce(v_before, q.tail) >= q.head then
        q := cut(q, coalesce(v_before, q.tail), 'waited_too_long');
    end if;
    q.due_at := seconds_after(v_since, p_wait_seconds);
    return q;
end
$$;

-- Stores the rejection of those of the reservations that have been cut from their queues. It needs no
-- item's lock, and waits for none. Answers whether someone's lock made it leave any.
create or replace function reject(p_shop text, p_ids text[], p_reason text) returns boolean language plpgsql as $$
declare
    v_rows reservations[] := try_lock_reservations(p_shop, p_ids);
    v_waiters reservations[] := in_state(v_rows, 'queued');
begin
    return cardinality(end_reservations(p_shop, null, v_waiters, 'rejected', p_reason)) < cardinality(v_waiters)
        or exists (select from unnest(read_reservations(p_shop, array(
                       select k.id from (select unnest(p_ids) as id, unnest(v_rows) as locked) k
                       where (k.locked).id is null))) r
                   where r.state = 'queued');
end
$$;

-- Rejects about 500 of those who were cut from the queue, after a place. Answers the place to go on
-- after, or null at the end.
create or replace function sweep(q queues, p_after bigint) returns bigint language plpgsql as $$
declare
    v_ids text[];
    v_places bigint[];
    v_last bigint;
    e record;
begin
    for e in select k.last_place, k.ids from queue_entries k
             where k.shop = q.shop and k.sku = q.sku and k.sale = q.sale and k.last_place > p_after
               and k.last_place <= q.cut_through
             order by k.last_place limit 500
    loop
        exit when cut_reason(q, e.last_place) <> cut_reason(q, v_places[1]);
        v_ids := v_ids || e.ids;
        v_last := e.last_place;
        v_places := array_append(v_places, e.last_place);
        exit when cardinality(v_ids) >= 500;
    end loop;
    if v_places is null then
        return null;
    end if;

    v_places := array(select p from unnest(v_places) p
                      where (select true from queue_entries k
                             where k.shop = q.shop and k.sku = q.sku and k.sale = q.sale and k.last_place = p
                             for update skip locked));
    if not reject(q.shop, v_ids, cut_reason(q, v_last)) then
        delete from queue_entries k
        where k.shop = q.shop and k.sku = q.sku and k.sale = q.sale and k.last_place > p_after
          and k.last_place <= v_last and array_position(v_places, k.last_place) > 0;
    end if;
    return v_last;
end
$$;

create or replace function is_unswept(q queues) returns boolean language plpgsql as $$
begin
    return exists (select from queue_entries e
                   where e.shop = q.shop and e.sku = q.sku and e.sale = q.sale and e.last_place <= q.cut_through);
end
$$;

-- One step of the job `rejections`. Its cursor lets a round pass over what is locked.
create or replace function sweep_due(p_shop text, p_progress jsonb) returns jsonb language plpgsql as $$
declare
    v_sku text := coalesce(p_progress ->> 'sku', '');
    v_sale text := coalesce(p_progress ->> 'sale', '');
    v_after bigint := (p_progress -> 'after')::bigint;
    q queues;
begin
    select * into q from (select * from queues k where k.shop = p_shop and k.sweeping offset 0) k
    where (k.sku, k.sale) > (v_sku, v_sale) or ((k.sku, k.sale) = (v_sku, v_sale) and v_after is not null)
    order by k.sku, k.sale limit 1;
    if not found then
        return null;
    end if;

    v_after := sweep(q, case when (q.sku, q.sale) = (v_sku, v_sale) then v_after else 0 end);
    if v_after is null and not is_unswept(q) then
        perform from queues k where k.shop = p_shop and k.sku = q.sku and k.sale = q.sale for no key update skip locked;
        if found then
            update queues k set sweeping = false
            where k.shop = p_shop and k.sku = q.sku and k.sale = q.sale and k.cut_through = q.cut_through;
        end if;
    end if;
    return jsonb_strip_nulls(jsonb_build_object('sku', q.sku, 'sale', q.sale, 'after', v_after));
end
$$;
