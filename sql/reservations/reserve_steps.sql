-- The steps of reserve_batch.

-- Those of the items that have units to sell now, or to wait for. Ordinary checkout of many items
-- skips the look, since nearly all of them do.
create or replace function on_offer(p_shop text, p_sale text, p_skus text[], p_waits boolean) returns text[] language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
begin
    if p_sale is null and cardinality(p_skus) > 16 then
        return p_skus;
    elsif p_sale is null then
        return array(select k.sku from (select unnest(p_skus) as sku) k
                     where (select true from stock s where s.shop = p_shop and s.sku = k.sku
                                                         and (s.available > 0 or (p_waits and s.held + s.in_sales > 0)) limit 1));
    end if;
    return array(select k.sku from (select unnest(p_skus) as sku) k
                 where (select (select true from sale_items i
                                where i.shop = p_shop and i.sale = p_sale and i.sku = k.sku
                                  and (i.available > 0 or (i.held > 0 and (p_waits or queues_everyone(s.mode)))) limit 1)
                        from sales s where s.shop = p_shop and s.sale = p_sale and not s.paused and coalesce(s.starts_at <= v_now, true)));
end
$$;

-- p_wanted is p_skus with some left out, in the same order.
create or replace function locked_flags(p_skus text[], p_wanted text[], p_stuck text[]) returns boolean[]
language plpgsql immutable as $$
declare
    v_locked boolean[] := array_fill(false, array[cardinality(p_skus)]);
    v_next integer := 1;
begin
    for k in 1 .. cardinality(p_skus) loop
        if p_skus[k] = p_wanted[v_next] then
            v_locked[k] := p_skus[k] <> all (p_stuck);
            v_next := v_next + 1;
        end if;
    end loop;
    return v_locked;
end
$$;

-- Serves the items' lines that are due. An item whose line is still behind counts as not locked, so
-- that a newcomer tries again rather than take a waiter's units.
create or replace function after_waiters(p_shop text, p_sale text, p_skus text[], p_locked boolean[]) returns boolean[] language plpgsql as $$
declare
    v_sku text;
begin
    perform serve_awaited(p_shop, p_skus);
    foreach v_sku in array awaited_skus(p_shop, coalesce(p_sale, ''), p_skus) loop
        p_locked[array_position(p_skus, v_sku)] := false;
    end loop;
    return p_locked;
end
$$;

-- For each item its best slot, where nothing but the units there and the sale's limit can refuse it.
create or replace function ready_slots(p_supply supply, p_locked boolean[], p_open boolean) returns integer[]
language plpgsql immutable as $$
declare
    v_ready integer[] := p_supply.first_slot;
    v_stopped boolean[] := p_supply.stopped;
    v_item_limits integer[] := p_supply.item_limits;
begin
    for k in 1 .. cardinality(p_locked) loop
        if (p_open and p_locked[k] and not v_stopped[v_ready[k]] and v_item_limits[v_ready[k]] is null) is not true then
            v_ready[k] := 0;
        end if;
    end loop;
    return v_ready;
end
$$;

-- One request's lines, summed. They come sorted by SKU, then location.
create or replace function unpack_cart(
    p_skus text[], p_items integer[], p_locations text[], p_quantities integer[], p_from integer, p_to integer,
    out cart cart_line[], out items integer[]
) language plpgsql immutable as $$
declare
    v_quantity bigint := 0;
begin
    for l in p_from .. p_to loop
        v_quantity := v_quantity + p_quantities[l];
        continue when l < p_to and p_items[l + 1] = p_items[l] and p_locations[l + 1] is not distinct from p_locations[l];
        cart := array_append(cart, row(p_skus[p_items[l]], p_locations[l], v_quantity)::cart_line);
        items := array_append(items, p_items[l]);
        v_quantity := 0;
    end loop;
end
$$;

create or replace function replay_outcome(r reservations, p_buyer text, p_sale text, p_hold_seconds integer, p_metadata jsonb, p_cart cart_line[])
returns text language plpgsql stable as $$
declare
    v_field text := case when r.buyer <> p_buyer then 'buyer'
                         when r.sale is distinct from p_sale then 'sale'
                         when coalesce(r.first_lines, cart_of(r)) <> p_cart then 'lines'
                         when r.asked_seconds is distinct from p_hold_seconds then 'hold_seconds'
                         when r.metadata is distinct from p_metadata then 'metadata' end;
begin
    if v_field is null then
        return 'replayed';
    end if;
    return refusal('idempotency_conflict', format('the id %s was used for a request that differs in %s', quoted(r.id), v_field));
end
$$;

-- A twin in another transaction makes the insert fail on the key. The caller then runs the batch again.
-- p_deadline is the one that all of the holds have, else null.
create or replace function store_holds(p_shop text, p_holds reservations[], p_ids text[], p_skus text[], p_deadline timestamptz)
returns void language plpgsql as $$
begin
    insert into reservations select * from unnest(p_holds);
    if p_deadline is null then
        perform add_deadlines(p_shop, p_holds);
    else
        insert into deadlines (shop, due_at, size, skus, ids) values (p_shop, p_deadline, cardinality(p_ids), p_skus, p_ids);
    end if;
    perform emit(p_shop, 'reservation.held', p_holds);
end
$$;

create or replace function store_buyers(p_sale sales, p_buyers text[], p_first_ids text[], p_stored bigint[], p_used bigint[])
returns void language plpgsql as $$
declare
    v_cap bigint := cap_of(p_sale);
begin
    insert into buyers (shop, sale, buyer, first_id, used, cap)
    select p_sale.shop, p_sale.sale, b.buyer, b.first_id, b.used, v_cap
    from (select unnest(p_buyers) as buyer, unnest(p_first_ids) as first_id, unnest(p_stored) as stored, unnest(p_used) as used) b
    where b.first_id is not null and b.stored is null;

    if cardinality(array_remove(p_stored, null)) > 0 then
        insert into buyers as b (shop, sale, buyer, first_id, used, cap)
        select p_sale.shop, p_sale.sale, n.buyer, n.first_id, n.used - n.stored, v_cap
        from unnest(p_buyers, p_first_ids, p_stored, p_used) n (buyer, first_id, stored, used)
        where n.used > n.stored order by n.buyer collate "C"
        on conflict (shop, sale, buyer) do update set used = b.used + excluded.used, cap = excluded.cap;
    end if;
end
$$;

-- Moves what the winners took, as one movement for each slot.
create or replace function move_taken(
    p_shop text, p_actor text, p_supply supply, p_free bigint[], p_sale text, p_slots integer[], p_ids text[], p_units integer[]
) returns void language plpgsql as $$
declare
    v_skus text[] := p_supply.skus;
    v_locations text[] := p_supply.locations;
    v_first_slot integer[] := p_supply.first_slot;
    v_rows_by_slot tid[] := p_supply.stock_rows;
    v_moves movement[];
    v_rows tid[];
begin
    if cardinality(v_locations) = 1 then
        v_moves := array[row(v_skus[1], v_locations[1], p_sale, pool_of(p_sale), 'held', p_supply.free[1] - p_free[1], p_ids, p_units)::movement];
    else
        select array_agg(row(v_skus[width_bucket(s.slot, v_first_slot)], v_locations[s.slot], p_sale, pool_of(p_sale), 'held',
                             s.total, s.ids, s.units)::movement),
               array_agg(v_rows_by_slot[s.slot]) filter (where p_sale is null)
        into v_moves, v_rows
        from (select t.slot, sum(t.units) as total, array_agg(t.id) as ids, array_agg(t.units) as units
              from (select unnest(p_slots) as slot, unnest(p_ids) as id, unnest(p_units) as units) t group by t.slot order by t.slot) s;
    end if;
    perform move(p_shop, 'hold', p_actor, v_moves, p_stock_rows => v_rows);
end
$$;
