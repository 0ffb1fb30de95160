-- The steps of apply_retention. Each removes a bounded number of rows.

-- Removes the oldest events, always from the start of the feed. It passes a follower only where both
-- the follower's last move and the events date from before p_idle_before, and then says so.
-- True where more may be due.
create or replace function prune_events(p_shop text, p_before timestamptz, p_idle_before timestamptz) returns boolean language plpgsql as $$
declare
    v_from bigint := pruned_through(p_shop);
    v_through bigint := v_from;
    v_slowest bigint;
    v_slowest_live bigint;
    v_row record;
    v_names text[];
    v_passed jsonb[];
begin
    select min(c.position), min(c.position) filter (where c.moved_at >= p_idle_before) into v_slowest, v_slowest_live
    from cursors c where c.shop = p_shop and (c.position >= v_from or c.moved_at >= p_idle_before);
    for v_row in select e.last_position, e.at from events e where e.shop = p_shop order by e.last_position limit 1000 loop
        exit when v_row.at >= p_before or v_row.last_position > v_slowest_live or (v_row.last_position > v_slowest and v_row.at >= p_idle_before);
        v_through := v_row.last_position;
        exit when v_through - v_from >= 10000;
    end loop;
    if v_through = v_from then
        return false;
    end if;

    delete from events e where e.shop = p_shop and e.last_position > v_from and e.last_position <= v_through;
    delete from captured_events c where c.shop = p_shop and c.position > v_from and c.position <= v_through;
    select array_agg(c.name), array_agg(jsonb_build_object('kind', c.kind, 'name', c.name, 'position', c.position, 'moved_at', rfc3339(c.moved_at)))
    into v_names, v_passed from cursors c where c.shop = p_shop and c.position >= v_from and c.position < v_through;
    if v_names is not null then
        perform emit(p_shop, 'retention.overtook', null, v_names, v_passed);
        raise warning 'retention in the shop % removed events that idle followers had not read: %', quoted(p_shop), to_json(v_names);
    end if;
    return true;
end
$$;

-- True where more may be due.
create or replace function prune_keys(p_shop text, p_before timestamptz) returns boolean language plpgsql as $$
declare
    v_tids tid[] := array(select k.ctid from request_keys k where k.shop = p_shop and k.created_at < p_before
                          order by k.created_at limit 2000 for update skip locked);
begin
    delete from request_keys k where k.ctid = any (v_tids) and k.shop = p_shop collate "POSIX";
    return cardinality(v_tids) = 2000;
end
$$;

-- Nothing but a return or a late payment can still happen to it.
create or replace function is_finished(r reservations, p_before timestamptz) returns boolean language plpgsql immutable as $$
begin
    return coalesce(r.changed_at, r.created_at) < p_before
       and (r.state in ('released', 'expired', 'rejected') or (r.state = 'confirmed' and cardinality(open_lines(r)) = 0));
end
$$;

-- Whether the buyer has a reservation in the sale, other than p_except, in one of the states (null: any).
create or replace function buyer_has(p_shop text, p_sale text, p_buyer text, p_states state[], p_except text[]) returns boolean
language plpgsql as $$
begin
    return (select r.buyer = p_buyer and r.sale = p_sale and r.state = any (coalesce(p_states, array[r.state])) and r.id <> all (p_except)
            from reservations r
            where r.shop = p_shop and r.id = (select b.first_id from buyers b where b.shop = p_shop and b.sale = p_sale and b.buyer = p_buyer)) is true
        or exists (select from reservations r where r.shop = p_shop and coalesce(r.sale, '') = p_sale and r.buyer = p_buyer and not r.is_first
                                                and r.state = any (coalesce(p_states, array[r.state])) and r.id <> all (p_except));
end
$$;

-- Those of the finished reservations, which are locked, that no promise depends on. An unmatched
-- payment is refused for ever, which needs its reservation. A purchase counts against the buyer's
-- limit while the sale lasts, and after that while the buyer has a hold that could yet be confirmed.
create or replace function unneeded(p_shop text, p_rows reservations[]) returns reservations[] language plpgsql as $$
declare
    v_rows reservations[] := array(
        select r from unnest(p_rows) r
        where (select true from unmatched_payments u where u.shop = p_shop and u.reservation = r.id and u.reservation <> '' limit 1) is null
          and (r.sale is null or units_used(r) = 0 or (select s.ended_at is not null from sales s where s.shop = p_shop and s.sale = r.sale)));
    v_lapsed_ids text[] := array(select r.id from unnest(v_rows) r where r.state = 'expired');
    v_buyer record;
begin
    for v_buyer in select distinct r.sale, r.buyer from unnest(v_rows) r where r.sale is not null and units_used(r) > 0 loop
        if buyer_has(p_shop, v_buyer.sale, v_buyer.buyer, '{held,expired}', v_lapsed_ids) then
            v_rows := array(select r from unnest(v_rows) r
                            where (r.sale = v_buyer.sale and r.buyer = v_buyer.buyer and r.state = 'confirmed') is not true);
        end if;
    end loop;
    return v_rows;
end
$$;

-- Removes reservations, which are locked, with what they count in their buyers' rows. One is left
-- where someone else has its buyer locked. A buyer's row goes with the buyer's last reservation.
create or replace function remove_reservations(p_shop text, p_rows reservations[]) returns void language plpgsql as $$
declare
    v_rows reservations[] := array(
        select r from unnest(p_rows) r
        where r.sale is null
           or (select true from buyers b where b.shop = p_shop and b.sale = r.sale and b.buyer = r.buyer for update skip locked));
    v_buyer record;
begin
    delete from reservations r using unnest(v_rows) n
    where r.ctid = (select k.ctid from reservations k where k.shop = p_shop and k.id = n.id) and r.shop = p_shop collate "POSIX";
    perform forget_uses(p_shop, v_rows);

    insert into removed_sales as m (shop, sale, sku, location, sold)
    select p_shop, r.sale, l.sku, l.location, sum(l.quantity - coalesce(l.refunded, 0))
    from unnest(v_rows) r, unnest(r.skus, r.locations, r.quantities, r.refunded) l (sku, location, quantity, refunded)
    where r.state = 'confirmed' and pool_sale(r) is not null group by r.sale, l.sku, l.location
    on conflict (shop, sale, sku, location) do update set sold = m.sold + excluded.sold;

    for v_buyer in select r.sale, r.buyer, sum(units_used(r))::bigint as units from unnest(v_rows) r where r.sale is not null group by r.sale, r.buyer loop
        if not buyer_has(p_shop, v_buyer.sale, v_buyer.buyer, null, '{}') then
            delete from buyers b where b.shop = p_shop and b.sale = v_buyer.sale and b.buyer = v_buyer.buyer;
        elsif v_buyer.units > 0 then
            update buyers b set used = greatest(b.used - v_buyer.units, 0) where b.shop = p_shop and b.sale = v_buyer.sale and b.buyer = v_buyer.buyer;
        end if;
    end loop;
end
$$;

-- Looks at the next reservations in the order of their ids, since an index by age would slow every
-- hold. Answers the id to go on after, or null at the end.
create or replace function prune_reservations(p_shop text, p_after text, p_before timestamptz) returns text language plpgsql as $$
declare
    v_last text;
    v_ids text[];
    v_rows reservations[];
begin
    select max(r.id), array_agg(r.id order by r.id) filter (where r.is_old) into v_last, v_ids
    from (select r.id, r.state <> 'held' and coalesce(r.changed_at, r.created_at) < p_before as is_old
          from reservations r where r.shop = p_shop and r.id > p_after order by r.id limit 5000) r;
    if v_ids is null then
        return v_last;
    end if;
    v_rows := array(select r from unnest(try_lock_reservations(p_shop, v_ids[:500])) r where is_finished(r, p_before));
    perform remove_reservations(p_shop, unneeded(p_shop, v_rows));
    return coalesce(v_ids[500], v_last);
end
$$;
