-- Decides requests by what has been read. It writes nothing.

create or replace function all_locked(q request, p_offers offer[]) returns boolean language plpgsql immutable as $$
declare
    k integer;
begin
    foreach k in array q.offer_of loop
        if not (p_offers[k]).is_locked and free_units(p_offers[k]) > 0 then
            return false;
        end if;
    end loop;
    return true;
end
$$;

create or replace function any_overdue(q request, p_offers offer[]) returns boolean language plpgsql immutable as $$
declare
    k integer;
begin
    foreach k in array q.offer_of loop
        if (p_offers[k]).is_overdue then
            return true;
        end if;
    end loop;
    return false;
end
$$;

-- The rules in their order: a block, names, the sale's state, the limits, stock. Who gets no units may wait.
create or replace function decide(
    p_shop text, p_way text, q request, p_offers offer[], p_quotas quotas[], p_earlier outcome[], p_now timestamptz
) returns outcome language plpgsql as $$
declare
    o offer := p_offers[q.offer_of[1]];
    v_must_wait boolean := applies('queue', p_way) and queues_everyone((o.terms).mode);
    v_fresh integer[] := q.offer_of;
    v_amended record;
    v_refusal outcome;
    v_placed placement;
begin
    q.waitlist := q.waitlist or v_must_wait;
    if p_way = 'amend' then
        v_amended := with_own_units(q, p_now, p_offers);
        p_offers := v_amended.offers;
        v_fresh := v_amended.fresh;
    end if;
    v_refusal := coalesce(
        shape_refusal(q), case when cardinality(v_fresh) > 0 then block_refusal(p_way, q) end,
        name_refusal(p_shop, q, p_offers), closed_refusal(p_way, p_offers, v_fresh, p_now),
        limit_refusal(p_way, q, p_offers, p_quotas, p_earlier, p_now));
    if v_refusal.code = 'sale_ended' and (o.terms).ended_at is null and not (o.terms).paused
       and not all_locked(q, p_offers) then
        -- Just after a sale ends, its last hold may still be uncommitted, and this request may be a repeat of that one.
        return contended();
    elsif v_refusal.code is not null then
        return v_refusal;
    elsif v_must_wait and is_unsold(o) then
        return join_queue(p_shop, q, o, null, p_now);
    end if;

    v_placed := place(p_offers, q.cart, q.offer_of);
    if v_placed.lines is not null then
        return case when all_locked(q, p_offers)
                    then success(admitted(p_shop, p_way, q, v_placed.lines, o.terms, p_now)) else contended() end;
    elsif any_overdue(q, p_offers) then
        return overdue();
    elsif q.waitlist and is_unsold(o) then
        return join_queue(p_shop, q, o, v_placed.refusal, p_now);
    end if;
    return v_placed.refusal;
end
$$;

-- The offer once a reservation has its units, or its place in the queue.
create or replace function offer_after(o offer, r reservations) returns offer language plpgsql immutable as $$
declare
    l reservation_line;
begin
    if r.state = 'queued' then
        o.queue := row(coalesce((o.queue).head, 1), r.ticket, r.position, (o.queue).is_due)::queue_size;
        return o;
    end if;
    foreach l in array r.lines loop
        if l.sku = o.sku then
            o.levels := after_taking(o.levels, l.location, l.quantity);
        end if;
    end loop;
    return o;
end
$$;

-- Decides the requests one after the other, each by what the earlier ones have left. Answers the counters as they
-- then stand. One with an outcome in p_given keeps it.
create or replace function decide_in_turn(
    p_shop text, p_way text, p_requests request[], p_given outcome[], p_offers offer[], p_now timestamptz,
    inout counters quotas[], out outcomes outcome[]
) language plpgsql as $$
declare
    v_numbers jsonb := quota_numbers(counters);
    v_holders integer[];
    v_quotas quotas[];
    v outcome;
    q request;
    h integer;
begin
    outcomes := p_given;
    for i in 1 .. cardinality(p_requests) loop
        continue when (outcomes[i]).code is not null;
        q := p_requests[i];
        v_holders := holders_of(q, v_numbers);
        v_quotas := null;
        foreach h in array v_holders loop
            v_quotas := array_append(v_quotas, counters[h]);
        end loop;

        v := decide(p_shop, p_way, q, p_offers, v_quotas, outcomes, p_now);
        if v.code = 'ok' then
            if p_way = 'reserve' then
                v.reservation := with_firsts(v.reservation, v_quotas);
            end if;
            foreach h in array v_holders loop
                counters[h] := quota_after(counters[h], q.stored, v.reservation, (p_offers[q.offer_of[1]]).terms);
            end loop;
            for l in 1 .. case when i < cardinality(p_requests) then cardinality(q.offer_of) else 0 end loop
                continue when q.offer_of[l] = q.offer_of[l - 1];
                p_offers[q.offer_of[l]] := offer_after(p_offers[q.offer_of[l]], v.reservation);
            end loop;
        end if;
        outcomes[i] := v;
    end loop;
end
$$;
