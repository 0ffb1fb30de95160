-- Releases many reservations for one reason. No id comes twice. It answers as reserve_batch does.
create or replace function release_batch(
    p_shop text, p_actor text, p_reason text, p_ids text[], p_wait_ms integer, p_traces jsonb,
    inout stuck text[], out outcomes text[], out answers reservations[]
) language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_rows reservations[] := try_lock_reservations(p_shop, p_ids);
    v_now timestamptz;
    v_ended reservations[];
    v_next integer := 1;
    v_waiting_for text[] := array(select h.skus[1] from unnest(v_rows) h where h.state = 'queued');
    v_left reservations[];
    v_next_left integer := 1;
    v_lapsed reservations[] := '{}'::reservations[];
    v_replays reservations[] := '{}'::reservations[];
    r reservations;
begin
    perform begin_batch(p_wait_ms, p_traces);
    stuck := lock_items(p_shop, held_skus(v_rows) || v_waiting_for, stuck);
    v_now := clock_timestamp();
    -- Waiters leave first, so that the units of this batch's holds pass them by.
    if cardinality(v_waiting_for) > 0 then
        v_rows := standing(v_rows);
        v_left := release_waiters(p_shop, array(select h from unnest(v_rows) h where h.state = 'queued' and not h.skus && stuck), p_reason);
    end if;
    v_ended := end_holds(p_shop, p_actor, array(select h from unnest(v_rows) h where h.state = 'held' and not h.skus && stuck), 'released', p_reason);
    outcomes := array_fill('ok'::text, array[cardinality(p_ids)]);
    answers := '{}';

    for i in 1 .. cardinality(p_ids) loop
        r := v_rows[i];
        if r.id is null then
            outcomes[i] := missing_or_blocked(p_shop, p_ids[i]);
        elsif r.id = (v_ended[v_next]).id then
            answers := array_append(answers, v_ended[v_next]);
            v_next := v_next + 1;
        elsif r.id = (v_left[v_next_left]).id then
            answers := array_append(answers, v_left[v_next_left]);
            v_next_left := v_next_left + 1;
        elsif r.state in ('held', 'queued') then
            outcomes[i] := 'blocked';
        elsif r.state = 'expired' then
            r := next_version(r, 'released', v_now);
            v_lapsed := array_append(v_lapsed, r);
            answers := array_append(answers, r);
        elsif r.state = 'confirmed' then
            outcomes[i] := wrong_state(r, 'released');
        else
            outcomes[i] := 'replayed';
            v_replays := array_append(v_replays, r);
        end if;
    end loop;

    if cardinality(v_lapsed) > 0 then
        perform save(p_shop, v_lapsed, 'reservation.released', reasons(p_reason, cardinality(v_lapsed)));
    end if;
    answers := answers || v_replays;
    if stuck <> '{}' then
        stuck := still_stuck(p_shop, stuck);
    end if;
end
$$;

create or replace function earmark.release(id text, reason text default null, shop text default 'default')
returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_hold reservations;
    v_batch record;
begin
    perform admit(shop, 'checkout');
    perform check_note('reason', reason);
    v_hold := lock_reservation(shop, check_name('id', id));
    if v_hold.state in ('held', 'queued') then
        perform lock_items(shop, v_hold.skus);
        perform from buyers b where b.shop = shop and b.sale = v_hold.sale and b.buyer = v_hold.buyer for no key update;
    end if;
    v_batch := release_batch(shop, actor(), reason, array[id], null, null, '{}');
    return reservation_result(v_batch.answers[1], coalesce(nullif(v_batch.outcomes[1], 'blocked'), busy()));
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.release is 'Gives up a hold, or a place in line, for good: its units and its share of the buyer''s limit come back.';

create or replace function earmark.release_all(
    sale text default null, buyer text default null, reason text default null, key text default null, shop text default 'default'
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_ids text[];
    v_batch record;
    v_released integer;
begin
    perform admit(shop, 'admin');
    perform check_name('sale', sale, false), check_name('buyer', buyer, false), check_note('reason', reason);
    if sale is null and buyer is null then
        perform refuse('invalid_request', 'name a sale, a buyer or both');
    elsif key is not null and is_repeat(shop, key, jsonb_build_array('release_all', sale, buyer, reason)) then
        return kept_answer(shop, key);
    elsif sale is not null and not exists (select from sales s where s.shop = shop and s.sale = sale) then
        perform refuse('unknown_sale', format('there is no sale %s', quoted(sale)));
    end if;

    -- Waiters are read first, so that one who is served in between is among the holds.
    v_ids := case when buyer is not null then matching_ids(shop, buyer, sale, 'queued', null, '', 10001) end;
    v_ids := array(select unnest(v_ids) union select unnest(matching_ids(shop, buyer, sale, 'held', null, '', 10001)) order by 1);
    perform count((select 1 from reservations r where r.shop = shop and r.id = k.id for no key update))
    from (select unnest(v_ids[:10000]) collate "C" as id order by 1) k;
    v_batch := release_batch(shop, actor(), reason, v_ids[:10000], null, null, '{}');
    v_released := coalesce(cardinality(array_positions(v_batch.outcomes, 'ok')), 0);
    return keep_answer(shop, key, jsonb_build_object(
        'released', v_released, 'more', cardinality(v_ids) > 10000 or coalesce('blocked' = any (v_batch.outcomes), false)));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.release_all is 'Releases the holds of a sale, a buyer or both, and a named buyer''s places in line, up to 10000 a call. Call again while it answers more.';
