-- Ends holds or waiters, which are locked, and gives the buyers' limits back. Answers the changed
-- rows, in order. One is left out where someone else has its buyer locked.
create or replace function end_reservations(p_shop text, p_rows reservations[], p_state state, p_reason text)
returns reservations[] language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_tids tid[];
    v_units bigint[];
    v_busy text[];
    v_ended reservations[] := '{}'::reservations[];
    r reservations;
begin
    select array_agg(u.tid), array_agg(u.units), array_agg(u.sale || chr(1) || u.buyer) filter (where u.tid is null)
    into v_tids, v_units, v_busy
    from (select h.sale, h.buyer,
                 sum(case cardinality(h.quantities) when 1 then h.quantities[1] else (select sum(q) from unnest(h.quantities) q) end) as units,
                 (select b.ctid from buyers b where b.shop = p_shop and b.sale = h.sale and b.buyer = h.buyer for no key update skip locked) as tid
          from unnest(p_rows) h where h.sale is not null group by h.sale, h.buyer offset 0) u;

    foreach r in array p_rows loop
        continue when r.sale || chr(1) || r.buyer = any (v_busy);
        r.state := p_state;
        r.version := r.version + 1;
        r.changed_at := v_now;
        r.position := null;
        r.reason := case p_state when 'rejected' then p_reason end;
        v_ended := array_append(v_ended, r);
    end loop;
    if cardinality(v_ended) = 0 then
        return v_ended;
    end if;

    if v_tids is not null then
        update buyers b set used = b.used - u.units from unnest(v_tids, v_units) u (tid, units)
        where b.ctid = u.tid and b.shop = p_shop collate "POSIX";
    end if;
    perform save(p_shop, v_ended, 'reservation.' || p_state, reasons(p_reason, cardinality(v_ended)));
    return v_ended;
end
$$;

-- The same for holds whose items are locked too, and frees their units.
create or replace function end_holds(p_shop text, p_actor text, p_holds reservations[], p_state state, p_reason text default null)
returns reservations[] language plpgsql as $$
declare
    v_ended reservations[] := end_reservations(p_shop, p_holds, p_state, p_reason);
begin
    if cardinality(v_ended) > 0 then
        perform move(p_shop, case p_state when 'expired' then 'expire' else 'release' end, p_actor,
                     route(p_shop, movements_of(v_ended, 'held', null)), p_reason);
    end if;
    return v_ended;
end
$$;

create or replace function reasons(p_reason text, p_count integer) returns jsonb[] language sql stable
return case when p_reason is not null then array_fill(jsonb_build_object('reason', p_reason), array[p_count]) end;
