-- Takes an expired reservation's units afresh, where stock and the limit allow. Its items are locked.
create or replace function confirm_late(r reservations, p_actor text, p_payment text, p_now timestamptz)
returns text language plpgsql as $$
declare
    v_sale sales;
    v_pool text;
    v_placed placement;
begin
    perform clear_lapsed(r.shop, r.sale, array[r.buyer], r.identities, p_now);
    select * into v_sale from sales s where s.shop = r.shop and s.sale = r.sale;
    v_pool := case when sale_state(v_sale, p_now) <> 'ended' then r.sale end;
    v_placed := decide_again(r, v_sale, v_pool, cart_of(r), '{}', p_now);
    if v_placed.refusal is not null then
        return case when v_placed.refusal in ('overdue', 'blocked') then 'blocked' else unmatched(r, p_payment, lapsed(r)) end;
    end if;

    r := next_version(r, 'confirmed', p_now);
    r.payment := p_payment;
    r.skus := v_placed.skus;
    r.locations := v_placed.locations;
    r.quantities := v_placed.quantities;
    r.outside_sale := nullif(v_pool is distinct from r.sale, false);
    perform add_to_buyer(v_sale, r.buyer, units_used(r));
    perform save(r.shop, array[r], 'reservation.confirmed', '{"{\"late\": true}"}');
    perform move(r.shop, 'confirm', p_actor, movements_of(array[r], pool_of(v_pool), 'committed'));
    return 'ok';
end
$$;

-- Confirms many reservations in one transaction. No id comes twice. It answers as reserve_batch does.
create or replace function confirm_batch(
    p_shop text, p_actor text, p_ids text[], p_payments text[], p_allow_late boolean[], p_versions bigint[], p_wait_ms integer, p_traces jsonb,
    inout stuck text[], out outcomes text[], out answers reservations[]
) language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_rows reservations[] := try_lock_reservations(p_shop, p_ids);
    v_refused text[];
    v_now timestamptz;
    v_confirmed reservations[] := '{}'::reservations[];
    v_replays reservations[] := '{}'::reservations[];
    v_moves movement[];
    r reservations;
begin
    perform begin_batch(p_wait_ms, p_traces);
    -- A confirm in time decides nothing by the stock. So unless one is late or an item is stuck, the
    -- items are locked only for the move, and a hot item goes on selling in the meantime.
    v_now := clock_timestamp();
    if stuck is distinct from '{}'
       or exists (select from unnest(v_rows) h where h.state = 'expired' or (h.state = 'held' and h.expires_at <= v_now)) then
        stuck := lock_items(p_shop, array(select distinct unnest(h.skus) from unnest(v_rows) h where h.state in ('held', 'expired')), stuck);
        v_now := clock_timestamp();
    end if;
    v_refused := array(select (select u.code from unmatched_payments u where u.shop = p_shop and u.payment = k.payment)
                       from (select unnest(p_payments) as payment) k);
    outcomes := array_fill('ok'::text, array[cardinality(p_ids)]);
    answers := '{}';

    for i in 1 .. cardinality(p_ids) loop
        r := v_rows[i];
        if r.id is null then
            outcomes[i] := missing_or_blocked(p_shop, p_ids[i]);
        elsif r.state = 'confirmed' and (p_payments[i] is null or p_payments[i] = r.payment) then
            outcomes[i] := 'replayed';
            v_replays := array_append(v_replays, r);
        elsif v_refused[i] is not null then
            outcomes[i] := refusal(v_refused[i], format('the payment %s was refused before, and is recorded as unmatched', quoted(p_payments[i])));
        elsif r.state = 'confirmed' then
            outcomes[i] := unmatched(r, p_payments[i], refusal('duplicate_payment', format('the reservation %s is already paid', quoted(r.id))));
        elsif r.state not in ('held', 'expired') then
            outcomes[i] := unmatched(r, p_payments[i], wrong_state(r, 'confirmed'));
        elsif p_versions[i] not between coalesce(r.lines_version, 1) and r.version then
            outcomes[i] := stale_version(r, p_versions[i]);
        elsif r.skus && stuck then
            outcomes[i] := 'blocked';
        elsif r.state = 'held' and r.expires_at > v_now then
            r.state := 'confirmed';
            r.version := r.version + 1;
            r.changed_at := v_now;
            r.payment := p_payments[i];
            v_confirmed := array_append(v_confirmed, r);
            answers := array_append(answers, r);
            continue;
        else
            -- Another late confirm of this batch may have expired it already.
            r := find_reservation(p_shop, r.id);
            if r.state = 'held' then
                r := (end_holds(p_shop, 'earmark', array[r], 'expired'))[1];
            end if;
            if r.id is null then
                outcomes[i] := 'blocked';
            elsif p_allow_late[i] is false then
                outcomes[i] := unmatched(r, p_payments[i], lapsed(r));
            else
                outcomes[i] := confirm_late(r, p_actor, p_payments[i], v_now);
                if outcomes[i] = 'ok' then
                    answers := array_append(answers, find_reservation(p_shop, r.id));
                end if;
            end if;
        end if;

        -- The refusal holds for the same payment further on in this batch.
        if p_payments[i] is not null and split_part(outcomes[i], ':', 1) in ('expired', 'wrong_state', 'duplicate_payment') then
            for later in i + 1 .. cardinality(p_ids) loop
                if p_payments[later] = p_payments[i] then
                    v_refused[later] := split_part(outcomes[i], ':', 1);
                end if;
            end loop;
        end if;
    end loop;

    if cardinality(v_confirmed) > 0 then
        perform save(p_shop, v_confirmed, 'reservation.confirmed');
        v_moves := movements_of(v_confirmed, 'held', 'committed');
        perform lock_items(p_shop, array(select m.sku from unnest(v_moves) m));
        perform move(p_shop, 'confirm', p_actor, v_moves);
    end if;
    if cardinality(v_replays) > 0 then
        answers := answers || v_replays;
    end if;
    if stuck <> '{}' then
        stuck := still_stuck(p_shop, stuck);
    end if;
end
$$;

create or replace function earmark.confirm(
    id text, payment text default null, allow_late boolean default true, expected_version bigint default null, shop text default 'default'
) returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_batch record;
    v_try integer := 0;
begin
    perform admit(shop, 'checkout');
    perform check_name('payment', payment, false), check_number('expected_version', expected_version, 1, max_quantity(), false);
    perform lock_reservation(shop, check_name('id', id));
    loop
        v_try := v_try + 1;
        begin
            v_batch := confirm_batch(shop, actor(), array[id], array[payment], array[allow_late], array[expected_version], null, null, '{}');
            exit when v_batch.outcomes[1] <> 'blocked';
            raise sqlstate 'EM001';
        exception when check_violation or unique_violation or internal_error or sqlstate 'EM001' then
            if sqlstate <> 'EM001' and not met_twin(sqlstate, sqlerrm) then
                raise;
            elsif not pause_before_retry(v_try) then
                perform raise_refusal(busy());
            end if;
        end;
    end loop;
    return reservation_result(v_batch.answers[1], v_batch.outcomes[1]);
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.confirm is
    'Marks a hold as paid. Past its deadline it takes the units afresh where it can. A payment that buys nothing is recorded in unmatched_payments.';
