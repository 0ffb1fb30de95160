-- Which waiters the free units would go to. Nothing here changes a row.

-- The smallest quantity that is wanted at each location, as in queues.smallest, with those of p_before.
create or replace function smallest_of(p_locations text[], p_quantities integer[], p_before jsonb) returns jsonb
language plpgsql immutable as $$
begin
    return (select coalesce(jsonb_object_agg(k.location, k.quantity), '{}')
            from (select w.location, min(w.quantity) as quantity
                  from (select coalesce(u.location, '') as location, u.quantity
                        from unnest(p_locations, p_quantities) u (location, quantity)
                        union all select b.key, b.value::integer from jsonb_each(p_before) b) w
                  group by w.location) k);
end
$$;

-- The same, exactly, of those who still wait.
create or replace function smallest_waiting(q queues) returns jsonb language plpgsql as $$
declare
    v_gone varbit := q.gone || B'';
    v_smallest jsonb := '{}'::jsonb;
    e queue_entries;
begin
    for e in select * from queue_entries k
             where k.shop = q.shop and k.sku = q.sku and k.sale = q.sale and k.last_place >= q.head
    loop
        v_smallest := (select smallest_of(array_agg(w.location), array_agg(w.quantity), v_smallest)
                       from unnest(e.locations, e.quantities) with ordinality w (location, quantity, n)
                       where not has_gone(v_gone, e.last_place - e.size + w.n - q.head));
    end loop;
    return v_smallest;
end
$$;

-- False where no waiter can fit, which spares a walk along a queue that waits for another location.
create or replace function may_fit(p_smallest jsonb, o offer) returns boolean language plpgsql immutable as $$
begin
    for n in 1 .. cardinality(o.levels) loop
        if (o.levels[n]).free >= (p_smallest -> (o.levels[n]).location)::bigint then
            return true;
        end if;
    end loop;
    return coalesce(free_units(o) >= (p_smallest -> '')::bigint, false);
end
$$;

-- Walks the queue, and gives each waiter the units if they fit.
create or replace function pick_waiters(q queues, o offer, p_most integer) returns picks language plpgsql as $$
declare
    v_gone varbit := q.gone || B'';
    v_left bigint := free_units(o);
    v_stocked text[] := array(select l.location from unnest(o.levels) l where l.free > 0);
    e queue_entries;
    v_entry_ids text[];
    v_quantities integer[];
    v_locations text[];
    v_placed placement;
    v_ids text[];
    v_places bigint[];
    v_placements placement[];
    l reservation_line;
begin
    if not may_fit(q.smallest, o) then
        return row(null, null, null, o, false)::picks;
    end if;
    <<entries>>
    for e in select * from queue_entries k
             where k.shop = q.shop and k.sku = q.sku and k.sale = q.sale
               and k.last_place >= q.head and k.smallest <= v_left
               and (k.locations && v_stocked or array_position(k.locations, null) > 0)
             order by k.last_place
    loop
        continue when e.smallest > v_left;
        v_entry_ids := e.ids;
        v_quantities := e.quantities;
        v_locations := e.locations;
        for n in 1 .. e.size loop
            continue when v_quantities[n] > v_left or v_locations[n] <> all (v_stocked)
                          or has_gone(v_gone, e.last_place - e.size + n - q.head);
            v_placed := place_line(o, v_locations[n], v_quantities[n]);
            continue when v_placed.lines is null;
            foreach l in array v_placed.lines loop
                o.levels := after_taking(o.levels, l.location, l.quantity);
            end loop;
            v_left := v_left - v_quantities[n];
            v_ids := array_append(v_ids, v_entry_ids[n]);
            v_places := array_append(v_places, e.last_place - e.size + n);
            v_placements := array_append(v_placements, v_placed);
            exit entries when not may_fit(q.smallest, o) or cardinality(v_ids) = p_most;
        end loop;
    end loop;
    return row(v_ids, v_places, v_placements, o, v_left > 0 and cardinality(v_ids) is not distinct from p_most)::picks;
end
$$;

-- The offer without the units that waiters have a claim to, whether or not they can be served just now.
create or replace function after_waiters(p_shop text, o offer) returns offer language plpgsql as $$
declare
    q queues := lock_queue(p_shop, o.sku, o.sale);
begin
    if q.waiting > 0 then
        return (pick_waiters(q, o, longest_queue() + 1)).rest;
    end if;
    return o;
end
$$;
