-- Gives a line's waiters their units, or rejects them. move() does so whenever units come free.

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
