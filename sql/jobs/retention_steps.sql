-- The steps of apply_retention. Each removes a bounded number of rows.

-- Removes the oldest events, always from the start of the feed. It passes a consumer only where both
-- the consumer's last move and the events date from before p_idle_before, and then says so.
-- True where more may be due.
create or replace function prune_events(p_shop text, p_before timestamptz, p_idle_before timestamptz)
returns boolean language plpgsql as $$
declare
    v_from bigint := pruned_through(p_shop);
    v_through bigint := v_from;
    v_slowest bigint;
    v_slowest_live bigint;
    v_row record;
    v_names text[];
    v_passed jsonb[];
begin
    select min(c.position) filter (where c.position >= v_from),
           min(c.position) filter (where not is_idle(c.kind, c.moved_at, p_idle_before))
    into v_slowest, v_slowest_live from cursors c where c.shop = p_shop;
    for v_row in select e.last_position, e.at from events e where e.shop = p_shop order by e.last_position limit 1000
    loop
        exit when v_row.at >= p_before or v_row.last_position > v_slowest_live
            or (v_row.last_position > v_slowest and v_row.at >= p_idle_before);
        v_through := v_row.last_position;
        exit when v_through - v_from >= 10000;
    end loop;
    if v_through = v_from then
        return false;
    end if;

    delete from events e where e.shop = p_shop and e.last_position > v_from and e.last_position <= v_through;
    delete from captured_events c where c.shop = p_shop and c.position > v_from and c.position <= v_through;
    delete from removed_reservations m where m.shop = p_shop and m.last_position >= 0 and m.last_position <= v_through;
    select array_agg(c.name), array_agg(
        jsonb_build_object('kind', c.kind, 'name', c.name, 'position', c.position, 'moved_at', rfc3339(c.moved_at)))
    into v_names, v_passed from cursors c where c.shop = p_shop and c.position >= v_from and c.position < v_through;
    if v_names is not null then
        perform emit(p_shop, 'retention.overtook', v_names, v_passed);
        raise warning 'retention in the shop % removed events that idle consumers had not read: %', quoted(p_shop),
            to_json(v_names);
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
create or replace function is_finished(r reservations) returns boolean language plpgsql stable as $$
begin
    return r.state in ('released', 'expired', 'rejected')
        or (r.state = 'confirmed' and all_that_is_left('fulfill', r) is null);
end
$$;

-- A repeat of a shipment, a refund or a return is answered with its order, so the order stays as long as their keys.
create or replace function is_old(
    p_state state, p_changed_at timestamptz, p_before timestamptz, p_keys_before timestamptz
) returns boolean language sql immutable
return p_changed_at < p_before and (p_state <> 'confirmed' or p_changed_at < p_keys_before);

-- Whether a sale, or a named limit through one of its sales, can still take requests.
create or replace function is_in_use(p_shop text, s scope) returns boolean language plpgsql as $$
declare
    v_sale text := s.sale;
    v_limit_id text := s.limit_id;
begin
    if v_limit_id is null then
        return exists (select from sales k where k.shop = p_shop and k.sale = v_sale and k.ended_at is null);
    end if;
    return cardinality(sales_of_limit(p_shop, v_limit_id, clock_timestamp())) > 0;
end
$$;

-- Those of the finished reservations, which are locked, that no promise depends on. An unmatched payment is refused
-- for ever, which needs its reservation. A sale's limits rest on all of its reservations while it lasts, and after that
-- on a buyer's purchases while the buyer has a hold that could yet be confirmed.
create or replace function unneeded(p_shop text, p_rows reservations[]) returns reservations[] language plpgsql as $$
declare
    v_in_use scope[] := array(
        select k.s from (select distinct unnest(scope('sale', r.sale) || r.scopes) as s
                         from unnest(p_rows) r offset 0) k
        where is_in_use(p_shop, k.s));
    v_rows reservations[] := array(
        select r from unnest(p_rows) r
        where (select true from payments p
               where p.shop = p_shop collate "POSIX" and p.reservation = r.id collate "POSIX"
                 and coalesce(p.refusal, '') <> '' limit 1) is null
          and not (row('sale', r.sale, null, null)::scope || r.scopes) && v_in_use);
    v_expired_ids text[] := array(select r.id from unnest(v_rows) r where r.state = 'expired');
    v_buyer record;
begin
    for v_buyer in
        select no_quota(p_shop, c.scope, c.kind, c.holder) as counter, array_agg(r.id) as ids
        from unnest(v_rows) r, counters_of(r.sale, r.scopes, r.buyer, null, null) c
        where r.state = 'confirmed' and c.kind <> 'code' group by c.scope, c.kind, c.holder
    loop
        if exists (select from unnest(reservations_of(v_buyer.counter, true)) r
                   where r.state in ('held', 'expired') and r.id <> all (v_expired_ids)) then
            v_rows := array(select r from unnest(v_rows) r where r.id <> all (v_buyer.ids));
        end if;
    end loop;
    return v_rows;
end
$$;

-- Keeps the buyer and metadata of reservations that are about to go, where their events may outlast them.
create or replace function keep_for_events(p_shop text, p_rows reservations[], p_through bigint) returns void
language plpgsql as $$
declare
    v_oldest timestamptz := (select e.at from events e where e.shop = p_shop order by e.last_position limit 1);
begin
    insert into removed_reservations (shop, id, created_at, buyer, metadata, last_position)
    select p_shop, r.id, r.created_at, r.buyer, r.metadata, p_through
    -- An event's time is a little after that of its change.
    from unnest(p_rows) r where v_oldest < coalesce(r.changed_at, r.created_at) + interval '1 day';
end
$$;

create or replace function forget_arrivals(p_shop text, p_rows reservations[]) returns void language plpgsql as $$
declare
    v_batch record;
    v_left text[];
begin
    for v_batch in
        select k.sale, k.created_at, k.gone, a.id, a.ids
        from (select s.sale, r.created_at, array_agg(r.id) as gone
              from unnest(p_rows) r, unnest(sales_of(r) || case when r.sale is null then '{""}'::text[] end) s (sale)
              group by 1, 2) k,
        lateral (select a.id, a.ids from arrivals a
                 where a.shop = p_shop and a.sale = k.sale and a.created_at = k.created_at offset 0) a
    loop
        v_left := array(select unnest(v_batch.ids) except select unnest(v_batch.gone));
        if cardinality(v_left) = 0 then
            delete from arrivals a
            where a.shop = p_shop and a.sale = v_batch.sale and a.created_at = v_batch.created_at and a.id = v_batch.id;
        else
            update arrivals a set ids = v_left
            where a.shop = p_shop and a.sale = v_batch.sale and a.created_at = v_batch.created_at and a.id = v_batch.id;
        end if;
    end loop;
end
$$;

-- Removes reservations, which are locked, with all that is filed about them. One is left where someone else has its
-- counter locked, or where an event of it has no position yet.
create or replace function remove_reservations(p_shop text, p_rows reservations[]) returns void language plpgsql as $$
declare
    v_caught_up record := catch_up(p_shop);
    v_unnumbered text[] := array(select unnest(o.subjects) from outbox o where o.shop = p_shop);
    v_through bigint := greatest(v_caught_up.last_position, newest_position(p_shop));
    v_rows reservations[] := try_lock_quotas(p_shop, array(select r from unnest(p_rows) r
                                                           where r.id <> all (v_unnumbered)));
begin
    perform keep_for_events(p_shop, v_rows, v_through);
    delete from reservations r using unnest(v_rows) n
    where r.ctid = (select k.ctid from reservations k where k.shop = p_shop and k.id = n.id)
      and r.shop = p_shop collate "POSIX";
    delete from payments p using unnest(v_rows) n
    where p.ctid = (select k.ctid from payments k
                    where k.shop = p_shop and k.payment = n.payment and k.reservation = n.id)
      and p.shop = p_shop collate "POSIX";
    perform forget_holders(p_shop, v_rows), forget_arrivals(p_shop, v_rows), forget_changes(p_shop, v_rows);

    insert into removed_sales as m (shop, sale, sku, location, sold)
    select p_shop, l.sale, l.sku, l.location, sum(l.quantity - coalesce(l.refunded, 0))
    from unnest(v_rows) r, unnest(r.lines) l
    where r.state = 'confirmed' and l.sale is not null and r.outside_sale is null group by l.sale, l.sku, l.location
    on conflict (shop, sale, sku, location) do update set sold = m.sold + excluded.sold;
end
$$;

-- Looks at the next reservations in the order of their ids, since an index by age would slow every
-- hold. Answers the id to go on after, or null at the end.
create or replace function prune_reservations(
    p_shop text, p_after text, p_before timestamptz, p_keys_before timestamptz
) returns text language plpgsql as $$
declare
    v_last text;
    v_ids text[];
    v_rows reservations[];
begin
    select max(r.id), array_agg(r.id order by r.id) filter (where r.is_old) into v_last, v_ids
    from (select r.id, r.state <> 'held'
                       and is_old(r.state, coalesce(r.changed_at, r.created_at), p_before, p_keys_before) as is_old
          from reservations r where r.shop = p_shop and r.id > p_after and not is_pointer(r.id)
          order by r.id limit 5000) r;
    if v_ids is null then
        return v_last;
    end if;
    v_rows := unneeded(p_shop, array(
        select r from unnest(try_lock_reservations(p_shop, v_ids[:500])) r
        where is_finished(r) and is_old(r.state, coalesce(r.changed_at, r.created_at), p_before, p_keys_before)));
    if cardinality(v_rows) > 0 then
        perform remove_reservations(p_shop, v_rows);
    end if;
    return coalesce(v_ids[500], v_last);
end
$$;
