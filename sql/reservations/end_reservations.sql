create or replace function reasons(p_reason text, p_count integer) returns jsonb[] language sql stable
return case when p_reason is not null then array_fill(jsonb_build_object('reason', p_reason), array[p_count]) end;

-- Ends reservations, which are locked, and gives the holders' limits back. A hold's items are locked too, and its
-- units are freed. Answers the changed rows, in order. One is left out where someone else has its counter locked.
create or replace function end_reservations(
    p_shop text, p_actor text, p_rows reservations[], p_state state, p_reason text default null
) returns reservations[] language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_rows reservations[] := try_lock_quotas(p_shop, p_rows);
    v_ended reservations[] := '{}'::reservations[];
    v_set reservation_set;
    r reservations;
begin
    if cardinality(v_rows) = 0 then
        return v_ended;
    end if;
    foreach r in array v_rows loop
        r := next_version(r, p_state, v_now);
        if p_state = 'rejected' then
            r.reason := p_reason;
        end if;
        v_ended := array_append(v_ended, r);
    end loop;
    perform give_back(p_shop, v_rows, v_ended);
    v_set := save(p_shop, v_ended, 'reservation.' || p_state, reasons(p_reason, cardinality(v_ended)));
    -- All are in one state.
    if (v_rows[1]).state = 'held' then
        perform close_pending_payments(p_shop, v_set.ids),
                move(p_shop, case p_state when 'expired' then 'expire' else 'release' end, p_actor,
                     route(p_shop, movements_of(v_set, 'held', null)), p_reason);
    end if;
    return v_ended;
end
$$;
