-- Orders that another system has taken. They go through the admission like any others, by the way `adopt`.

-- Stores adopted reservations, whose items are locked.
create or replace function store_adopted(p_shop text, p_rows reservations[]) returns void language plpgsql as $$
declare
    v_all reservation_set := set_of(p_rows);
    v_paid reservations[] := in_state(p_rows, 'confirmed');
    v_holds reservation_set := case cardinality(v_paid) when 0 then v_all else set_of(in_state(p_rows, 'held')) end;
    v_sold reservation_set := case cardinality(v_paid) when cardinality(p_rows) then v_all else set_of(v_paid) end;
begin
    insert into reservations select * from unnest(p_rows) r order by r.id;
    perform record_uses(p_shop, p_rows) where exists (select from unnest(p_rows) r where r.identities is not null);
    perform add_arrivals(p_shop, v_all, true), add_deadlines(p_shop, v_holds), record_payments(p_shop, v_paid),
            emit_reservations(p_shop, 'reservation.adopted', v_all);
    perform move(p_shop, 'adopt', actor(), taken_back(
        p_shop, movements_of(v_holds, null, 'held') || movements_of(v_sold, null, 'committed')));
end
$$;

-- The admitted reservation with the state and the times that it had in the other system.
create or replace function as_adopted(r reservations, v adoption) returns reservations language plpgsql immutable as $$
begin
    r.changed_at := r.created_at;
    r.expires_at := coalesce(v.expires_at, v.created_at + (r.expires_at - r.created_at));
    r.created_at := v.created_at;
    r.state := v.state;
    r.payment := v.payment;
    r.confirmed_at := case when v.state = 'confirmed' then v.created_at end;
    return r;
end
$$;

create or replace function has_lapsed(v adoption, p_now timestamptz) returns boolean language sql immutable
return v.state = 'held' and v.expires_at <= p_now;

-- Why an order cannot be adopted as it was decided, or null. A lapsed hold that finds no units is left out.
create or replace function adoption_refusal(o outcome, v adoption, p_now timestamptz) returns outcome
language sql stable as $$
    select case when o.code = 'sold_out' and has_lapsed(v, p_now) then null
                when o.code not in ('ok', 'replayed') then o
                when o.code = 'replayed' and (o.reservation).state in ('queued', 'rejected')
                then refusal('idempotency_conflict', format('it is here already, and %s', (o.reservation).state))
                when o.code = 'replayed' and v.state = 'confirmed'
                     and ((o.reservation).state <> 'confirmed' or coalesce((o.reservation).payment, '') <> v.payment)
                then refusal('idempotency_conflict', format(
                    'it is here already, %s: confirm it instead',
                    case (o.reservation).state when 'confirmed' then 'without that payment'
                                               else 'and not paid' end)) end
$$;

-- A payment that was refused here may have been refunded, and then confirms nothing.
create or replace function claim_payments(p_shop text, p_rows reservations[]) returns void language plpgsql as $$
declare
    v_ids text[];
    v_payments text[];
    n integer;
begin
    select array_agg(r.id), array_agg(r.payment) into v_ids, v_payments from unnest(p_rows) r
    where r.payment is not null;
    foreach n in array array_positions(have_history(p_shop, v_ids, v_payments), true) loop
        if earlier_refusal(p_shop, v_payments[n], v_ids[n]) is not null then
            perform refuse('wrong_state', format('the payment %s of %s was refused before, and confirms nothing',
                                                 quoted(v_payments[n]), quoted(v_ids[n])),
                           jsonb_build_object('id', v_ids[n]));
        end if;
        perform forget_stray(p_shop, v_payments[n]);
    end loop;
end
$$;

-- The fast path, for adoptions. Their items are locked. Answers side by side the rows of those that it can decide.
create or replace function adopt_newcomers(p_shop text, b cart_batch, p_requests request[], p_offers offer[])
returns reservations[] language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_holds reservation_snapshot[] := plain_holds('adopt', b, p_offers, true, v_now);
    v_shares cart_shares[] := shares_of(p_shop, 'adopt', b, p_offers, v_now);
    v_claims claims;
    v_cart_of integer[];
    v_templates reservations[];
    v_rows reservations[] := array_fill(null::reservations, array[cardinality(p_requests)]);
    q request;
    r reservations;
begin
    if v_shares is not null then
        v_claims := read_claims(p_shop, b, v_shares, p_offers, v_now);
        b.is_repeat := v_claims.is_known;
    end if;
    v_cart_of := newcomers(p_shop, b, v_holds, null);
    perform count_claims(p_shop, b.ids, v_claims, array(select c is not null from unnest(v_cart_of) c));
    for n in 1 .. cardinality(p_requests) loop
        continue when v_cart_of[n] is null;
        q := p_requests[n];
        r := v_templates[v_cart_of[n]];
        if r.id is null then
            q.offer_of := '{}';
            q.scopes := (v_shares[v_cart_of[n]]).scopes;
            r := admitted(p_shop, 'adopt', q, (v_holds[v_cart_of[n]]).lines, p_offers, v_now);
            r.expires_at := (v_holds[v_cart_of[n]]).expires_at;
            r.is_first := nullif(r.sale is not null, false);
            v_templates[v_cart_of[n]] := r;
        end if;
        r.id := q.id;
        r.buyer := q.buyer;
        r.metadata := q.metadata;
        r.identities := q.identities;
        r.code := q.code;
        v_rows[n] := r;
    end loop;
    return v_rows;
end
$$;

-- Locks the batch's sales, items and named limits, and answers its offers.
create or replace function lock_for_adoption(p_shop text, b cart_batch) returns offer[] language plpgsql as $$
declare
    v_all record := with_components(p_shop, b.sales, b.skus, null);
    v_sale text;
    v_limits text[];
begin
    -- A sale that has had no request is changed without the locks of its items.
    foreach v_sale in array array(select distinct s collate "C" from unnest(b.sales || b.own_sales) s order by 1) loop
        perform from sales s where s.shop = p_shop and s.sale = v_sale for no key update;
        v_limits := v_limits || (select s.limits from sales s where s.shop = p_shop and s.sale = v_sale);
    end loop;
    perform lock_items(p_shop, v_all.skus);
    -- Counters are locked in several passes, and so in no one order. Adoptions that share any take turns.
    perform limit_named(p_shop, k.name, true)
    from (select distinct name_of_limit(p_shop, unnest(v_limits)) collate "C" as name order by 1) k;
    perform reclaim(p_shop, v_all.skus, clock_timestamp());
    if not (with_components(p_shop, b.sales, b.skus, null)).skus <@ v_all.skus then
        perform lose_race('a kit has changed since it was read');
    end if;
    return with_parts(locked_offers(p_shop, 'adopt', v_all.sales, v_all.skus, null), null);
end
$$;

create or replace function adopt_orders(
    p_shop text, b cart_batch, p_requests request[], p_orders adoption[], out adopted integer, out left_out integer
) language plpgsql as $$
declare
    v_decided reservations[];
    v_rows reservations[];
    v_rest integer[];
    v_outcomes outcome[];
    v_refusal outcome;
    v_now timestamptz := clock_timestamp();
    v_offers offer[] := lock_for_adoption(p_shop, b);
begin
    perform refuse('wrong_state', format('the sale %s has no units until its allocate_at: set that to null first',
                                         quoted(o.sale)))
    from unnest(v_offers) o where o.sale is not null and awaits_allocation(o.terms);
    if exists (select from unnest(v_offers) o where o.allowance is not null) then
        -- An ended sale shares its units with ordinary stock, which only admit() takes into account.
        v_rest := array(select generate_subscripts(p_requests, 1));
    else
        v_decided := adopt_newcomers(p_shop, with_kit_demand(b, v_offers), p_requests, v_offers);
        v_rest := array_positions(v_decided, null);
        v_rows := array(select as_adopted(k.r, k.v) from (select unnest(v_decided) as r, unnest(p_orders) as v) k
                        where (k.r).id is not null);
    end if;
    for pass in 1 .. 2 loop
        if cardinality(v_rows) > 0 then
            perform claim_payments(p_shop, v_rows), store_adopted(p_shop, v_rows);
        end if;
        adopted := coalesce(adopted, 0) + coalesce(cardinality(v_rows), 0);
        exit when pass = 2 or cardinality(v_rest) = 0;

        v_rest := array(select n from unnest(v_rest) n order by has_lapsed(p_orders[n], v_now), n);
        v_outcomes := (admit(p_shop, 'adopt', array(select p_requests[n] from unnest(v_rest) n), '{}')).outcomes;
        v_rows := '{}';
        for k in 1 .. cardinality(v_rest) loop
            v_refusal := adoption_refusal(v_outcomes[k], p_orders[v_rest[k]], v_now);
            if v_refusal.code = 'contended' then
                raise sqlstate 'EM001';
            elsif v_refusal.code is not null then
                perform raise_refusal(of_order(v_rest[k], (p_requests[v_rest[k]]).id, v_refusal));
            elsif (v_outcomes[k]).code = 'ok' then
                v_rows := array_append(v_rows, as_adopted((v_outcomes[k]).reservation, p_orders[v_rest[k]]));
            end if;
        end loop;
    end loop;
    left_out := (select count(*) from unnest(v_outcomes) o where o.code = 'sold_out');
end
$$;

create or replace function earmark.adopt(
    reservations jsonb, dry_run boolean default false, shop text default 'default'
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp
set work_mem = '64MB' as $$
#variable_conflict use_variable
declare
    v_read record;
    v_batch cart_batch;
    v_done record;
    v_constraint text;
begin
    perform check_access(shop, 'admin');
    perform check_list(
        'reservations', reservations,
        '{id,buyer,sale,lines,hold_seconds,metadata,identities,code,state,created_at,expires_at,payment}',
        max_adoptions());
    v_read := read_adoptions(reservations);
    perform check_number('the number of lines in all reservations', sum(cardinality(q.cart)), 0, 50000)
    from unnest(v_read.requests) q;
    perform refuse('invalid_request', format('reservations has the id %s twice', quoted(q.id)))
    from unnest(v_read.requests) q group by q.id having count(*) > 1;
    v_batch := packed(shop, v_read.requests, v_read.carts, v_read.cart_of);

    for try in 1 .. max_tries() loop
        begin
            v_done := adopt_orders(shop, v_batch, v_read.requests, v_read.orders);
            exit when dry_run is not true;
            -- A dry run does the same work, and undoes it.
            raise sqlstate 'EM004';
        exception when sqlstate 'EM004' then
            exit;
        -- With a reserve in another sale of a named limit.
        when deadlock_detected then
            perform may_retry(try, 'EM001', null, sqlerrm);
        when unique_violation or internal_error or sqlstate 'EM001' or sqlstate 'EM002' then
            get stacked diagnostics v_constraint = constraint_name;
            if not may_retry(try, sqlstate, v_constraint, sqlerrm) then
                raise;
            end if;
        end;
    end loop;
    return row(case v_done.adopted when 0 then 'replayed' else 'ok' end, null::text, jsonb_build_object(
        'dry_run', dry_run is true, 'adopted', v_done.adopted, 'left_out', v_done.left_out,
        'unchanged', jsonb_array_length(reservations) - v_done.adopted - v_done.left_out));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.adopt is
    'Brings up to 10000 orders over from another system, all or none: reservations => ''[{"id": …, "buyer": …, '
    '"lines": […], "state": "held", "created_at": …, "expires_at": …}]''. They take real units and count against '
    'limits, and no window, pause or limit refuses them. A repeat changes nothing.';
