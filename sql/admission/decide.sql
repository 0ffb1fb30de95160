-- Decides requests by what has been read. It writes nothing.

create or replace function all_locked(p_which integer[], p_offers offer[]) returns boolean
language plpgsql immutable as $$
declare
    k integer;
begin
    foreach k in array p_which loop
        if not (p_offers[k]).is_locked and free_units(p_offers[k]) > 0 then
            return false;
        end if;
    end loop;
    return true;
end
$$;

-- The rules in their order: a block, names, the sales' states, the code, the limits, stock. Who gets no units may wait.
create or replace function decide(
    p_shop text, p_way text, q request, p_offers offer[], p_quotas quotas[], p_earlier outcome[], p_now timestamptz
) returns outcome language plpgsql as $$
declare
    v_growing integer[] := growing(p_way, q);
    -- With those of its kits' components.
    v_all integer[] := q.offer_of;
    v_fresh integer[];
    v_must_wait boolean := false;
    v_is_overdue boolean := false;
    v_is_owed boolean := false;
    v_amended record;
    v_refusal outcome;
    v_placed placement;
    o offer;
    k integer;
begin
    foreach k in array q.offer_of loop
        v_all := v_all || (p_offers[k]).parts;
    end loop;
    foreach k in array v_all loop
        o := p_offers[k];
        v_must_wait := v_must_wait or (applies('queue', p_way) and queues_everyone((o.terms).mode));
        v_is_overdue := v_is_overdue or o.is_overdue is true;
        v_is_owed := v_is_owed or (o.is_owed is true and p_way <> 'serve');
    end loop;
    -- From here on `o` matters only to a request that may wait. That has one line, and the last offer has its units.
    q.waitlist := q.waitlist or v_must_wait;
    v_fresh := v_all;
    if applies('own units', p_way) then
        v_amended := with_own_units(p_way, q, v_growing, p_now, p_offers);
        p_offers := v_amended.offers;
        v_fresh := v_amended.fresh;
    end if;
    v_refusal := coalesce(
        shape_refusal(q, p_offers), case when cardinality(v_fresh) > 0 then block_refusal(p_way, q) end,
        name_refusal(p_shop, p_way, q, p_offers, v_growing), closed_refusal(p_way, q.scopes, p_offers, v_fresh, p_now),
        case when applies('own units', p_way) then unwon_refusal(q, p_offers, v_growing) end,
        code_refusal(p_way, q, p_offers, v_growing, p_quotas),
        limit_refusal(p_way, q, p_offers, v_growing, p_quotas, p_earlier, p_now));
    if v_refusal.code = 'sale_ended' and is_just_over(v_refusal.fields ->> 'sale', v_all, p_offers) then
        return contended();
    elsif v_refusal.code is not null then
        return v_refusal;
    elsif v_is_owed then
        return overdue();
    elsif v_must_wait and is_worth_waiting_for(o) then
        return join_queue(p_shop, q, p_offers, o, null, p_now);
    end if;

    v_placed := place_cart(p_offers, q.cart, q.offer_of, v_all);
    if v_placed.lines is not null then
        return case when all_locked(v_all, p_offers)
                    then success(admitted(p_shop, p_way, q, v_placed.lines, p_offers, p_now)) else contended() end;
    elsif v_is_overdue then
        return overdue();
    elsif q.waitlist and is_worth_waiting_for(o) then
        return join_queue(p_shop, q, p_offers, o, v_placed.refusal, p_now);
    end if;
    return v_placed.refusal;
end
$$;

-- Just after a sale ends, its last hold may still be uncommitted, and a request may be a repeat of that one.
create or replace function is_just_over(p_sale text, p_which integer[], p_offers offer[]) returns boolean
language plpgsql immutable as $$
begin
    return not all_locked(array(
        select k from unnest(p_which) k
        where (p_offers[k]).sale = p_sale and ((p_offers[k]).terms).ended_at is null
          and not ((p_offers[k]).terms).paused), p_offers);
end
$$;

-- Decides the requests one after the other, each by what the earlier ones have left. Answers the counters as they
-- then stand. One with an outcome in p_given keeps it.
create or replace function decide_in_turn(
    p_shop text, p_way text, p_requests request[], p_given outcome[], p_offers offer[], p_now timestamptz,
    p_stale_codes text[], inout counters quotas[], out outcomes outcome[]
) language plpgsql as $$
declare
    v_skus text[];
    v_handed_back text[];
    v_quotas quotas[];
    v outcome;
    q request;
    r reservations;
    l reservation_line;
    k integer;
begin
    outcomes := p_given;
    if cardinality(p_requests) > 1 then
        select array_agg(o.sku), array_agg(o.sale) filter (where o.allowance is not null) into v_skus, v_handed_back
        from unnest(p_offers) o;
    end if;
    for i in 1 .. cardinality(p_requests) loop
        continue when (outcomes[i]).code is not null;
        q := p_requests[i];
        v_quotas := null;
        foreach k in array coalesce(q.counter_of, '{}') loop
            v_quotas := array_append(v_quotas, counters[k]);
        end loop;

        v := decide(p_shop, p_way, q, p_offers, v_quotas, outcomes, p_now);
        if v.code = 'code_used_up' and q.code = any (p_stale_codes) then
            v := overdue();
        elsif v.code = 'ok' then
            r := case when is_new(p_way) then with_firsts(v.reservation, v_quotas) else v.reservation end;
            v.reservation := r;
            foreach k in array coalesce(q.counter_of, '{}') loop
                counters[k] := quota_after(counters[k], q.stored, r);
            end loop;
            foreach l in array case when i < cardinality(p_requests) then r.lines else '{}' end loop
                foreach k in array array_positions(v_skus, l.sku) loop
                    if r.state = 'held' then
                        p_offers[k] := offer_after(p_offers[k], l, v_handed_back);
                    elsif (p_offers[k]).sale is not distinct from l.sale then
                        p_offers[k].queue := row(coalesce(((p_offers[k]).queue).head, 1), r.ticket, r.position,
                                                 ((p_offers[k]).queue).is_due)::queue_size;
                    end if;
                end loop;
            end loop;
        end if;
        outcomes[i] := v;
    end loop;
end
$$;
