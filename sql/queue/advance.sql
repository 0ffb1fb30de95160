-- Gives a queue's waiters their units, or rejects them. move() does so whenever units come free.

-- Whether it waits for a kit that is stopped, or that its sale no longer lists.
-- Such a waiter is rejected when its turn comes, since keeping its units would hold up the others in the queue.
create or replace function is_of_closed_kit(r reservations) returns boolean language plpgsql as $$
declare
    v_shop text := r.shop;
    v_kit text := (r.lines[1]).kit;
begin
    if v_kit is null then
        return false;
    elsif (r.lines[1]).sale is not null and not (terms_of(v_shop, (r.lines[1]).sale, v_kit)).is_kit then
        return true;
    end if;
    return (select i.stopped from items i where i.shop = v_shop and i.sku = v_kit);
end
$$;

-- Runs admit() on the picked waiters, each for the very units that it was picked for. One that someone has
-- locked is passed over, but its units are left free for it. Answers the places that are now empty, and whether
-- any was emptied without taking its units.
create or replace function hold_for_waiters(
    p_shop text, p_picks picks, out places bigint[], out moves movement[], out left_units boolean
) language plpgsql as $$
declare
    v_rows reservations[] := try_lock_reservations(p_shop, p_picks.ids);
    v_placements placement[] := p_picks.placements;
    v_picked bigint[] := p_picks.places;
    v_requests request[];
    v_outcomes outcome[];
    v_stopped reservations[];
    v_gone text[];
    v_holds reservation_set;
begin
    for n in 1 .. cardinality(v_rows) loop
        if (v_rows[n]).state = 'queued' and is_of_closed_kit(v_rows[n]) then
            v_stopped := array_append(v_stopped, v_rows[n]);
        elsif (v_rows[n]).state = 'queued' then
            v_requests := array_append(
                v_requests, request_for(v_rows[n], as_cart((v_placements[n]).lines, (v_rows[n]).sale)));
        elsif (v_rows[n]).id is not null then
            v_gone := array_append(v_gone, (v_rows[n]).id);
        end if;
    end loop;
    if v_stopped is not null then
        v_gone := v_gone || array(
            select r.id from unnest(end_reservations(p_shop, 'earmark', v_stopped, 'rejected', 'sold_out')) r);
    end if;
    if v_requests is not null then
        v_outcomes := (admit(p_shop, 'serve', v_requests, '{}')).outcomes;
        v_gone := v_gone || array(select r.id from unnest(end_reservations(p_shop, 'earmark', array(
            select (k.q).stored from (select unnest(v_requests) as q, (unnest(v_outcomes)).code) k
            where k.code = 'forbidden'), 'rejected', 'blocked')) r);
        v_holds := save(p_shop, reservations_in(v_outcomes), 'reservation.held');
        moves := nullif(movements_of(v_holds, null, 'held'), '{}');
        perform add_deadlines(p_shop, v_holds), book(p_shop, 'hold', 'earmark', moves, null, null);
    end if;
    left_units := cardinality(v_gone) > 0 is true;
    v_gone := v_gone || v_holds.ids;
    places := (select array_agg(k.place) from unnest(p_picks.ids, v_picked) k (id, place) where k.id = any (v_gone));
end
$$;

create or replace function waiters_per_step() returns integer language sql immutable return 500;

create or replace function holds_in(p_moves movement[]) returns integer language plpgsql immutable as $$
begin
    return (select count(distinct k.id) from unnest(p_moves) m, unnest(m.reservations) k (id));
end
$$;

-- Serves the next waiters, p_most at most. Answers the queue without them, and whether more is to do.
create or replace function serve_queue(q queues, o offer, p_most integer) returns served_queue language plpgsql as $$
declare
    v_picks picks;
    v_served record;
    v_moves movement[];
    v_is_behind boolean := false;
begin
    loop
        v_picks := pick_waiters(q, o, p_most - holds_in(v_moves));
        exit when v_picks.ids is null;
        v_served := hold_for_waiters(q.shop, v_picks);
        v_moves := v_moves || v_served.moves;
        if v_served.places is not null then
            q := without_places(q, v_served.places);
        end if;
        v_is_behind := v_picks.is_cut_short or cardinality(v_served.places) is distinct from cardinality(v_picks.ids);
        exit when v_is_behind or not v_served.left_units;
        -- The units of those who were rejected go to the next.
        o := read_offer(q.shop, o.sale, o.sku);
    end loop;
    -- No waiter fitted, so the stored smallest quantity is out of date.
    if not v_is_behind and may_fit(q.smallest, v_picks.rest) then
        q.smallest := smallest_waiting(q);
    end if;
    return row(q, v_moves, v_is_behind)::served_queue;
end
$$;

-- Whether a count has left a sale with nothing of an item to sell or to ship.
-- The count may be a mistake, and a rejection cannot be undone.
create or replace function is_counted_away(p_shop text, p_sku text, p_sale text) returns boolean language plpgsql as $$
begin
    return (select sum(i.lost) > 0 and (sum(i.sold) = 0 or exists (
                select from stock s where s.shop = p_shop and s.sku = p_sku and s.shortfall > 0))
            from sale_items i where i.shop = p_shop and i.sale = p_sale and i.sku = p_sku) is true;
end
$$;

-- Brings a queue up to date: rejects who has nothing left to wait for, serves who can be served, and
-- says when to look again. Its item is locked. Answers the movements, whose events are the caller's.
-- A paced sale serves only as many as p_turns, which its pace has allowed.
create or replace function advance_queue(p_shop text, p_sku text, p_sale text, p_turns integer default 0)
returns movement[] language plpgsql as $$
declare
    v_was queues := lock_queue(p_shop, p_sku, p_sale);
    q queues := v_was;
    v_now timestamptz := clock_timestamp();
    o offer := read_offer(p_shop, p_sale, p_sku);
    v_state text := sale_state(o.terms, v_now);
    v_is_paced boolean := (o.terms).admit_per_second is not null;
    v_served served_queue;
begin
    if v_state = 'ended' then
        q := cut(q, q.tail, 'sale_ended');
    elsif (o.item).withdrawn or (not is_worth_waiting_for(o) and not is_counted_away(p_shop, p_sku, p_sale)) then
        q := cut(q, q.tail, 'sold_out');
    elsif awaits_draw(o.terms) then
        q.due_at := 'infinity';
    else
        -- Serving comes first: a late worker must not cost anyone the units that were there for them.
        if (p_turns > 0 or not v_is_paced) and (closed_refusal('serve', null, array[o], '{1}', v_now)).code is null then
            v_served := serve_queue(q, o, case when v_is_paced then p_turns else waiters_per_step() end);
            q := v_served.queue;
        end if;
        if v_served.is_behind and not v_is_paced then
            q.due_at := least(q.due_at, v_now);
        else
            q := without_timed_out(q, coalesce((o.terms).max_wait_seconds, default_wait_seconds()), v_now);
            q.due_at := least(q.due_at, case when opens_at(o.terms) > v_now then opens_at(o.terms) end);
        end if;
    end if;

    if q.cut_through > v_was.cut_through then
        -- A short queue's rejections are stored at once, without the job `rejections`.
        perform sweep(q, 0);
        q.sweeping := is_unswept(q);
    end if;
    if q is distinct from v_was then
        perform save_queue(q);
    end if;
    return v_served.moves;
end
$$;

-- The same for every queue of these items, which are locked, in sales and in ordinary stock.
create or replace function advance_queues(p_shop text, p_skus text[]) returns movement[] language plpgsql as $$
declare
    v_moves movement[];
    v_queue record;
begin
    if (select q.due_at from queues q
        where q.shop = p_shop and q.due_at is not null order by q.due_at limit 1) is null then
        return null;
    end if;
    for v_queue in
        select k.sku, q.sale from (select distinct unnest(p_skus) as sku) k,
        lateral (select q.sale from queues q where q.shop = p_shop and q.sku = k.sku and q.waiting > 0 offset 0) q
    loop
        v_moves := v_moves || advance_queue(p_shop, v_queue.sku, nullif(v_queue.sale, ''));
    end loop;
    return v_moves;
end
$$;
