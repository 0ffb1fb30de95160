-- Pages of reservations. No index serves them, since every hold would pay for it. They read the rows that batches
-- leave: arrivals, deadlines and the ledger.

-- Those of the reservations that match and come after the cursor, in the list's order.
create or replace function matching_among(p_shop text, p_ids text[], f reservation_filter, p_max_rows bigint)
returns text[] language plpgsql as $$
declare
    v_rows reservations[] := read_reservations(p_shop, array(select distinct unnest(p_ids) collate "C"));
begin
    return array(
        select r.id from unnest(v_rows) r
        where not is_pointer(r.id) and (r.state <> f.state or r.buyer <> f.buyer) is not true
          and (r.created_at < f.since or r.created_at >= f.until) is not true
          and case when f.after_created is null then (r.id <= f.after_id) is not true
                   when f.newest_first then (r.created_at, r.id) < (f.after_created, f.after_id)
                   else (r.created_at, r.id) > (f.after_created, f.after_id) end
          -- A sale's holds are found by its items, so one that has no line left in it is not among them.
          and ((f.sku is null and (f.sale is null or (r.sale = f.sale and f.state is distinct from 'held')))
               or exists (select from unnest(r.lines) l
                          where (f.sku is null or f.sku in (l.sku, l.kit)) and (f.sale is null or l.sale = f.sale)))
        order by case when f.newest_first then r.created_at end desc, case when f.newest_first then r.id end desc,
                 case when f.after_created is not null then r.created_at end, r.id
        limit p_max_rows);
end
$$;

-- The first p_rows times of creation from p_from to p_to, or with newest_first the last: of holds, of a sale, or of
-- all. Answers the one that it reached, and the ids of them all. With sorts enabled, a plan made on an empty table
-- reads all of a shop's rows instead.
create or replace function next_created(
    p_shop text, f reservation_filter, p_skus text[], p_from timestamptz, p_to timestamptz, p_rows integer,
    out reached timestamptz, out found_ids text[]
) language plpgsql set enable_sort = off as $$
declare
    v_sale text := f.sale;
    v_times timestamptz[];
begin
    if f.state = 'held' and f.newest_first then
        v_times := array(select d.created_at from deadlines d
                         where d.shop = p_shop and d.size > 0 and d.created_at between p_from and p_to
                           and (p_skus is null or d.skus && p_skus) order by d.created_at desc limit p_rows);
    elsif f.state = 'held' then
        v_times := array(select d.created_at from deadlines d
                         where d.shop = p_shop and d.size > 0 and d.created_at between p_from and p_to
                           and (p_skus is null or d.skus && p_skus) order by d.created_at limit p_rows);
    elsif v_sale is not null and f.newest_first then
        v_times := array(select a.created_at from arrivals a
                         where a.shop = p_shop and a.sale = v_sale and a.created_at between p_from and p_to
                         order by a.created_at desc limit p_rows);
    elsif v_sale is not null then
        v_times := array(select a.created_at from arrivals a
                         where a.shop = p_shop and a.sale = v_sale and a.created_at between p_from and p_to
                         order by a.created_at limit p_rows);
    elsif f.newest_first then
        v_times := array(select a.created_at from arrivals a
                         where a.shop = p_shop collate "POSIX" and a.id > 0 and a.created_at between p_from and p_to
                         order by a.created_at desc limit p_rows);
    else
        v_times := array(select a.created_at from arrivals a
                         where a.shop = p_shop collate "POSIX" and a.id > 0 and a.created_at between p_from and p_to
                         order by a.created_at limit p_rows);
    end if;

    reached := v_times[cardinality(v_times)];
    p_from := least(v_times[1], reached);
    p_to := greatest(v_times[1], reached);
    if f.state = 'held' then
        found_ids := array(select unnest(d.ids) from (
            select d.ids from deadlines d
            where d.shop = p_shop and d.size > 0 and d.created_at between p_from and p_to
              and (p_skus is null or d.skus && p_skus) order by d.created_at) d);
    elsif v_sale is not null then
        found_ids := array(select unnest(a.ids) from arrivals a
                           where a.shop = p_shop and a.sale = v_sale and a.created_at between p_from and p_to);
    else
        found_ids := array(select unnest(a.ids) from arrivals a
                           where a.shop = p_shop collate "POSIX" and a.id > 0 and a.created_at between p_from and p_to);
    end if;
end
$$;

create or replace function earliest(f reservation_filter) returns timestamptz language sql immutable
return coalesce(greatest(f.since, case when not f.newest_first then f.after_created end), '-infinity');

create or replace function latest(f reservation_filter) returns timestamptz language sql immutable
return coalesce(least(f.until, case when f.newest_first then f.after_created end), 'infinity');

-- The items whose units a SKU's orders hold: its own, and any that it has been a kit of.
create or replace function skus_behind(p_shop text, p_sku text) returns text[] language plpgsql as $$
begin
    return p_sku || (select i.former_components from items i where i.shop = p_shop and i.sku = p_sku);
end
$$;

create or replace function ids_by_creation(p_shop text, f reservation_filter, p_max_rows bigint)
returns text[] language plpgsql as $$
declare
    v_from timestamptz := earliest(f);
    v_to timestamptz := latest(f);
    v_ids text[] := '{}'::text[];
    v_skus text[] := case when f.state is distinct from 'held' then null
                          when f.sku is not null then skus_behind(p_shop, f.sku)
                          when f.sale is not null then skus_of_sale(p_shop, f.sale) end;
    v_rows integer := 1;
    v_next record;
begin
    while cardinality(v_ids) < p_max_rows loop
        v_next := next_created(p_shop, f, v_skus, v_from, v_to, v_rows);
        exit when v_next.reached is null;
        -- A crowd's row has hundreds of ids, and a lone caller's has one.
        v_rows := greatest(1, least(4 * v_rows, 64, p_max_rows * v_rows / greatest(cardinality(v_next.found_ids), 1)));
        v_ids := v_ids || matching_among(p_shop, v_next.found_ids, f, p_max_rows - cardinality(v_ids));
        if f.newest_first then
            v_to := v_next.reached - interval '1 microsecond';
        else
            v_from := v_next.reached + interval '1 microsecond';
        end if;
    end loop;
    return v_ids;
end
$$;

-- The first p_rows of an item's entries for new holds, and the time of the last where there may be more. Such an entry
-- is made within a minute of its holds.
create or replace function new_holds_of(
    p_shop text, p_sku text, f reservation_filter, p_rows bigint, out ids text[], out reached timestamptz
) language plpgsql set enable_sort = off as $$
declare
    v_from timestamptz := earliest(f);
    v_to timestamptz := latest(f) + interval '1 minute';
    v_is_newest boolean := f.newest_first;
    v_rows ledger[] := array(
        (select row(e.*)::ledger from ledger e
         where not v_is_newest and e.shop = p_shop and e.sku = p_sku and e.at between v_from and v_to
           and e.kind = 'hold' and e.actor <> 'earmark' order by e.at limit p_rows)
        union all
        (select row(e.*)::ledger from ledger e
         where v_is_newest and e.shop = p_shop and e.sku = p_sku and e.at between v_from and v_to
           and e.kind = 'hold' and e.actor <> 'earmark' order by e.at desc limit p_rows));
begin
    ids := array(select unnest(e.reservations) from unnest(v_rows) e);
    reached := (v_rows[p_rows]).at;
end
$$;

-- A page of the reservations that have had units of a SKU or wait for them. It reads ever more of the new holds, until
-- no other could belong on the page.
create or replace function ids_of_item(p_shop text, f reservation_filter, p_max_rows bigint)
returns text[] language plpgsql as $$
declare
    v_skus text[] := skus_behind(p_shop, f.sku);
    v_from timestamptz := earliest(f);
    v_others text[];
    v_rows bigint := 2 * p_max_rows;
    v_found text[];
    v_reached timestamptz[];
    v_page text[];
    v_last timestamptz;
    v_holds record;
    v_sku text;
begin
    -- These got their units some time after they were made, or have yet to.
    v_others := array(
        select unnest(e.ids) from unnest(v_skus) k (sku), lateral (
            select e.reservations as ids from ledger e
            where e.shop = p_shop and e.sku = k.sku and e.at >= v_from and e.target in ('held', 'committed')
              and (e.kind in ('amend', 'exchange', 'adopt') or (e.kind = 'hold' and e.actor = 'earmark'))
            union all
            select e.ids from queue_entries e
            where e.shop = p_shop and e.sku = k.sku and e.since >= v_from offset 0) e);
    v_others := matching_among(p_shop, v_others, f, p_max_rows);
    loop
        v_found := v_others;
        v_reached := '{}';
        foreach v_sku in array v_skus loop
            v_holds := new_holds_of(p_shop, v_sku, f, v_rows);
            v_found := v_found || v_holds.ids;
            v_reached := array_append(v_reached, v_holds.reached);
        end loop;
        v_page := matching_among(p_shop, v_found, f, p_max_rows);
        v_last := (read_reservations(p_shop, array[v_page[p_max_rows]]))[1].created_at;
        exit when not exists (select from unnest(v_reached) t where t is not null and (
            case when f.newest_first then t < v_last else t > v_last + interval '1 minute' end) is not true);
        v_rows := 4 * v_rows;
    end loop;
    return v_page;
end
$$;

-- The ids of a page of the matching reservations. Each filter has its own way in.
create or replace function matching_ids(p_shop text, f reservation_filter, p_max_rows bigint)
returns text[] language plpgsql as $$
declare
    v_buyer text := f.buyer;
    v_payment text := f.payment;
    v_state state := f.state;
    v_ids text[];
    -- Pointers come before it.
    v_after text collate "C" := greatest(f.after_id, ' ');
    v_is_timed boolean := f.newest_first or num_nonnulls(f.sku, f.since, f.until) > 0
        or (coalesce(f.buyer, f.payment) is null and (f.sale is not null or f.state is not distinct from 'held'));
begin
    if v_is_timed then
        f.after_created := case
            when f.after_id is not null then (read_reservations(p_shop, array[v_after]))[1].created_at
            when f.newest_first then 'infinity' else '-infinity' end;
        if f.after_created is null then
            perform refuse('invalid_request', 'after must be the id of a reservation');
        end if;
        v_after := ' ';
    end if;

    if v_payment is not null then
        v_ids := array(select p.reservation from payments p where p.shop = p_shop and p.payment = v_payment);
        return matching_among(p_shop, v_ids, f, p_max_rows);
    elsif v_buyer is not null then
        v_ids := array(select r.id from reservations r
                       where r.buyer = v_buyer and r.shop = p_shop collate "POSIX" and (r.id > v_after) is true
                         and r.state = coalesce(v_state, r.state));
        return matching_among(p_shop, v_ids, f, p_max_rows);
    elsif f.sku is not null and f.sale is null and f.state is distinct from 'held' then
        return ids_of_item(p_shop, f, p_max_rows);
    elsif v_is_timed then
        return ids_by_creation(p_shop, f, p_max_rows);
    end if;
    return array(select r.id from reservations r
                 where r.shop = p_shop and r.id > v_after and r.state = coalesce(v_state, r.state)
                 order by r.id limit p_max_rows);
end
$$;
