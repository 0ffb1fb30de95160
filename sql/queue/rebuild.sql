-- For repair: makes a queue anew from the reservations that wait in it. Its item is locked.
create or replace function rebuild_queue(p_shop text, p_sku text, p_sale text, p_waiters reservations[])
returns void language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_drawn_at timestamptz := (select s.drawn_at from sales s where s.shop = p_shop and s.sale = p_sale);
    v_places bigint[] := '{}'::bigint[];
    v_place bigint;
    q queues;
    w reservations;
begin
    insert into queues (shop, sku, sale) values (p_shop, p_sku, coalesce(p_sale, '')) on conflict do nothing;
    q := lock_queue(p_shop, p_sku, p_sale);
    delete from queue_entries e where e.shop = p_shop and e.sku = p_sku and e.sale = q.sale;
    foreach w in array p_waiters loop
        v_place := place_of(q, w.ticket);
        v_places := array_append(v_places, v_place);
        q.tail := greatest(q.tail, v_place);
        insert into queue_entries (shop, sku, sale, last_place, size, since, smallest, ids, quantities, locations)
        values (p_shop, p_sku, q.sale, v_place, 1,
                case when w.ticket <= q.drawn_through then v_drawn_at else w.created_at end,
                (w.lines[1]).quantity, array[w.id], array[(w.lines[1]).quantity], array[(w.lines[1]).location]);
    end loop;

    q.head := q.cut_through + 1;
    q.gone := coalesce((select string_agg(p.has_gone::text, '' order by p.place)
                        from (select u.place, min(u.has_gone) as has_gone
                              from (select generate_series(q.head, q.tail), 1
                                    union all select unnest(v_places), 0) u (place, has_gone)
                              where u.place >= q.head group by u.place) p), '')::varbit;
    q.due_at := v_now;
    q.sweeping := true;
    q.smallest := smallest_waiting(q);
    perform save_queue(with_head_at(q, q.head));
end
$$;

create or replace function rebuild_queues(p_shop text, p_skus text[]) returns void language plpgsql as $$
declare
    v_waiters reservations[] := array(select row(r.*)::reservations from reservations r
                                      where r.shop = p_shop and r.state = 'queued' and (r.lines[1]).sku = any (p_skus));
    v_queue record;
begin
    for v_queue in
        select (w.lines[1]).sku, (w.lines[1]).sale from unnest(v_waiters) w
        union
        select k.sku, nullif(k.sale, '')
        from unnest(array(select row(q.*)::queues from queues q where q.shop = p_shop and q.sku = any (p_skus))) k
    loop
        perform rebuild_queue(p_shop, v_queue.sku, v_queue.sale,
                              array(select w from unnest(v_waiters) w
                                    where (w.lines[1]).sku = v_queue.sku
                                      and (w.lines[1]).sale is not distinct from v_queue.sale));
    end loop;
end
$$;
