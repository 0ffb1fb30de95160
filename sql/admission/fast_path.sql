-- The fast path. A newcomer has a new id, is not blocked, and has had nothing in the sale, so all newcomers with one
-- cart get one outcome. The question is whether any rule but stock can apply to the cart. If none can, and there is
-- enough for the whole batch, it is a hold. Otherwise decide() is asked once for the cart, and its refusal or its
-- place in a queue serves for all. Every other request is left to admit().
--
-- PL/pgSQL prepares each expression anew in every transaction, so this file keeps their number low.

-- Whether stock is the only rule that could refuse a line of this size.
create or replace function only_stock_applies(o offer, p_quantity bigint, p_now timestamptz) returns boolean
language sql immutable
return not o.stopped and (o.queue).is_due is not true and (p_quantity > o.item_limit) is not true
   and (o.sale is null or (sale_state(o.terms, p_now) = 'open' and (o.terms).mode = 'instant'));

create or replace function level_at(o offer, p_location text) returns stock_level language plpgsql immutable as $$
begin
    for n in 1 .. cardinality(o.levels) loop
        if (o.levels[n]).location = p_location then
            return o.levels[n];
        end if;
    end loop;
    return null;
end
$$;

-- The hold that a newcomer gets for each cart, at the location that a line names or else at the best one. Null where
-- the fast path cannot say.
create or replace function plain_holds(b cart_batch, p_offers offer[], p_needs_lock boolean, p_now timestamptz)
returns reservation_snapshot[] language plpgsql immutable as $$
declare
    v_holds reservation_snapshot[] := array_fill(null::reservation_snapshot, array[cardinality(b.line_ends)]);
    v_locations text[] := b.locations;
    v_lines reservation_line[];
    v_units bigint;
    v_level stock_level;
    o offer;
begin
    <<carts>>
    for c in 1 .. cardinality(b.line_ends) loop
        v_lines := null;
        v_units := 0;
        for l in coalesce(b.line_ends[c - 1], 0) + 1 .. b.line_ends[c] loop
            o := p_offers[b.offer_of[l]];
            v_level := case when v_locations[l] is null then o.levels[1] else level_at(o, v_locations[l]) end;
            v_units := v_units + b.quantities[l];
            continue carts when (
                v_level.free >= b.demand[b.offer_of[l]] and only_stock_applies(o, b.quantities[l], p_now)
                and (v_units > (o.terms).limit_per_buyer) is not true and (o.is_locked or not p_needs_lock)
                and (v_lines is null or (b.offer_of[l] <> b.offer_of[l - 1] and not b.waitlist[c]))) is not true;
            v_lines := array_append(v_lines, new_line(o.sale, o.sku, v_level.location, b.quantities[l]));
        end loop;
        v_holds[c] := row(p_now, deadline(p_now, b.hold_seconds[c], (o.terms).hold_seconds), 'held'::state, 1, o.sale,
                          null::text, v_lines)::reservation_snapshot;
    end loop;
    return v_holds;
end
$$;

-- The outcome of a newcomer with each cart of one line that gets no plain hold, where the rest of the batch cannot
-- change it, else null: a refusal, a place in a queue, or `contended` where the answer needs a lock.
create or replace function shared_outcomes(
    p_shop text, b cart_batch, p_offers offer[], p_holds reservation_snapshot[], p_now timestamptz
) returns outcome[] language plpgsql as $$
declare
    v_outcomes outcome[] := array_fill(null::outcome, array[cardinality(p_holds)]);
    v_carts request[];
    v outcome;
    l integer;
    o offer;
begin
    for c in 1 .. cardinality(p_holds) loop
        l := b.line_ends[c];
        continue when (p_holds[c]).state is not null or l > coalesce(b.line_ends[c - 1], 0) + 1;
        o := p_offers[b.offer_of[l]];
        if cardinality(o.levels) = 1 and (o.levels[1]).free = 0 and only_stock_applies(o, b.quantities[l], p_now)
           and (o.is_overdue or b.waitlist[c] or b.locations[l] is not null
                or b.quantities[l] > (o.terms).limit_per_buyer) is not true then
            v := sold_out(array[shortage(row(o.sku, null, b.quantities[l])::cart_line, b.quantities[l],
                                         (o.levels[1]).held)]);
        else
            v_carts := coalesce(v_carts, unpack_carts(b));
            v := decide(p_shop, 'reserve', v_carts[c], p_offers, array[no_quota(p_shop, o.sale, 'buyer', null)], null,
                        p_now);
            continue when case v.code
                when 'ok' then (v.reservation).state = 'held' or room_in_queue(o) < cardinality(b.ids)
                               or (free_units(o) > 0 and not queues_everyone((o.terms).mode))
                when 'sold_out' then free_units(o) > 0
                else v.code = 'overdue' end;
        end if;
        v_outcomes[c] := v;
    end loop;
    return v_outcomes;
end
$$;

-- For each request, whether it is a repeat within the batch, or one of its identities is known in the sale.
create or replace function with_known_identities(p_shop text, b cart_batch) returns boolean[] language plpgsql as $$
declare
    v_sales text[] := b.sales;
begin
    return array(
        select k.is_repeat or exists (
            select from unnest(split_identities(k.identities)) i (identity)
            where (select true from identity_uses u
                   where u.shop = p_shop and u.sale = v_sales[b.offer_of[b.line_ends[k.cart]]]
                     and u.identity = i.identity
                   limit 1))
        from (select unnest(b.cart_of) as cart, unnest(b.identities) as identities,
                     unnest(b.is_repeat) as is_repeat) k);
end
$$;

-- For each request its cart's number, or null where it is no newcomer's or the cart has no outcome.
create or replace function newcomers(p_shop text, b cart_batch, p_holds reservation_snapshot[], p_shared outcome[])
returns integer[] language plpgsql as $$
declare
    v_sales text[] := b.sales;
    v_is_known boolean[] := case when b.identities is null then b.is_repeat else with_known_identities(p_shop, b) end;
    v_blocked text[] := blocked_among(p_shop, b.buyers);
begin
    return array(
        select case
            when k.is_known or k.buyer = any (v_blocked)
              or ((p_holds[k.cart]).state is null and coalesce((p_shared[k.cart]).code, 'contended') = 'contended')
              or (select true from reservations r where r.shop = p_shop and r.id = k.id)
              or (select true from reservations r
                  where r.buyer = k.buyer and r.shop = p_shop collate "POSIX"
                    and r.sale = v_sales[b.offer_of[b.line_ends[k.cart]]] limit 1)
            then null else k.cart end
        from (select unnest(b.ids) as id, unnest(b.buyers) as buyer, unnest(b.cart_of) as cart,
                     unnest(v_is_known) as is_known) k);
end
$$;

-- Request n gets holds[cart_of[n]], else entries[n], else shared[cart_of[n]]. cart_of[n] is null for one that is left
-- to admit().
create or replace function reserve_for_newcomers(
    p_shop text, p_actor text, b cart_batch, p_lock_first boolean, inout stuck text[],
    out holds reservation_snapshot[], out shared outcome[], out entries outcome[], out cart_of integer[]
) language plpgsql as $$
declare
    v_overdue text[] := overdue_skus(p_shop, b.skus, clock_timestamp());
    v_locked record;
    v_offers offer[];
    v_now timestamptz;
    v_codes text[];
begin
    loop
        if p_lock_first then
            v_locked := lock_offers(p_shop, b.sales, b.skus, true = any (b.waitlist), v_overdue, stuck);
            stuck := v_locked.stuck;
            v_offers := v_locked.offers;
        else
            v_offers := read_offers(p_shop, b.sales, b.skus, v_overdue);
        end if;
        v_now := clock_timestamp();
        holds := plain_holds(b, v_offers, p_lock_first, v_now);
        exit when array_position(holds, null) is null;
        shared := shared_outcomes(p_shop, b, v_offers, holds, v_now);
        for c in 1 .. cardinality(shared) loop
            v_codes[c] := (shared[c]).code;
        end loop;
        exit when p_lock_first or array_position(v_codes, 'contended') is null;
        p_lock_first := true;
        shared := null;
        v_codes := null;
    end loop;

    -- As in admit(), stock is read before ids.
    cart_of := newcomers(p_shop, b, holds, shared);
    if cardinality(array_remove(holds, null)) > 0 then
        perform hold_plainly(p_shop, p_actor, b, holds, cart_of, case when not p_lock_first then v_offers end);
    end if;
    if 'ok' = any (v_codes) then
        entries := queue_newcomers(p_shop, b, shared, cart_of);
    end if;
end
$$;
