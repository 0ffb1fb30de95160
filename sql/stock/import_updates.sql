-- The rows of an import that change items which are there already. An item stays locked from its turn until the
-- commit, so those that checkout needs most take their turn last.

create or replace function items_per_step() returns integer language sql immutable return 500;

-- Those of the items whose turn comes after this round. Items that are quiet go in round 1, those with holds now or
-- in the past hour in round 2, and those of a sale that is on or about to start in round 3.
create or replace function wanted_by_checkout(p_shop text, p_skus text[], p_round integer) returns text[]
language plpgsql as $$
declare
    v_since timestamptz := clock_timestamp() - interval '1 hour';
    v_soon timestamptz := clock_timestamp() + interval '1 hour';
begin
    return array(
        select k.sku from unnest(p_skus) k (sku)
        where p_round < case
            when (select 1 from sale_items i
                  where i.shop = p_shop and i.sku = k.sku and i.live
                    and (select s.starts_at from sales s where s.shop = p_shop and s.sale = i.sale) > v_soon is not true
                  limit 1) = 1 then 3
            when (select 1 from stock s where s.shop = p_shop and s.sku = k.sku and s.held > 0 limit 1) = 1
              or (select 1 from ledger e
                  where e.shop = p_shop and e.sku = k.sku and e.at > v_since and e.target = 'held' limit 1) = 1 then 2
            else 1 end);
end
$$;

-- Out of order, a wait must end before Postgres looks for a deadlock. Answers the items that could not be had.
create or replace function lock_items_out_of_order(p_shop text, p_skus text[]) returns text[] language plpgsql as $$
declare
    v_tries integer := 0;
begin
    while cardinality(p_skus) > 0 and v_tries < 10 loop
        p_skus := lock_items_briefly(p_shop, p_skus, '{}');
        v_tries := v_tries + 1;
    end loop;
    return p_skus;
end
$$;

create or replace function update_items(p_shop text, p_key text, p_rows import_row[], p_as_of timestamptz)
returns void language plpgsql as $$
declare
    v_counts stock_line[];
    v_uncounted stock_line[];
begin
    perform lock_and_reclaim(p_shop, array(select distinct r.sku from unnest(p_rows) r));
    update items i
    set name = coalesce(n.name, i.name), low_stock_threshold = coalesce(n.threshold, i.low_stock_threshold)
    from (select (select k.ctid from items k where k.shop = p_shop and k.sku = r.sku) as tid,
                 max(r.name) as name, max(r.threshold) as threshold
          from unnest(p_rows) r where r.is_described or r.is_new group by r.sku) n
    where i.ctid = n.tid and i.shop = p_shop collate "POSIX";

    select array_agg(row(r.sku, r.location, r.quantity)::stock_line) filter (where r.is_count),
           array_agg(row(r.sku, r.location, 0)::stock_line) filter (where not r.is_count)
    into v_counts, v_uncounted from unnest(p_rows) r;
    perform change_on_hand(p_shop, 'import', count_changes(p_shop, v_counts, p_as_of) || v_uncounted, null, p_key);
end
$$;

-- The items of p_first go in round 1 whatever the demand. Stops at those of a later round that someone else has
-- locked, and answers them.
create or replace function update_in_rounds(
    p_shop text, p_key text, p_rows import_row[], p_as_of timestamptz, p_first text[]
) returns text[] language plpgsql as $$
declare
    v_step record;
    v_wanted text[];
    v_stuck text[];
    v_now import_row[];
    v_later import_row[];
begin
    for round in 1 .. 3 loop
        v_later := null;
        for v_step in
            select array_agg(r.u) as rows, array_agg(distinct r.sku) as skus
            from (select u, u.sku, (dense_rank() over (order by u.sku) - 1) / items_per_step() as step
                  from unnest(p_rows) u) r
            group by r.step order by r.step
        loop
            v_wanted := wanted_by_checkout(p_shop, v_step.skus, round);
            v_wanted := array(select unnest(v_wanted) except select unnest(p_first));
            select array_agg(r) filter (where r.sku <> all (v_wanted)),
                   v_later || array_agg(r) filter (where r.sku = any (v_wanted))
            into v_now, v_later from unnest(v_step.rows) r;
            continue when v_now is null;
            if round > 1 then
                v_stuck := lock_items_out_of_order(p_shop, array(select distinct r.sku from unnest(v_now) r));
                if cardinality(v_stuck) > 0 then
                    return v_stuck;
                end if;
            end if;
            perform update_items(p_shop, p_key, v_now, p_as_of);
        end loop;
        p_rows := v_later;
    end loop;
    return null;
end
$$;

create or replace function update_imported_items(p_shop text, p_key text, p_rows import_row[], p_as_of timestamptz)
returns void language plpgsql as $$
declare
    v_first text[];
    v_stuck text[];
begin
    if cardinality(p_rows) <= items_per_step() then
        perform update_items(p_shop, p_key, p_rows, p_as_of) where cardinality(p_rows) > 0;
        return;
    end if;
    loop
        begin
            v_stuck := update_in_rounds(p_shop, p_key, p_rows, p_as_of, v_first);
            exit when v_stuck is null;
            -- Whoever has them may be waiting for one of ours. So it lets go of all, and waits for these in order.
            raise sqlstate 'EM001';
        exception when sqlstate 'EM001' then
            v_first := v_first || v_stuck;
        end;
    end loop;
end
$$;
