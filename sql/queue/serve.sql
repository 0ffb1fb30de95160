-- Gives free units to waiters. move() does so whenever units come free, so a line is behind only
-- where its waiters are new, are many, or are locked. It is then due, and newcomers serve it first.

-- Walks the line, and gives each waiter the units if they fit. It changes nothing.
create or replace function pick_waiters(q queues, p_supply supply, p_item integer, p_free bigint[], p_most integer)
returns picks language plpgsql as $$
declare
    v_gone varbit := q.gone || B'';
    v_left bigint := (select sum(f) from unnest(p_free[p_supply.first_slot[p_item]:p_supply.first_slot[p_item + 1] - 1]) f);
    e queue_entries;
    v_entry_ids text[];
    v_quantities integer[];
    v_locations text[];
    v_place bigint;
    v_placed placement;
    v_ids text[];
    v_places bigint[];
    v_placements placement[];
begin
    if v_left > 0 then
        <<entries>>
        for e in select * from queue_entries k
                 where k.shop = q.shop and k.sku = q.sku and k.sale = q.sale and k.last_place >= q.head and k.smallest <= v_left order by k.last_place
        loop
            continue when e.smallest > v_left;
            v_entry_ids := e.ids;
            v_quantities := e.quantities;
            v_locations := e.locations;
            for n in 1 .. e.size loop
                v_place := e.last_place - e.size + n;
                continue when v_quantities[n] > v_left or has_gone(v_gone, v_place - q.head);
                continue when v_locations[n] is not null and free_at(p_supply, p_item, p_free, v_locations[n]) < v_quantities[n];
                v_placed := place(p_supply, p_free, array[row(q.sku, v_locations[n], v_quantities[n])::cart_line], array[p_item]);
                for l in 1 .. cardinality(v_placed.slots) loop
                    p_free[v_placed.slots[l]] := p_free[v_placed.slots[l]] - v_placed.quantities[l];
                end loop;
                v_left := v_left - v_quantities[n];
                v_ids := array_append(v_ids, v_entry_ids[n]);
                v_places := array_append(v_places, v_place);
                v_placements := array_append(v_placements, v_placed);
                exit entries when v_left = 0 or cardinality(v_ids) = p_most;
            end loop;
        end loop;
    end if;
    return row(v_ids, v_places, v_placements, p_free, v_left > 0 and cardinality(v_ids) is not distinct from p_most)::picks;
end
$$;

create or replace function free_at(p_supply supply, p_item integer, p_free bigint[], p_location text) returns bigint language sql immutable
return coalesce(p_free[p_supply.first_slot[p_item] - 1 + array_position(
    p_supply.locations[p_supply.first_slot[p_item]:p_supply.first_slot[p_item + 1] - 1], p_location)], 0);

-- The free units that no waiter has a claim to, whether or not the line can be served just now.
create or replace function free_after_waiters(p_shop text, p_sale text, p_supply supply) returns bigint[] language plpgsql as $$
declare
    v_free bigint[] := p_supply.free;
    q queues;
begin
    for k in 1 .. cardinality(p_supply.skus) loop
        q := lock_queue(p_shop, p_supply.skus[k], p_sale);
        if q.waiting > 0 then
            v_free := (pick_waiters(q, p_supply, k, v_free, longest_line() + 1)).free;
        end if;
    end loop;
    return v_free;
end
$$;

-- Turns the next waiters into holds, 500 at most. One that someone has locked is passed over, but
-- its units are left free for it. Answers the places that are now empty, and whether more is to do.
create or replace function hold_for_waiters(
    q queues, p_sale sales, p_supply supply, p_now timestamptz, out places bigint[], out moves movement[], out is_behind boolean
) language plpgsql as $$
declare
    v_picks picks := pick_waiters(q, p_supply, 1, p_supply.free, 500);
    v_placements placement[] := v_picks.placements;
    v_picked bigint[] := v_picks.places;
    v_rows reservations[];
    v_holds reservations[];
    r reservations;
begin
    if v_picked is null then
        return;
    end if;
    v_rows := try_lock_reservations(q.shop, v_picks.ids);
    for n in 1 .. cardinality(v_rows) loop
        continue when (v_rows[n]).id is null;
        places := array_append(places, v_picked[n]);
        continue when (v_rows[n]).state <> 'queued';
        r := left_line(v_rows[n], 'held', null, p_now);
        r.expires_at := seconds_after(p_now, coalesce(r.asked_seconds, p_sale.hold_seconds, default_hold_seconds()));
        r.skus := (v_placements[n]).skus;
        r.locations := (v_placements[n]).locations;
        r.quantities := (v_placements[n]).quantities;
        v_holds := array_append(v_holds, r);
    end loop;

    is_behind := v_picks.is_cut_short or cardinality(v_holds) is distinct from cardinality(v_picked);
    if v_holds is not null then
        perform save(q.shop, v_holds, 'reservation.held'), add_deadlines(q.shop, v_holds);
        moves := movements_of(v_holds, pool_of(p_sale.sale), 'held');
        perform book(q.shop, 'hold', 'earmark', moves, null, null, null);
    end if;
end
$$;

-- All that a line may need: rejects who has nothing left to wait for, serves who can be served, and
-- says when to look again. Its item is locked. Answers the movements, whose events are the caller's.
create or replace function attend_queue(p_shop text, p_sku text, p_sale text) returns movement[] language plpgsql as $$
declare
    v_was queues := lock_queue(p_shop, p_sku, p_sale);
    q queues := v_was;
    v_now timestamptz := clock_timestamp();
    v_supply supply := read_supply(p_shop, p_sale, array[p_sku], v_now);
    v_sale sales;
    v_state text;
    v_served record;
    v_is_behind boolean;
    v_moves movement[];
begin
    select * into v_sale from sales s where s.shop = p_shop and s.sale = p_sale;
    v_state := coalesce(sale_state(v_sale, v_now), 'open');
    if v_state = 'ended' then
        q := cut(q, q.tail, 'sale_ended');
    elsif not is_unsold(p_shop, p_sale, p_sku) then
        q := cut(q, q.tail, 'sold_out');
    elsif awaits_draw(v_sale) then
        q.due_at := 'infinity';
    else
        -- Serving comes first: a late worker must not cost anyone the units that were there for them.
        if v_state = 'open' and not v_supply.stopped[1] then
            v_served := hold_for_waiters(q, v_sale, v_supply, v_now);
            v_moves := v_served.moves;
            v_is_behind := v_served.is_behind;
            if v_served.places is not null then
                q := without_places(q, v_served.places);
            end if;
        end if;
        if v_is_behind then
            q.due_at := least(q.due_at, v_now);
        else
            q := without_lapsed(q, coalesce(v_sale.max_wait_seconds, default_wait_seconds()), v_now);
            q.due_at := least(q.due_at, case when v_state = 'scheduled' then v_sale.starts_at end);
        end if;
    end if;

    if q.cut_through > v_was.cut_through then
        -- A short line is done with at once.
        perform sweep(q, 0);
        q.sweeping := is_unswept(q);
    end if;
    if q is distinct from v_was then
        perform save_queue(q);
    end if;
    return v_moves;
end
$$;

-- The same for every line of these items, which are locked, in sales and in ordinary stock.
create or replace function attend_queues(p_shop text, p_skus text[]) returns movement[] language plpgsql as $$
declare
    v_moves movement[];
    v_line record;
begin
    if (select q.due_at from queues q where q.shop = p_shop and q.due_at is not null order by q.due_at limit 1) is null then
        return null;
    end if;
    for v_line in
        select k.sku, q.sale from (select distinct unnest(p_skus) as sku) k,
        lateral (select q.sale from queues q where q.shop = p_shop and q.sku = k.sku and q.waiting > 0 offset 0) q
    loop
        v_moves := v_moves || attend_queue(p_shop, v_line.sku, nullif(v_line.sale, ''));
    end loop;
    return v_moves;
end
$$;

-- The same, events included. Answers whether anyone was served.
create or replace function serve_queues(p_shop text, p_skus text[]) returns boolean language plpgsql as $$
declare
    v_moves movement[] := attend_queues(p_shop, p_skus);
begin
    if v_moves is not null then
        perform announce_levels(p_shop, 'hold', v_moves, p_skus);
    end if;
    return v_moves is not null;
end
$$;

-- Those of the items that have a line which is due: in a sale, with '' in ordinary stock, or with null anywhere.
create or replace function awaited_skus(p_shop text, p_sale text, p_skus text[]) returns text[] language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
begin
    return array(select unnest(array(select q.sku from queues q where q.shop = p_shop and q.due_at <= v_now and q.sale = coalesce(p_sale, q.sale)))
                 intersect select unnest(p_skus));
end
$$;

-- Serves those of the items' lines that are due. It waits for no lock. Answers whether anyone was served.
create or replace function serve_awaited(p_shop text, p_skus text[]) returns boolean language plpgsql as $$
declare
    v_skus text[] := awaited_skus(p_shop, null, p_skus);
begin
    if cardinality(v_skus) > 0 then
        return serve_queues(p_shop, array(select unnest(v_skus) except select unnest(lock_items(p_shop, v_skus, null))));
    end if;
    return false;
end
$$;

-- One step of the job `queues`: attends the lines of the next item that has one due. Its cursor
-- gives each item one turn in a round, and passes over what is locked.
create or replace function serve_due(p_shop text, p_progress jsonb) returns jsonb language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_sku text;
    v_stuck text[] := array(select jsonb_array_elements_text(p_progress -> 'stuck'));
begin
    select min(d.sku) into v_sku from (select q.sku from queues q where q.shop = p_shop and q.due_at <= v_now offset 0) d
    where d.sku > coalesce(p_progress ->> 'after', '') and d.sku <> all (v_stuck);
    if v_sku is null then
        return case when (p_progress -> 'again')::boolean then jsonb_build_object('stuck', v_stuck) end;
    end if;

    -- After one wait that ran out, the rest of the round only tries.
    v_stuck := v_stuck || case when cardinality(v_stuck) = 0 then lock_items_briefly(p_shop, array[v_sku], '{}')
                               else lock_items(p_shop, array[v_sku], null) end;
    if v_sku <> all (v_stuck) then
        if serve_queues(p_shop, array[v_sku]) then
            p_progress := p_progress || '{"again": true}';
        end if;
    end if;
    return p_progress || jsonb_build_object('after', v_sku, 'stuck', v_stuck);
end
$$;
