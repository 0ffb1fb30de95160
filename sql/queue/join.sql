-- Joining a queue.

-- A full queue is `busy`, since a retry may get in. On a waitlist the answer stays `sold_out`, which is still true.
create or replace function queue_full(p_sku text, p_sold_out outcome) returns outcome language sql stable
return case when p_sold_out.code is null
    then refusal('busy', format('the queue for %s is full; try again when others have left it', quoted(p_sku)),
                 '{"line_full": true}')
    else refusal('sold_out', format('not enough of %s, and its waitlist is full', quoted(p_sku)),
                 p_sold_out.fields || '{"line_full": true}') end;

-- How many more may join.
-- The second limit bounds the bitmap of places that were given up, which grows while the head stays.
create or replace function room_in_queue(o offer) returns bigint language sql immutable
return least(coalesce((o.terms).max_waiting, longest_queue()) - coalesce((o.queue).waiting, 0),
             4 * longest_queue() - coalesce((o.queue).tail - (o.queue).head + 1, 0));

-- The last step of decide() for a request that is to wait for the units of `o`, by itself or as a kit. p_sold_out is
-- null where the sale queues everyone.
create or replace function join_queue(
    p_shop text, q request, p_offers offer[], o offer, p_sold_out outcome, p_now timestamptz
) returns outcome language plpgsql stable as $$
declare
    v_size queue_size := coalesce(o.queue, row(1, 0, 0, false)::queue_size);
    v_kit offer := p_offers[q.offer_of[1]];
    v_per_kit integer := (v_kit.components[1]).quantity;
    v_line reservation_line := new_line(o, (q.cart[1]).location, (q.cart[1]).quantity * coalesce(v_per_kit, 1));
    r reservations;
begin
    if not o.is_locked then
        return contended();
    elsif room_in_queue(o) <= 0 then
        return queue_full(o.sku, p_sold_out);
    end if;
    r := admitted(p_shop, 'reserve', q,
                  array[case when v_per_kit is null then v_line else part_of_kit(v_line, v_kit, v_per_kit) end],
                  p_offers,
                  p_now, v_size);
    r.estimated_wait := estimated_wait(o.terms, r.position, r.position, p_now);
    return success(r);
end
$$;

-- Adds entries to a queue, which its item's lock guards.
create or replace function add_entries(e queue_entries) returns void language plpgsql as $$
declare
    o offer := read_offer(e.shop, nullif(e.sale, ''), e.sku);
    q queues := lock_queue(e.shop, e.sku, e.sale);
    v_smallest jsonb := smallest_of(e.locations, e.quantities, case when q.waiting > 0 then q.smallest end);
    -- In a sale that queues everyone, units may be lying free for them.
    v_due_at timestamptz := case
        when queues_everyone((o.terms).mode) and not awaits_draw(o.terms) and (o.terms).admit_per_second is null
             and free_units(o) > 0 then e.since
        else seconds_after(e.since, coalesce((o.terms).max_wait_seconds, default_wait_seconds())) end;
begin
    insert into queue_entries values (e.*);
    insert into queues as k (shop, sku, sale, tail, waiting, due_at, smallest)
    values (e.shop, e.sku, e.sale, e.last_place, e.size, v_due_at, v_smallest)
    on conflict (shop, sku, sale) do update
    set tail = excluded.tail, waiting = k.waiting + excluded.waiting, due_at = least(k.due_at, excluded.due_at),
        smallest = excluded.smallest;
    if coalesce(q.waiting, 0) = 0 then
        perform revise_items(e.shop, array[e.sku]);
    end if;
end
$$;

create or replace function store_waiters(p_shop text, p_waiters reservations[]) returns void language plpgsql as $$
declare
    e queue_entries;
begin
    for e in
        select p_shop, (w.lines[1]).sku, coalesce((w.lines[1]).sale, ''), max(w.ticket), count(*), min(w.created_at),
               min((w.lines[1]).quantity), array_agg(w.id order by w.ticket),
               array_agg((w.lines[1]).quantity order by w.ticket), array_agg((w.lines[1]).location order by w.ticket)
        from unnest(p_waiters) w group by 2, 3
    loop
        perform add_entries(e);
    end loop;
end
$$;

-- The fast path's entries. p_entries[p_cart_of[n]] is what decide() gave a newcomer with request n's cart. Each gets
-- that, with the next ticket. Answers the outcomes side by side with the requests.
create or replace function queue_newcomers(
    p_shop text, b cart_batch, p_offers offer[], p_entries outcome[], p_cart_of integer[]
) returns outcome[] language plpgsql as $$
declare
    v_ids text[] := b.ids;
    v_buyers text[] := b.buyers;
    v_metadata jsonb[] := b.metadata;
    v_identities text[] := b.identities;
    v_codes text[] := b.codes;
    v_outcomes outcome[] := array_fill(null::outcome, array[cardinality(v_ids)]);
    v_rows reservations[] := '{}'::reservations[];
    v_joined integer[] := array_fill(0, array[cardinality(p_offers)]);
    k integer;
    r reservations;
begin
    for n in 1 .. cardinality(v_ids) loop
        continue when (p_entries[p_cart_of[n]]).code is distinct from 'ok';
        r := (p_entries[p_cart_of[n]]).reservation;
        k := b.offer_of[b.line_ends[p_cart_of[n]]];
        k := coalesce((p_offers[k]).parts[1], k);
        r.id := v_ids[n];
        r.buyer := v_buyers[n];
        r.metadata := v_metadata[n];
        r.identities := split_identities(v_identities[n]);
        r.code := v_codes[n];
        r.is_first := nullif(r.sale is not null, false);
        r.ticket := r.ticket + v_joined[k];
        r.position := r.position + v_joined[k];
        if r.estimated_wait is not null then
            r.estimated_wait := estimated_wait((p_offers[k]).terms, r.position, r.position, r.created_at);
        end if;
        v_joined[k] := v_joined[k] + 1;
        v_rows := array_append(v_rows, r);
        v_outcomes[n] := success(r);
    end loop;
    perform store_new(p_shop, null, v_rows);
    return v_outcomes;
end
$$;
