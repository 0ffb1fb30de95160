-- Fulfilments, refunds or returns, many in one transaction. Each has its own key and its own outcome.

-- One with bad input has no key, so that it claims none.
create or replace function read_settlement(
    p_kind text, p_key text, p_id text, p_lines jsonb, p_location text, p_restock boolean, p_restore_limit boolean,
    p_reason text
) returns settlement language plpgsql as $$
declare
    s settlement := row(p_key, p_id, null, p_location, case when p_kind <> 'fulfill' then p_restock is not false end,
                        -- For a return, false is null, as in the hashes that are stored.
                        case p_kind when 'refund' then p_restore_limit is true
                                    when 'return' then nullif(p_restore_limit, false) end, p_reason,
                        case when p_key is null then key_required() end);
begin
    if p_lines <> 'null' then
        begin
            s.cart := read_lines(p_lines);
        exception when sqlstate 'EM000' then
            s.refusal := caught(sqlerrm);
            s.key := null;
        end;
    end if;
    return s;
end
$$;

create or replace function settlement_fingerprint(p_kind text, s settlement) returns bytea language sql stable
return fingerprint(jsonb_build_array(p_kind, s.id, case when s.cart is not null then cart_json(s.cart) end, s.location,
                                     s.restock, s.restore_limit, s.reason));

create or replace function claim_settlement_keys(p_shop text, p_kind text, p_wishes settlement[]) returns bytea[]
language plpgsql as $$
begin
    return claim_keys(p_shop, array(select s.key from unnest(p_wishes) s),
                      array(select settlement_fingerprint(p_kind, s) from unnest(p_wishes) s));
end
$$;

-- What a settlement comes to before its lines are looked at, else null. `r` is null where it could not be locked.
create or replace function settlement_refusal(p_shop text, p_kind text, s settlement, r reservations, p_known bytea)
returns outcome language plpgsql as $$
begin
    if p_known = settlement_fingerprint(p_kind, s) then
        r := (read_reservations(p_shop, array[s.id]))[1];
        perform await_standby(p_shop);
        return case when r.id is null then no_reservation(s.id) else success(r, 'replayed') end;
    elsif p_known is not null then
        return key_conflict(s.key);
    elsif r.id is null then
        return missing_or_contended(p_shop, s.id);
    elsif r.state <> 'confirmed' then
        return wrong_state(r, past_tense(p_kind));
    elsif s.location is null and (s.cart is null or if_located(s.cart) is null) then
        return null;
    end if;
    return (select k.refusal from (select unknown_location(p_shop, l.location) as refusal
                                   from (select s.location union select w.location from unnest(s.cart) w) l offset 0) k
            where (k.refusal).code is not null limit 1);
end
$$;

-- Refuses, in turn, the settlements that the stock does not allow after the earlier ones. A movement's `reference` is
-- the key of its settlement.
create or replace function within_stock(p_shop text, p_wishes settlement[], p_moves movement[], p_outcomes outcome[])
returns outcome[] language plpgsql as $$
declare
    v_allowed movement[];
    v_with movement[];
    v_refusal outcome;
begin
    if (stock_refusal(p_shop, p_moves)).code is null then
        return p_outcomes;
    end if;
    for i in 1 .. cardinality(p_wishes) loop
        continue when (p_outcomes[i]).code <> 'ok';
        v_with := v_allowed || array(select m from unnest(p_moves) m where m.reference = (p_wishes[i]).key);
        v_refusal := stock_refusal(p_shop, v_with);
        if v_refusal.code is not null then
            p_outcomes[i] := v_refusal;
        else
            v_allowed := array(select movement(m.sku, m.location, null, m.source, m.target, sum(m.quantity)::bigint)
                               from unnest(v_with) m group by m.sku, m.location, m.source, m.target);
        end if;
    end loop;
    return p_outcomes;
end
$$;

-- Each event's data with what its settlement did to `on_hand`, which its lines cannot say: a kit has components, and
-- units that are not restocked may only cancel a shortfall.
create or replace function with_on_hand_changes(p_data jsonb[], p_keys text[], p_moves movement[]) returns jsonb[]
language plpgsql stable as $$
declare
    v_changes jsonb[] := array_fill('[]'::jsonb, array[cardinality(p_keys)]);
    m movement;
    n integer;
begin
    foreach m in array p_moves loop
        continue when flow('outside', m.source, m.target, m.quantity) = 0;
        n := array_position(p_keys, m.reference);
        v_changes[n] := v_changes[n] || jsonb_build_object(
            'sku', m.sku, 'location', m.location, 'delta', -flow('outside', m.source, m.target, m.quantity));
    end loop;
    for i in 1 .. cardinality(p_keys) loop
        p_data[i] := p_data[i] || jsonb_build_object('on_hand_changes', v_changes[i]);
    end loop;
    return p_data;
end
$$;

-- Stores the settlements whose outcome is ok. The arrays but the last two lie side by side.
create or replace function store_settlements(
    p_shop text, p_actor text, p_kind text, p_wishes settlement[], p_before reservations[], p_outcomes outcome[],
    p_data jsonb[], p_moves movement[], p_freed movement[]
) returns void language plpgsql as $$
declare
    v_keys text[];
    v_before reservations[];
    v_after reservations[];
    v_data jsonb[];
begin
    select array_agg((k.s).key), array_agg(k.before), array_agg((k.o).reservation), array_agg(k.data)
    into v_keys, v_before, v_after, v_data
    from (select unnest(p_wishes) as s, unnest(p_before) as before, unnest(p_outcomes) as o, unnest(p_data) as data) k
    where (k.o).code = 'ok';
    if v_keys is null then
        return;
    elsif cardinality(v_keys) < cardinality(p_wishes) then
        p_moves := array(select m from unnest(p_moves) m where m.reference = any (v_keys));
        p_freed := array(select m from unnest(p_freed) m where m.reference = any (v_keys));
    end if;

    if p_kind = 'return' then
        perform add_stock_rows(p_shop, array(select row(m.sku, m.location, 0)::stock_line from unnest(p_freed) m));
    end if;
    if p_kind <> 'fulfill' and exists (select from unnest(p_wishes) s where s.restore_limit) then
        for n in 1 .. cardinality(v_after) loop
            v_after[n] := with_less_kept(v_before[n], v_after[n]);
        end loop;
        perform give_back(p_shop, v_before, v_after);
    end if;
    p_moves := p_moves || route(p_shop, p_freed);
    perform save(p_shop, v_after, 'reservation.' || past_tense(p_kind), with_on_hand_changes(v_data, v_keys, p_moves)),
            move(p_shop, p_kind, p_actor, p_moves);
end
$$;

-- Carries out settlements whose keys are claimed. p_known is what the claim answered, and p_rows has their
-- reservations where they could be locked.
create or replace function settle(
    p_shop text, p_actor text, p_kind text, p_wishes settlement[], p_known bytea[], p_rows reservations[],
    inout stuck text[], out outcomes outcome[]
) language plpgsql as $$
declare
    v_keys text[] := array(select w.key from unnest(p_wishes) w);
    v_now timestamptz := clock_timestamp();
    v_data jsonb[] := array_fill(null::jsonb, array[cardinality(p_wishes)]);
    v_moves movement[];
    v_freed movement[];
    v_skus text[];
    v_unused text[];
    v_plan settlement_plan;
    s settlement;
begin
    for i in 1 .. cardinality(p_wishes) loop
        s := p_wishes[i];
        outcomes[i] := case when (s.refusal).code is not null then s.refusal
                            -- The next try will find what became of the first with this key.
                            when array_position(v_keys, s.key) < i then contended()
                            else settlement_refusal(p_shop, p_kind, s, p_rows[i], p_known[i]) end;
        continue when (outcomes[i]).code is not null;

        if s.location is not null and s.cart is not null then
            s.cart := summed(array(select row(w.sku, s.location, w.quantity, w.sale)::cart_line
                                   from unnest(s.cart) w));
        end if;
        v_plan := plan_settlement(p_kind, s, p_rows[i], v_now);
        outcomes[i] := v_plan.result;
        continue when (v_plan.result).code <> 'ok';
        v_moves := v_moves || v_plan.moves;
        v_freed := v_freed || v_plan.freed;
        v_data[i] := jsonb_build_object('changed_lines', v_plan.done)
            || jsonb_strip_nulls(jsonb_build_object('restock', s.restock, 'reason', s.reason, 'reference', s.key));
    end loop;

    v_skus := array(select distinct m.sku from unnest(v_moves || v_freed) m);
    stuck := lock_items(p_shop, v_skus, stuck);
    perform reclaim(p_shop, array(select unnest(v_skus) except select unnest(stuck)), clock_timestamp());
    for i in 1 .. case when stuck <> '{}' then cardinality(p_wishes) else 0 end loop
        if (outcomes[i]).code = 'ok' and skus_of(p_rows[i]) && stuck then
            outcomes[i] := contended();
        end if;
    end loop;
    if p_kind <> 'refund' then
        outcomes := within_stock(p_shop, p_wishes, v_moves || v_freed, outcomes);
    end if;
    perform store_settlements(p_shop, p_actor, p_kind, p_wishes, p_rows, outcomes, v_data, v_moves, v_freed);
    for i in 1 .. cardinality(p_wishes) loop
        if (outcomes[i]).code <> 'ok' and p_known[i] is null and array_position(v_keys, v_keys[i]) = i then
            v_unused := array_append(v_unused, v_keys[i]);
        end if;
    end loop;
    if v_unused is not null then
        perform give_up_keys(p_shop, v_unused);
    end if;
    if stuck <> '{}' then
        stuck := still_stuck(p_shop, stuck);
    end if;
end
$$;

-- The arrays lie side by side, and a null in p_restock or p_restore_limit is the default. The other arguments and the
-- answer are as for confirm_batch().
create or replace function settle_batch(
    p_shop text, p_actor text, p_kind text, p_keys text[], p_ids text[], p_lines jsonb[], p_locations text[],
    p_restock boolean[], p_restore_limit boolean[], p_reasons text[], p_wait_ms integer, p_traces jsonb,
    inout stuck text[], out outcomes outcome[],
    p_connection bigint default null, inout receipt bigint default null
) language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_wishes settlement[];
    v_known bytea[];
    v_done record;
begin
    perform begin_batch(p_wait_ms, p_traces);
    for i in 1 .. cardinality(p_ids) loop
        v_wishes[i] := read_settlement(p_kind, p_keys[i], p_ids[i], p_lines[i], p_locations[i], p_restock[i],
                                       p_restore_limit[i], p_reasons[i]);
    end loop;
    v_known := claim_settlement_keys(p_shop, p_kind, v_wishes);
    v_done := settle(p_shop, p_actor, p_kind, v_wishes, v_known, try_lock_reservations(p_shop, p_ids), stuck);
    stuck := v_done.stuck;
    outcomes := v_done.outcomes;
    receipt := next_receipt(p_shop, p_connection, receipt);
end
$$;
