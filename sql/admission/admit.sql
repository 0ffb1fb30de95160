-- The one admission. Every unit that a reservation gets, and every place in a queue, is decided here.

-- The offers that the requests draw on, as sales and SKUs side by side, and the requests with what the rules need to
-- know of them: their offers' numbers, and whether the buyer is blocked.
create or replace function prepare_requests(p_shop text, inout requests request[], out sales text[], out skus text[])
language plpgsql as $$
declare
    v_blocked text[] := blocked_among(p_shop, array(select r.buyer from unnest(requests) r));
    v_numbers jsonb;
    v_line cart_line;
    q request;
begin
    select array_agg(k.sale), array_agg(k.sku), jsonb_object_agg(pair(k.sale, k.sku), k.n) into sales, skus, v_numbers
    from (select l.sale, l.sku, row_number() over () as n
          from (select distinct sale_of(r.line, r.sale) as sale, (r.line).sku
                from (select r.sale, unnest(r.cart) as line from unnest(requests) r) r) l) k;
    for i in 1 .. cardinality(requests) loop
        q := requests[i];
        q.is_blocked := q.buyer = any (v_blocked);
        q.offer_of := null;
        foreach v_line in array q.cart loop
            q.offer_of := array_append(q.offer_of, (v_numbers -> pair(sale_of(v_line, q.sale), v_line.sku))::integer);
        end loop;
        requests[i] := q;
    end loop;
end
$$;

-- Reads, decides in arrival order, and counts what was admitted against the limits. The caller stores the
-- reservations and moves the units. For the way `reserve` it locks the items, as lock_items() says of `stuck`; for
-- the others they are locked already, as are the stored reservations. Of those, only waiters come in batches.
create or replace function admit(
    p_shop text, p_way text, p_requests request[], inout stuck text[], out outcomes outcome[]
) language plpgsql as $$
declare
    v_batch record := prepare_requests(p_shop, p_requests);
    v_own_lines reservation_line[] := case when p_way <> 'serve' then ((p_requests[1]).stored).lines end;
    v_all record := with_components(p_shop, v_batch.sales, v_batch.skus, v_own_lines);
    v_due_by timestamptz := clock_timestamp();
    v_overdue text[] := case when p_way <> 'serve' then overdue_skus(p_shop, v_all.skus, v_due_by) end;
    v_now timestamptz;
    v_locked record;
    v_offers offer[];
    v_counted record;
    v_stale_codes text[];
    v_decided record;
    v_in_the_way quotas[];
begin
    for pass in 1 .. 2 loop
        -- Stock and limits are read before ids.
        -- A repeat of the request that used them up is then seen as a replay, and not refused.
        if p_way = 'reserve' then
            v_locked := lock_offers(p_shop, v_all.sales, v_all.skus,
                                    exists (select from unnest(p_requests) q where q.waitlist), v_overdue,
                                    case pass when 1 then stuck end);
            stuck := v_locked.stuck;
            v_offers := v_locked.offers;
        else
            v_offers := locked_offers(p_shop, p_way, v_all.sales, v_all.skus, v_overdue);
        end if;
        v_offers := with_parts(v_offers, v_own_lines);
        v_now := clock_timestamp();
        v_counted := with_counters(p_shop, p_way, v_offers, v_now, v_batch.requests);
        v_stale_codes := v_counted.stale_codes;
        outcomes := case when is_new(p_way) then replays(p_shop, p_requests) end;
        v_decided := decide_in_turn(p_shop, p_way, v_counted.requests, outcomes, v_offers, v_now, v_stale_codes,
                                    v_counted.counters);
        outcomes := v_decided.outcomes;

        -- An overdue hold must not cause a refusal: expire what is in the way, and decide afresh.
        exit when pass = 2 or not exists (select from unnest(outcomes) o where o.code = 'overdue');
        v_in_the_way := array(
            select (v_counted.counters)[k.h]
            from (select distinct unnest((k.q).counter_of) as h
                  from (select unnest(v_counted.requests) as q, (unnest(outcomes)).code) k where k.code = 'overdue') k);
        v_overdue := reclaim(p_shop, v_all.skus, v_due_by);
        perform clear_stale_reservations(p_shop, v_in_the_way, clock_timestamp());
    end loop;

    for i in 1 .. cardinality(outcomes) loop
        if (outcomes[i]).code = 'overdue' then
            outcomes[i] := contended();
        end if;
    end loop;
    if v_counted.counters is not null then
        perform count_admitted(p_shop, p_way, v_counted.requests, outcomes, v_offers, v_counted.counters,
                               v_decided.counters);
    end if;
end
$$;

create or replace function admit_one(p_way text, p_shop text, q request) returns outcome language plpgsql as $$
begin
    return (admit(p_shop, p_way, array[q], '{}')).outcomes[1];
end
$$;

create or replace function reservations_in(p_outcomes outcome[]) returns reservations[] language plpgsql immutable as $$
begin
    return array(select o.reservation from unnest(p_outcomes) o where o.code = 'ok');
end
$$;
