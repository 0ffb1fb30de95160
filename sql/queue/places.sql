-- Places in a queue, and a waiter's position. See the table `queues`.

create or replace function longest_queue() returns integer language sql immutable return 1000000;
create or replace function default_wait_seconds() returns integer language sql immutable return 86400;
create or replace function tickets_per_block() returns integer language sql immutable return 256;

create or replace function lock_queue(p_shop text, p_sku text, p_sale text) returns queues language plpgsql as $$
declare
    q queues;
begin
    select * into q from queues k
    where k.shop = p_shop and k.sku = p_sku and k.sale = coalesce(p_sale, '') for no key update;
    return q;
end
$$;

-- Entries behind the head are dropped, but for those that the sweep still needs.
create or replace function save_queue(q queues) returns void language plpgsql as $$
begin
    update queues k
    set head = q.head, tail = q.tail, gone = q.gone, waiting = q.waiting, changes = q.changes,
        drawn_through = q.drawn_through,
        due_at = case when q.waiting > 0 then q.due_at end, cut_through = q.cut_through, cut_ends = q.cut_ends,
        cut_reasons = q.cut_reasons, sweeping = q.sweeping, smallest = q.smallest
    where k.shop = q.shop and k.sku = q.sku and k.sale = q.sale;
    delete from queue_entries e
    where e.shop = q.shop and e.sku = q.sku and e.sale = q.sale and e.last_place > q.cut_through
      and e.last_place < q.head;
    if q.waiting > 0 and q.due_at <= clock_timestamp() then
        -- Free units may now be a waiter's.
        perform revise_items(q.shop, array[q.sku]);
    end if;
end
$$;

create or replace function place_of(q queues, p_ticket bigint) returns bigint language plpgsql as $$
declare
    v_block bigint := p_ticket / tickets_per_block();
    v_index integer := p_ticket % tickets_per_block() + 1;
begin
    if p_ticket > q.drawn_through then
        return p_ticket;
    end if;
    return coalesce((select d.places[v_index] from drawn_places d
                     where d.shop = q.shop and d.sku = q.sku and d.sale = q.sale and d.block = v_block),
                    p_ticket);
end
$$;

create or replace function has_gone(p_gone varbit, p_offset bigint) returns boolean language sql immutable
return p_offset < 0 or case when p_offset < length(p_gone) then get_bit(p_gone, p_offset::integer) = 1 else false end;

-- The queue without everyone before a place.
create or replace function with_head_at(q queues, p_place bigint) returns queues language plpgsql immutable as $$
declare
    v_gone varbit := substring(q.gone from (p_place - q.head + 1)::integer);
    v_taken_at integer := position(B'0' in v_gone || B'0');
begin
    q.head := p_place + v_taken_at - 1;
    q.gone := substring(v_gone from v_taken_at);
    q.waiting := q.tail - q.head + 1 - bit_count(q.gone);
    q.changes := q.changes + 1;
    return q;
end
$$;

-- The queue without the waiters at these places.
create or replace function without_places(q queues, p_places bigint[]) returns queues language plpgsql immutable as $$
declare
    v_length integer := (select max(p) - q.head + 1 from unnest(p_places) p);
    v_gone varbit := q.gone || repeat('0', v_length - length(q.gone))::varbit;
    v_place bigint;
begin
    foreach v_place in array p_places loop
        v_gone := set_bit(v_gone, (v_place - q.head)::integer, 1);
    end loop;
    q.gone := v_gone;
    return with_head_at(q, q.head);
end
$$;

-- The reservations with their current status: a waiter has its position, or is rejected where its queue was
-- cut and the sweep has yet to reach it. Nulls pass through.
create or replace function with_queue_status(p_rows reservations[]) returns reservations[] language plpgsql as $$
declare
    r reservations;
    q queues;
    v_terms sales;
    v_has_units boolean;
    v_gone varbit;
    v_place bigint;
begin
    for i in 1 .. coalesce(cardinality(p_rows), 0) loop
        continue when (p_rows[i]).state is distinct from 'queued';
        r := p_rows[i];
        if (q.sku = (r.lines[1]).sku and q.sale = coalesce((r.lines[1]).sale, '')) is not true then
            select * into q from queues k
            where k.shop = r.shop and k.sku = (r.lines[1]).sku and k.sale = coalesce((r.lines[1]).sale, '');
            if v_terms.sale is distinct from q.sale then
                select * into v_terms from sales s where s.shop = r.shop and s.sale = q.sale;
            end if;
            v_has_units := v_terms.admit_per_second is not null and (awaits_allocation(v_terms) or exists (
                select from sale_items k
                where k.shop = q.shop and k.sale = q.sale and k.sku = q.sku and k.available > 0));
            -- Unpacked once, and not for each waiter.
            v_gone := q.gone || B'';
        end if;
        v_place := place_of(q, r.ticket);
        if v_place <= q.cut_through then
            -- One that was served after its row was read, and before the cut, must not show as rejected.
            r := find_reservation(r.shop, r.id);
            if r.state = 'queued' then
                r := next_version(r, 'rejected', null);
                r.reason := cut_reason(q, v_place);
            end if;
        else
            r.position := greatest(
                v_place - q.head + 1 - bit_count(substring(v_gone for greatest(v_place - q.head, 0)::integer)), 1);
            r.estimated_wait := case when v_has_units
                                     then estimated_wait(v_terms, r.position, q.waiting, clock_timestamp()) end;
        end if;
        p_rows[i] := r;
    end loop;
    return p_rows;
end
$$;

-- For the API: many reservations with their current status. It answers as confirm_batch() does, and locks nothing.
create or replace function look_up(p_shop text, p_ids text[], out stuck text[], out outcomes outcome[])
language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_rows reservations[];
begin
    perform await_standby(p_shop);
    stuck := '{}';
    v_rows := with_queue_status(read_reservations(p_shop, p_ids));
    for i in 1 .. cardinality(p_ids) loop
        outcomes[i] := case when (v_rows[i]).id is null then no_reservation(p_ids[i]) else success(v_rows[i]) end;
    end loop;
end
$$;

-- For the API's watchers: each queue's count of changes, side by side with its names.
create or replace function queue_changes(p_shop text, p_skus text[], p_sales text[]) returns bigint[]
language plpgsql set search_path = earmark_core, pg_temp as $$
begin
    return array(select coalesce(
        (select q.changes from queues q where q.shop = p_shop and q.sku = k.sku and q.sale = coalesce(k.sale, '')), 0)
                 from (select unnest(p_skus) as sku, unnest(p_sales) as sale) k);
end
$$;
