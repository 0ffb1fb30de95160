-- What a batch writes once for all of its reservations. Each function has a short way for a set with one snapshot,
-- as a crowd's holds and a lone request have.

-- Neighbours that are alike share a snapshot.
create or replace function set_of(p_ids text[], p_snapshots reservation_snapshot[]) returns reservation_set
language plpgsql immutable as $$
declare
    v_snapshots reservation_snapshot[] := '{}'::reservation_snapshot[];
    v_snapshot_of integer[] := '{}'::integer[];
begin
    for n in 1 .. cardinality(p_ids) loop
        if (p_snapshots[n] *= p_snapshots[n - 1]) is not true then
            v_snapshots := array_append(v_snapshots, p_snapshots[n]);
        end if;
        v_snapshot_of := array_append(v_snapshot_of, cardinality(v_snapshots));
    end loop;
    return row(p_ids, v_snapshots, v_snapshot_of)::reservation_set;
end
$$;

create or replace function snapshot_of(r reservations) returns reservation_snapshot language sql immutable
return row(r.created_at, r.expires_at, r.state, r.version, r.sale, r.payment, r.lines,
           r.confirmed_at)::reservation_snapshot;

create or replace function set_of(p_rows reservations[]) returns reservation_set language plpgsql immutable as $$
declare
    v_ids text[] := '{}'::text[];
    v_snapshots reservation_snapshot[];
    r reservations;
begin
    foreach r in array p_rows loop
        v_ids := array_append(v_ids, r.id);
        v_snapshots := array_append(v_snapshots, snapshot_of(r));
    end loop;
    return set_of(v_ids, v_snapshots);
end
$$;

-- Unless p_is_varied, all were made at one time, and have lines only in their own sale.
create or replace function add_arrivals(p_shop text, s reservation_set, p_is_varied boolean) returns void
language plpgsql as $$
declare
    v_snapshots reservation_snapshot[] := s.snapshots;
    v_ids text[] := s.ids;
    v_snapshot_of integer[] := s.snapshot_of;
    v_sale text := coalesce((v_snapshots[1]).sale, '');
    v_created_at timestamptz := (v_snapshots[1]).created_at;
begin
    if p_is_varied then
        insert into arrivals (shop, sale, created_at, ids)
        select p_shop, coalesce(k.sale, k.own_sale, ''), k.created_at, array_agg(distinct k.id)
        from (select k.id, (k.s).created_at, (k.s).sale as own_sale,
                     (unnest(null::reservation_line || (k.s).lines)).sale
              from (select unnest(v_ids) collate "C" as id, v_snapshots[unnest(v_snapshot_of)] as s) k) k
        group by 2, 3;
    elsif cardinality(v_snapshots) = 1 then
        insert into arrivals (shop, sale, created_at, ids) values (p_shop, v_sale, v_created_at, v_ids);
    else
        insert into arrivals (shop, sale, created_at, ids)
        select p_shop, coalesce(k.sale, ''), v_created_at, array_agg(k.id)
        from (select unnest(v_ids) as id, (v_snapshots[unnest(v_snapshot_of)]).sale) k group by k.sale;
    end if;
end
$$;

create or replace function add_deadlines(p_shop text, s reservation_set) returns void language plpgsql as $$
declare
    v_snapshots reservation_snapshot[] := s.snapshots;
    v_ids text[] := s.ids;
    v_snapshot_of integer[] := s.snapshot_of;
    v_due_at timestamptz := (v_snapshots[1]).expires_at;
    v_created_at timestamptz := (v_snapshots[1]).created_at;
    v_skus text[];
    v reservation_snapshot;
    l reservation_line;
begin
    foreach v in array v_snapshots loop
        if (v.expires_at, v.created_at) <> (v_due_at, v_created_at) then
            insert into deadlines (shop, due_at, created_at, size, skus, ids)
            select p_shop, h.expires_at, h.created_at, count(distinct h.id), array_agg(distinct h.sku),
                   array_agg(distinct h.id)
            from (select k.id, (k.s).expires_at, (k.s).created_at, (unnest((k.s).lines)).sku
                  from (select unnest(v_ids) collate "C" as id, v_snapshots[unnest(v_snapshot_of)] as s) k) h
            group by h.expires_at, h.created_at;
            return;
        end if;
        foreach l in array v.lines loop
            v_skus := array_append(v_skus, l.sku);
        end loop;
    end loop;
    if v_skus is not null then
        insert into deadlines (shop, due_at, created_at, size, skus, ids)
        values (p_shop, v_due_at, v_created_at, cardinality(v_ids), v_skus, v_ids);
    end if;
end
$$;

-- The units of whole reservations, gathered by item, location and sale. A null source is each line's pool.
create or replace function movements_of(s reservation_set, p_source account, p_target account) returns movement[]
language plpgsql immutable as $$
declare
    v_snapshots reservation_snapshot[] := s.snapshots;
    v_ids text[] := s.ids;
    v_moves movement[];
    l reservation_line;
begin
    -- Only a kit can share its item and location with another line.
    if cardinality(v_snapshots) <> 1
        or (cardinality((v_snapshots[1]).lines) > 1 and has_kit((v_snapshots[1]).lines)) then
        return array(
            select row(k.sku, k.location, k.sale, coalesce(p_source, pool_of(k.sale)), p_target, sum(k.quantity),
                       array_agg(k.id), array_agg(k.quantity), null, null, null, null, null)::movement
            from (select k.id, (k.l).* from (select k.id, unnest((v_snapshots[k.n]).lines) as l
                                             from (select unnest(v_ids) as id, unnest(s.snapshot_of) as n) k) k) k
            group by k.sku, k.location, k.sale);
    end if;
    foreach l in array (v_snapshots[1]).lines loop
        v_moves := array_append(v_moves, row(
            l.sku, l.location, l.sale, coalesce(p_source, pool_of(l.sale)), p_target,
            l.quantity::bigint * cardinality(v_ids), v_ids, array_fill(l.quantity, array[cardinality(v_ids)]), null,
            null, null, null, null)::movement);
    end loop;
    return v_moves;
end
$$;
