-- The writes of the fast path. Holds are stored before their items are locked, so that batches for one hot item
-- overlap in all but the last step.

-- Stores p_holds[p_cart_of[n]] for request n, where there is one. In the order of their ids, so that two batches with
-- some of the same wait for each other in one direction.
create or replace function insert_holds(
    p_shop text, b cart_batch, p_holds reservation_snapshot[], p_shares cart_shares[], p_cart_of integer[]
) returns bigint language plpgsql as $$
declare
    v_located request[] := case when b.locations is not null then unpack_carts(b) end;
    v_count bigint;
begin
    insert into reservations (created_at, expires_at, state, version, shop, id, buyer, sale, lines, metadata, is_first,
                              identities, asked_seconds, asked_lines, scopes, code)
    select (k.h).created_at, (k.h).expires_at, 'held', 1, p_shop, k.id, k.buyer, (k.h).sale, (k.h).lines, k.metadata,
           nullif((k.h).sale is not null, false), split_identities(k.identities), b.hold_seconds[k.cart],
           case when v_located is not null then if_located((v_located[k.cart]).cart) end, (p_shares[k.cart]).scopes,
           k.code
    from (select k.*, p_holds[k.cart] as h
          from (select unnest(b.ids) as id, unnest(b.buyers) as buyer, unnest(b.metadata) as metadata,
                       unnest(b.identities) as identities, unnest(b.codes) as code, unnest(p_cart_of) as cart
                order by 1) k offset 0) k
    where (k.h).state is not null;
    get diagnostics v_count = row_count;
    return v_count;
end
$$;

-- The holds that were stored, where those are not all that were asked for.
create or replace function stored_holds(p_ids text[], p_holds reservation_snapshot[], p_cart_of integer[])
returns reservation_set language plpgsql immutable as $$
declare
    v_snapshots reservation_snapshot[];
    v_numbers integer[];
    v_ids text[];
    v_snapshot_of integer[];
begin
    for n in 1 .. cardinality(p_ids) loop
        continue when (p_holds[p_cart_of[n]]).state is null;
        if v_numbers[p_cart_of[n]] is null then
            v_snapshots := array_append(v_snapshots, p_holds[p_cart_of[n]]);
            v_numbers[p_cart_of[n]] := cardinality(v_snapshots);
        end if;
        v_ids := array_append(v_ids, p_ids[n]);
        v_snapshot_of := array_append(v_snapshot_of, v_numbers[p_cart_of[n]]);
    end loop;
    return row(v_ids, v_snapshots, v_snapshot_of)::reservation_set;
end
$$;

-- Locks the items of offers that were read without a lock, and loses the race if their terms have changed since, or
-- one of the buyers is now blocked. With p_all it takes those that have nothing free too.
create or replace function lock_unchanged(p_shop text, p_offers offer[], p_all boolean, p_buyers text[]) returns void
language plpgsql as $$
declare
    v_has_changed boolean;
    v_ends_at timestamptz;
begin
    select bool_or(o.revision <> (select i.revision from items i where i.shop = p_shop and i.sku = o.sku
                                  for no key update)),
           min(o.ends_at) filter (where o.ends_at > statement_timestamp())
    into v_has_changed, v_ends_at
    from (select o.sku, o.revision, (o.terms).ends_at from unnest(p_offers) o
          where p_all or (o.levels[1]).free > 0 or cardinality(o.levels) > 1 order by o.sku) o;
    if v_has_changed or v_ends_at <= clock_timestamp() or blocked_among(p_shop, p_buyers) <> '{}' then
        perform lose_race('the terms have changed since they were read');
    end if;
end
$$;

-- Moves units into holds where they are still there, and else loses the race.
-- It does what move() would, in fewer statements.
create or replace function take_units(p_shop text, p_actor text, p_moves movement[]) returns void language plpgsql as $$
declare
    v_highest_threshold bigint := highest_threshold(p_shop);
    v_left integer := cardinality(p_moves);
    v_notable text[];
    v_row record;
begin
    for v_row in
        update sale_items i set available = i.available - m.quantity, held = i.held + m.quantity
        from unnest(p_moves) m
        where m.sale is not null and i.shop = p_shop collate "POSIX" and i.available >= m.quantity
          and i.ctid = (select k.ctid from sale_items k
                        where k.shop = p_shop and k.sale = m.sale and k.sku = m.sku and k.location = m.location)
        returning i.sku, i.available
    loop
        v_left := v_left - 1;
        if v_row.available = 0 then
            v_notable := array_append(v_notable, v_row.sku);
        end if;
    end loop;
    if v_left > (select count(*) from unnest(p_moves) m where m.sale is null) then
        perform lose_race('the units have gone since they were read');
    end if;

    for v_row in
        update stock s set available = s.available - m.available, in_sales = s.in_sales - m.in_sales,
                           held = s.held + m.available + m.in_sales
        from (select m.sku, m.location, sum(flow('available', m.target, m.source, m.quantity)::integer) as available,
                     sum(flow('in_sales', m.target, m.source, m.quantity)::integer) as in_sales
              from unnest(p_moves) m group by m.sku, m.location) m
        where s.ctid = (select k.ctid from stock k where k.shop = p_shop and k.sku = m.sku and k.location = m.location)
          and s.shop = p_shop collate "POSIX" and s.available >= m.available
        returning s.sku, m.available > 0 as is_ordinary, s.available, s.available + s.in_sales as level
    loop
        v_left := v_left - v_row.is_ordinary::integer;
        if v_row.is_ordinary and v_row.available = 0 then
            v_notable := array_append(v_notable, v_row.sku);
        elsif v_row.level <= v_highest_threshold then
            v_notable := v_notable || (select array[i.sku] from items i where i.shop = p_shop and i.sku = v_row.sku
                                                                          and v_row.level <= i.low_stock_threshold + 0);
        end if;
    end loop;
    if v_left > 0 then
        perform lose_race('the units have gone since they were read');
    end if;
    perform write_ledger(p_shop, 'hold', p_actor, p_moves, null, null);
    if v_notable is not null then
        perform announce_levels(p_shop, 'hold', p_moves, v_notable);
    end if;
end
$$;

-- p_unlocked has the offers, unless their items are locked already.
create or replace function hold_plainly(
    p_shop text, p_actor text, b cart_batch, p_holds reservation_snapshot[], p_shares cart_shares[],
    p_cart_of integer[], p_unlocked offer[]
) returns void language plpgsql as $$
declare
    v_count bigint := insert_holds(p_shop, b, p_holds, p_shares, p_cart_of);
    v_is_whole boolean := v_count = cardinality(p_cart_of);
    v_set reservation_set := case when v_is_whole then row(b.ids, p_holds, p_cart_of)::reservation_set
                                  else stored_holds(b.ids, p_holds, p_cart_of) end;
    v_moves movement[];
begin
    if v_count = 0 then
        return;
    elsif b.identities is not null then
        perform record_uses(p_shop, read_reservations(p_shop, v_set.ids));
    end if;
    v_moves := movements_of(v_set, null, 'held');
    -- admit() will want the items of the requests that are left, and locks are taken in one order.
    perform add_arrivals(p_shop, v_set, b.is_mixed), add_deadlines(p_shop, v_set),
            case when p_unlocked is not null then lock_unchanged(
                p_shop, p_unlocked, array_position(p_cart_of, null) is not null,
                case when v_is_whole then b.buyers else array(
                    select k.buyer from unnest(b.buyers, p_cart_of) k (buyer, cart) where k.cart is not null) end) end,
            emit_reservations(p_shop, 'reservation.held', v_set),
            case cardinality(v_moves) when 1 then move(p_shop, 'hold', p_actor, v_moves)
                                      else take_units(p_shop, p_actor, v_moves) end;
end
$$;
