-- Which waiters the free units would go to. Nothing here changes a row.

-- Walks the line, and gives each waiter the units if they fit.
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
