-- The fast path. A newcomer has a new id, is not blocked, and has had nothing in the sale, so all newcomers with one
-- cart get one outcome. The question is whether any rule but stock can apply to the cart. If none can, and there is
-- enough for the whole batch, it is a hold. Otherwise decide() is asked once for the cart, and its refusal or its
-- place in a queue serves for all. Every other request is left to admit().
--
-- PL/pgSQL prepares each expression anew in every transaction, so this file keeps their number low.

-- Whether nothing but its figures keeps an item's units from a newcomer.
create or replace function is_clear(p_way text, o offer) returns boolean language sql immutable
return o.is_owed is not true and o.stopped is not null
   and (p_way = 'adopt' or (not o.stopped and (o.queue).is_due is not true));

-- Whether stock is the only rule that could refuse a line, where the cart has p_units in sales with it.
create or replace function only_stock_applies(
    p_way text, o offer, p_quantity bigint, p_units bigint, p_has_code boolean, p_now timestamptz
) returns boolean language sql immutable as $$
    select is_clear(p_way, o) and (o.sale is null or (is_listed(o) and case p_way
        when 'adopt' then o.allowance is null
        else is_open(o.terms, p_now, p_has_code) and (o.terms).mode = 'instant'
            and (p_has_code or not (o.terms).code_required)
            and (p_quantity > (o.item).limit_per_buyer or p_units > (o.terms).limit_per_buyer
                 or ((o.item).item_group is not null and p_units > (o.terms).limit_per_group)) is not true end))
$$;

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

-- The lines of a kit, where each component has enough for the whole batch, else null.
create or replace function plain_kit(
    p_way text, b cart_batch, p_line integer, p_offers offer[], p_needs_lock boolean
) returns reservation_line[] language plpgsql immutable as $$
declare
    v_kit offer := p_offers[b.offer_of[p_line]];
    v_lines reservation_line[];
    v_level stock_level;
    o offer;
begin
    for n in 1 .. cardinality(v_kit.parts) loop
        o := p_offers[v_kit.parts[n]];
        v_level := case when b.locations[p_line] is null then o.levels[1] else level_at(o, b.locations[p_line]) end;
        if (v_level.free >= b.demand[v_kit.parts[n]] and is_clear(p_way, o) and o.allowance is null
            and (o.is_locked or not p_needs_lock)) is not true then
            return null;
        end if;
        v_lines := array_append(v_lines, part_of_kit(
            new_line(o, v_level.location, b.quantities[p_line]::bigint * (v_kit.components[n]).quantity), v_kit,
            (v_kit.components[n]).quantity));
    end loop;
    return v_lines;
end
$$;

-- The hold that a newcomer gets for each cart, at the location that a line names or else at the best one. Null where
-- the fast path cannot say.
create or replace function plain_holds(
    p_way text, b cart_batch, p_offers offer[], p_needs_lock boolean, p_now timestamptz
) returns reservation_snapshot[] language plpgsql immutable as $$
declare
    v_holds reservation_snapshot[] := array_fill(null::reservation_snapshot, array[cardinality(b.line_ends)]);
    v_locations text[] := b.locations;
    v_own_sales text[] := b.own_sales;
    v_lines reservation_line[];
    v_kit_lines reservation_line[];
    v_units bigint;
    v_seconds integer;
    v_level stock_level;
    o offer;
begin
    <<carts>>
    for c in 1 .. cardinality(b.line_ends) loop
        v_lines := null;
        v_units := 0;
        v_seconds := null;
        for l in coalesce(b.line_ends[c - 1], 0) + 1 .. b.line_ends[c] loop
            o := p_offers[b.offer_of[l]];
            if o.sale is not null then
                v_units := v_units + b.quantities[l];
                v_seconds := least(v_seconds, (o.terms).hold_seconds);
            end if;
            continue carts when (
                only_stock_applies(p_way, o, b.quantities[l], v_units, b.has_code[c], p_now)
                and (v_lines is null or (b.offer_of[l] <> b.offer_of[l - 1] and not b.waitlist[c]))) is not true;
            if o.parts is null then
                v_level := case when v_locations[l] is null then o.levels[1] else level_at(o, v_locations[l]) end;
                continue carts when (
                    v_level.free >= b.demand[b.offer_of[l]] and (o.is_locked or not p_needs_lock)) is not true;
                v_lines := array_append(v_lines, new_line(o, v_level.location, b.quantities[l]));
            else
                v_kit_lines := plain_kit(p_way, b, l, p_offers, p_needs_lock);
                continue carts when v_kit_lines is null or (b.waitlist[c] and cardinality(o.parts) > 1);
                v_lines := v_lines || v_kit_lines;
            end if;
        end loop;
        if b.is_mixed and v_own_sales[c] is not null then
            continue when not has_line_in(v_lines, v_own_sales[c]);
        end if;
        v_holds[c] := row(p_now, deadline(p_now, b.hold_seconds[c], v_seconds), 'held'::state, 1, v_own_sales[c],
                          null::text, v_lines, null::timestamptz)::reservation_snapshot;
    end loop;
    return v_holds;
end
$$;

-- For each request, whether it is a repeat within the batch, or one of its identities is known in the sale.
create or replace function with_known_identities(p_shop text, b cart_batch) returns boolean[] language plpgsql as $$
declare
    v_sales text[] := b.own_sales;
begin
    return array(
        select k.is_repeat or exists (
            select from unnest(split_identities(k.identities)) i (identity)
            where (select true from identity_uses u
                   where u.shop = p_shop and u.sale = v_sales[k.cart] and u.identity = i.identity limit 1))
        from (select unnest(b.cart_of) as cart, unnest(b.identities) as identities,
                     unnest(b.is_repeat) as is_repeat) k);
end
$$;

-- For each request its cart's number, or null where it is no newcomer's or the cart has no outcome.
create or replace function newcomers(p_shop text, b cart_batch, p_holds reservation_snapshot[], p_shared outcome[])
returns integer[] language plpgsql as $$
declare
    v_sales text[] := b.own_sales;
    v_is_known boolean[] := case when b.identities is null then b.is_repeat else with_known_identities(p_shop, b) end;
    v_blocked text[] := blocked_among(p_shop, b.buyers);
begin
    return array(
        select case
            when k.is_known or k.buyer = any (v_blocked)
              or ((p_holds[k.cart]).state is null and coalesce((p_shared[k.cart]).code, 'contended') = 'contended')
              or (select true from reservations r where r.shop = p_shop and r.id = k.id)
              or (select true from reservations r
                  where r.buyer = k.buyer and r.shop = p_shop collate "POSIX" and r.sale = v_sales[k.cart] limit 1)
            then null else k.cart end
        from (select unnest(b.ids) as id, unnest(b.buyers) as buyer, unnest(b.cart_of) as cart,
                     unnest(v_is_known) as is_known) k);
end
$$;

-- The batch with what its kits ask of their components, whose offers follow its own.
create or replace function with_kit_demand(b cart_batch, p_offers offer[]) returns cart_batch
language plpgsql immutable as $$
declare
    v_demand bigint[] := b.demand;
    o offer;
begin
    for k in 1 .. cardinality(b.demand) loop
        o := p_offers[k];
        for n in 1 .. coalesce(cardinality(o.parts), 0) loop
            v_demand[o.parts[n]] := coalesce(v_demand[o.parts[n]], 0) + b.demand[k] * (o.components[n]).quantity;
        end loop;
    end loop;
    b.demand := v_demand;
    return b;
end
$$;

-- Request n gets holds[cart_of[n]], else entries[n], else shared[cart_of[n]]. cart_of[n] is null for one that is left
-- to admit().
create or replace function reserve_for_newcomers(
    p_shop text, p_actor text, p_batch cart_batch, p_lock_first boolean, inout stuck text[],
    out holds reservation_snapshot[], out shared outcome[], out entries outcome[], out cart_of integer[],
    out has_locked_first boolean
) language plpgsql as $$
declare
    b cart_batch := p_batch;
    v_sales text[] := b.sales;
    v_skus text[] := b.skus;
    v_overdue text[];
    v_all record;
    v_locked record;
    v_offers offer[];
    v_with_components boolean := p_lock_first;
    v_has_kits boolean;
    v_has_limits boolean;
    v_now timestamptz;
    v_shares cart_shares[];
    v_claims claims;
    v_codes text[];
begin
    loop
        if v_with_components then
            v_all := with_components(p_shop, b.sales, b.skus, null);
            v_sales := v_all.sales;
            v_skus := v_all.skus;
        end if;
        v_overdue := overdue_skus(p_shop, v_skus, clock_timestamp());
        if p_lock_first then
            v_locked := lock_offers(p_shop, v_sales, v_skus, true = any (b.waitlist), v_overdue, stuck);
            stuck := v_locked.stuck;
            v_offers := v_locked.offers;
            has_locked_first := v_locked.has_locks;
        else
            v_offers := read_offers(p_shop, v_sales, v_skus, v_overdue);
        end if;
        select bool_or(o.components is not null), bool_or((o.terms).limits is not null)
        into v_has_kits, v_has_limits from unnest(v_offers) o;
        if v_has_kits then
            if not v_with_components then
                v_with_components := true;
                continue;
            end if;
            v_offers := with_parts(v_offers, null);
            b := with_kit_demand(p_batch, v_offers);
        end if;
        v_now := clock_timestamp();
        holds := plain_holds('reserve', b, v_offers, p_lock_first, v_now);
        v_shares := case when v_has_limits or b.is_mixed or b.codes is not null
                         then shares_of(p_shop, 'reserve', b, v_offers, v_now) end;
        exit when array_position(holds, null) is null;
        shared := shared_outcomes(p_shop, b, v_offers, holds, v_shares, v_now);
        for c in 1 .. cardinality(shared) loop
            v_codes[c] := (shared[c]).code;
        end loop;
        exit when p_lock_first or array_position(v_codes, 'contended') is null;
        p_lock_first := true;
        shared := null;
        v_codes := null;
    end loop;

    -- As in admit(), stock and limits are read before ids.
    if v_shares is not null then
        v_claims := read_claims(p_shop, b, v_shares, v_offers, v_now);
        b.is_repeat := v_claims.is_known;
    end if;
    cart_of := newcomers(p_shop, b, holds, shared);
    if v_shares is not null then
        perform count_claims(p_shop, b.ids, v_claims, array(
            select (holds[k.cart]).state is not null or v_codes[k.cart] = 'ok' from unnest(cart_of) k (cart)));
    end if;
    if cardinality(array_remove(holds, null)) > 0 then
        perform hold_plainly(p_shop, p_actor, b, holds, v_shares, cart_of,
                             case when not p_lock_first then v_offers end);
    end if;
    if 'ok' = any (v_codes) then
        entries := queue_newcomers(p_shop, b, v_offers, shared, cart_of);
    end if;
end
$$;
