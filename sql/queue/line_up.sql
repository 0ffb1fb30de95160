-- Whether any unit of the item may still come free for this line.
create or replace function is_unsold(p_shop text, p_sale text, p_sku text) returns boolean language plpgsql as $$
begin
    if p_sale is null then
        return exists (select from stock s where s.shop = p_shop and s.sku = p_sku and s.available + s.in_sales + s.held > 0);
    end if;
    return exists (select from sale_items i where i.shop = p_shop and i.sale = p_sale and i.sku = p_sku and i.available + i.held > 0);
end
$$;

-- How many more may join the item's line, its last place and its length. Null room where all of the item is sold.
create or replace function room_in_line(p_shop text, p_sale sales, p_sku text, out room bigint, out tail bigint, out waiting integer)
language plpgsql as $$
declare
    q queues;
begin
    if is_unsold(p_shop, p_sale.sale, p_sku) then
        select * into q from queues k where k.shop = p_shop and k.sku = p_sku and k.sale = coalesce(p_sale.sale, '');
        tail := coalesce(q.tail, 0);
        waiting := coalesce(q.waiting, 0);
        -- Behind a head that never moves, places that were given up still cost a bit each.
        room := least(coalesce(p_sale.max_waiting, longest_line()) - waiting, 4 * longest_line() - (tail - q.head + 1));
    end if;
end
$$;

-- Someone who would only have waited for a returned unit has lost nothing by the line being full.
create or replace function line_full(p_sale sales, p_sku text, p_sold_out text) returns text language sql stable
return case when queues_everyone(p_sale.mode)
            then refusal('busy', format('the line for %s is full; try again when others have left it', quoted(p_sku)), '{"line_full": true}')
            else refusal('sold_out', format('not enough of %s, and its waitlist is full', quoted(p_sku)),
                         split_part(p_sold_out, E'\n', 2)::jsonb || '{"line_full": true}') end;

-- The second half of reserve_batch, whose arguments these are. Puts in line, in arrival order, the
-- requests that would wait and got no units, and gives them the outcome 'queued'. p_holds are the
-- batch's winners, who count against the limits too. It stores nothing.
create or replace function line_up(
    p_shop text, p_sale sales, p_supply supply, p_locked boolean[], p_now timestamptz, p_holds reservations[], p_watched boolean[],
    p_buyers text[], p_ids text[], p_buyer_of integer[], p_hold_seconds integer[], p_metadata jsonb[], p_waitlist boolean[], p_identities text[],
    p_line_ends integer[], p_items integer[], p_locations text[], p_quantities integer[],
    inout outcomes text[], inout used bigint[], inout first_ids text[], out waiters reservations[]
) language plpgsql as $$
declare
    v_skus text[] := p_supply.skus;
    v_sale text := p_sale.sale;
    -- By item.
    v_is_read boolean[];
    v_room bigint[];
    v_tickets bigint[];
    v_positions integer[];
    v_line record;
    -- The request in hand.
    v_to integer;
    v_item integer;
    v_buyer integer;
    v_quantity bigint;
    v_cart cart_line[];
    v_refusal text;
begin
    for i in 1 .. cardinality(p_ids) loop
        continue when not (p_waitlist[i] and starts_with(outcomes[i], 'sold_out'));
        v_to := p_line_ends[i];
        v_item := p_items[v_to];
        v_buyer := p_buyer_of[i];
        if v_is_read[v_item] is null then
            v_line := room_in_line(p_shop, p_sale, v_skus[v_item]);
            v_is_read[v_item] := true;
            v_room[v_item] := v_line.room;
            v_tickets[v_item] := v_line.tail;
            v_positions[v_item] := v_line.waiting;
        end if;
        if (v_room[v_item] > 0 and p_locked[v_item]) is not true then
            continue when v_room[v_item] is null;
            outcomes[i] := case when p_locked[v_item] then line_full(p_sale, v_skus[v_item], outcomes[i]) else 'blocked' end;
            continue;
        end if;

        v_quantity := p_quantities[v_to];
        for l in coalesce(p_line_ends[i - 1], 0) + 1 .. v_to - 1 loop
            v_quantity := v_quantity + p_quantities[l];
        end loop;
        v_cart := null;
        if p_locations[v_to] is not null or first_ids[v_buyer] is not null or p_watched[i] then
            v_cart := array[row(v_skus[v_item], p_locations[v_to], v_quantity)::cart_line];
            v_refusal := case when v_sale is not null then
                limit_refusal(p_sale, p_supply, p_buyers[v_buyer], split_identities(p_identities[i]), used[v_buyer], v_cart,
                              array[v_item], p_holds || waiters, null, p_now) end;
            if v_refusal is not null then
                outcomes[i] := coalesce(nullif(v_refusal, 'overdue'), 'blocked');
                continue;
            end if;
            v_cart := if_located(v_cart);
        end if;

        outcomes[i] := 'queued';
        v_room[v_item] := v_room[v_item] - 1;
        v_tickets[v_item] := v_tickets[v_item] + 1;
        v_positions[v_item] := v_positions[v_item] + 1;
        waiters := array_append(waiters, new_reservation(
            p_shop, p_ids[i], 'queued', p_now, null, p_buyers[v_buyer], v_sale, array[v_skus[v_item]], array[p_locations[v_to]],
            array[v_quantity::integer], p_metadata[i], v_tickets[v_item], v_positions[v_item], v_sale is not null and used[v_buyer] is null,
            p_hold_seconds[i], v_cart, split_identities(p_identities[i])));
        if v_sale is not null then
            first_ids[v_buyer] := coalesce(first_ids[v_buyer], p_ids[i]);
            used[v_buyer] := coalesce(used[v_buyer], 0) + v_quantity;
        end if;
    end loop;
end
$$;

create or replace function store_waiters(p_shop text, p_sale sales, p_supply supply, p_waiters reservations[], p_now timestamptz)
returns void language plpgsql as $$
declare
    v_sale text := coalesce(p_sale.sale, '');
    v_lapse timestamptz := seconds_after(p_now, coalesce(p_sale.max_wait_seconds, default_wait_seconds()));
    v_item integer;
    v_due_at timestamptz;
    v_waiting integer;
    e record;
begin
    insert into reservations select * from unnest(p_waiters);
    for e in
        select w.skus[1] as sku, max(w.ticket) as last_place, count(*)::integer as size, min(w.quantities[1]) as smallest,
               array_agg(w.id) as ids, array_agg(w.quantities[1]) as quantities, array_agg(w.locations[1]) as locations
        from unnest(p_waiters) w group by 1
    loop
        insert into queue_entries (shop, sku, sale, last_place, size, since, smallest, ids, quantities, locations)
        values (p_shop, e.sku, v_sale, e.last_place, e.size, p_now, e.smallest, e.ids, e.quantities, e.locations);

        -- In a sale that queues everyone, units may be lying free for them.
        v_item := array_position(p_supply.skus, e.sku);
        v_due_at := case when queues_everyone(p_sale.mode) and not awaits_draw(p_sale)
                          and 0 < any (p_supply.free[p_supply.first_slot[v_item]:p_supply.first_slot[v_item + 1] - 1]) then p_now else v_lapse end;
        insert into queues as q (shop, sku, sale, tail, waiting, due_at) values (p_shop, e.sku, v_sale, e.last_place, e.size, v_due_at)
        on conflict (shop, sku, sale) do update set tail = excluded.tail, waiting = q.waiting + excluded.waiting, due_at = least(q.due_at, excluded.due_at)
        returning q.waiting into v_waiting;
        if v_waiting = e.size then
            -- A caller whose snapshot has no line yet then gets a serialization error, and passes nobody.
            update items i set stopped = i.stopped where i.shop = p_shop and i.sku = e.sku;
        end if;
    end loop;
    perform emit(p_shop, 'reservation.queued', p_waiters);
end
$$;
