-- A confirm past the deadline takes the units afresh, where the admission allows. Its items are locked.
create or replace function confirm_late(p_shop text, p_actor text, p_id text, p_payment text, p_is_allowed boolean)
returns outcome language plpgsql as $$
declare
    -- Read again, since another late confirm of the batch may have expired it.
    r reservations := find_reservation(p_shop, p_id);
    v_refused text;
    v_moves movement[];
    v outcome;
begin
    if r.state = 'held' then
        r := (end_reservations(p_shop, 'earmark', array[r], 'expired'))[1];
    end if;
    if r.id is null then
        return contended();
    end if;
    v_refused := earlier_refusal(p_shop, p_payment, p_id);
    if v_refused is not null then
        return unmatched(r, p_payment, refused_before(p_payment, v_refused));
    elsif not p_is_allowed then
        return unmatched(r, p_payment, expired_refusal(r));
    end if;

    perform reclaim(p_shop, skus_of(r), clock_timestamp());
    v := admit_one('late', p_shop, request_for(r, cart_of(r)));
    if v.code <> 'ok' then
        return case v.code when 'contended' then v
                           else unmatched(r, p_payment,
                                          case v.code when 'forbidden' then v else expired_refusal(r) end) end;
    end if;
    r := v.reservation;
    r.payment := p_payment;
    v_moves := movements_of(save(p_shop, array[r], 'reservation.confirmed', '{"{\"late\": true}"}'), null, 'committed');
    perform forget_stray(p_shop, p_payment), record_payments(p_shop, array[r]),
            move(p_shop, 'confirm', p_actor, taken_back(p_shop, v_moves));
    return success(r);
end
$$;

-- What a confirm comes to where it changes no reservation, else null. p_refused is the code with which its payment
-- was refused before.
create or replace function confirm_refusal(
    r reservations, p_payment text, p_refused text, p_version bigint, p_now timestamptz
) returns outcome language plpgsql as $$
begin
    return case
        when r.state = 'confirmed' and (p_payment is null or p_payment = r.payment) then success(r, 'replayed')
        -- The order ships and no other payment is known for it, so its share of this one is not owed.
        when r.state = 'confirmed' and r.payment is null
            then case when p_refused is not null then refused_before(p_payment, p_refused) end
        when p_refused is not null then unmatched(r, p_payment, refused_before(p_payment, p_refused))
        when r.state = 'confirmed' then unmatched(r, p_payment, refusal(
            'duplicate_payment', format('the reservation %s is already paid', quoted(r.id))))
        when r.state not in ('held', 'expired') then unmatched(r, p_payment, wrong_state(r, 'confirmed'))
        when (stale_version(r, p_version)).code is not null
            then pending(r, p_payment, stale_version(r, p_version), p_now) end;
end
$$;

-- For a reservation that could not be locked.
create or replace function confirm_missing(p_shop text, p_id text, p_payment text) returns outcome
language plpgsql as $$
declare
    v outcome := missing_or_contended(p_shop, p_id);
begin
    if v.code = 'not_found' and p_payment is not null then
        perform record_stray(p_shop, p_payment, p_id);
    end if;
    return v;
end
$$;

-- Confirms many reservations in one transaction. No id comes twice, and the outcomes lie side by side with them.
-- See begin_batch() for p_wait_ms and p_traces, lock_items() for `stuck`, and next_receipt() for the last two.
create or replace function confirm_batch(
    p_shop text, p_actor text, p_ids text[], p_payments text[], p_allow_late boolean[], p_versions bigint[],
    p_wait_ms integer, p_traces jsonb, inout stuck text[], out outcomes outcome[],
    p_connection bigint default null, inout receipt bigint default null
) language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_rows reservations[] := try_lock_reservations(p_shop, p_ids);
    v_now timestamptz := clock_timestamp();
    v_has_history boolean[];
    v_refused text;
    v_confirmed reservations[];
    v_attached reservations[];
    v_set reservation_set;
    v_moves movement[];
    v_late integer[] := '{}'::integer[];
    n integer;
    v outcome;
    r reservations;
begin
    perform begin_batch(p_wait_ms, p_traces);
    -- A confirm in time decides nothing by the stock. So unless one is late or an item is stuck, the items are
    -- locked only for the move, and a hot item goes on selling in the meantime.
    if stuck is distinct from '{}' or exists (select from unnest(v_rows) h where is_past_deadline(h, v_now)) then
        stuck := lock_items(p_shop, skus_among(v_rows, '{held,expired}'), stuck);
        v_now := clock_timestamp();
    end if;
    v_has_history := have_history(p_shop, p_ids, p_payments);

    for i in 1 .. cardinality(p_ids) loop
        r := v_rows[i];
        v_refused := null;
        if v_has_history[i] then
            p_payments[i] := coalesce(p_payments[i], implied_payment(r));
            v_refused := earlier_refusal(p_shop, p_payments[i], p_ids[i]);
        end if;
        v := case when r.id is null then confirm_missing(p_shop, p_ids[i], p_payments[i])
                  else confirm_refusal(r, p_payments[i], v_refused, p_versions[i], v_now) end;
        if v.code is not null then
            -- The refusal may also apply to the same payment later in the batch.
            if v.detail is not null and p_payments[i] = any (p_payments[i + 1:]) then
                v_has_history := have_history(p_shop, p_ids, p_payments);
            end if;
        elsif stuck <> '{}' and r.state <> 'confirmed' and skus_of(r) && stuck then
            v := contended();
        elsif is_past_deadline(r, v_now) then
            v_late := array_append(v_late, i);
        else
            if v_has_history[i] then
                perform forget_stray(p_shop, p_payments[i]);
            end if;
            r.payment := p_payments[i];
            if r.state = 'held' then
                r := next_version(r, 'confirmed', v_now);
                v_confirmed := array_append(v_confirmed, r);
            else
                r := next_version(r, 'confirmed', v_now);
                v_attached := array_append(v_attached, r);
            end if;
            v := success(r);
        end if;
        outcomes[i] := v;
    end loop;

    if v_attached is not null then
        perform save(p_shop, v_attached, 'reservation.payment_attached'), record_payments(p_shop, v_attached);
    end if;
    if v_confirmed is not null then
        v_set := save(p_shop, v_confirmed, 'reservation.confirmed');
        v_moves := movements_of(v_set, 'held', 'committed');
        perform record_payments(p_shop, v_confirmed), close_pending_payments(p_shop, v_set.ids),
                lock_items(p_shop, array(select m.sku from unnest(v_moves) m)),
                move(p_shop, 'confirm', p_actor, v_moves);
    end if;
    -- Late confirms go last: they expire overdue holds, which could include one that this batch confirms in time.
    foreach n in array v_late loop
        outcomes[n] := confirm_late(p_shop, p_actor, p_ids[n], p_payments[n], p_allow_late[n] is not false);
    end loop;
    if stuck <> '{}' then
        stuck := still_stuck(p_shop, stuck);
    end if;
    receipt := next_receipt(p_shop, p_connection, receipt);
end
$$;

create or replace function earmark.confirm(
    id text, payment text default null, allow_late boolean default true, expected_version bigint default null,
    shop text default 'default'
) returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_outcomes outcome[];
    v_constraint text;
begin
    perform check_access(shop, 'checkout');
    perform check_name('id', id), check_name('payment', payment, false),
            check_number('expected_version', expected_version, 1, max_quantity(), false);
    perform await_reservation(shop, id);
    for try in 1 .. max_tries() loop
        begin
            v_outcomes := (confirm_batch(shop, actor(), array[id], array[payment], array[allow_late],
                                         array[expected_version], null, null, '{}')).outcomes;
            perform undo_if_contended(try, v_outcomes);
            exit;
        exception when unique_violation or internal_error or sqlstate 'EM001' or sqlstate 'EM002' then
            get stacked diagnostics v_constraint = constraint_name;
            if not may_retry(try, sqlstate, v_constraint, sqlerrm) then
                raise;
            end if;
        end;
    end loop;
    return reservation_result(v_outcomes[1]);
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.confirm is
    'Marks a hold as paid. Past its deadline it takes the units afresh where it can. '
    'An order that was confirmed without a payment takes the first that is named. '
    'A payment that buys nothing is recorded, so commit a refusal too: see find_unmatched_payments().';
