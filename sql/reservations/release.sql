-- Takes those of the ids that are not in use, as released reservations without a buyer or lines. Answers them.
create or replace function remember_releases(p_shop text, p_ids text[]) returns text[] language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_taken text[];
    v_id text;
begin
    for v_id in
        insert into reservations as r (created_at, state, version, lines, shop, id, buyer)
        select v_now, 'released', 1, '{}', p_shop, k.id, '' from unnest(p_ids) k (id) order by k.id collate "C"
        on conflict do nothing returning r.id
    loop
        v_taken := array_append(v_taken, v_id);
    end loop;
    return v_taken;
end
$$;

-- Releases many reservations for one reason. Its other arguments and its answer are as for confirm_batch().
create or replace function release_batch(
    p_shop text, p_actor text, p_reason text, p_remember boolean, p_ids text[], p_wait_ms integer, p_traces jsonb,
    inout stuck text[], out outcomes outcome[],
    p_connection bigint default null, inout receipt bigint default null
) language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_remembered text[];
    v_rows reservations[];
    v_free reservations[];
    v_released reservations[];
    v_numbers jsonb;
    r reservations;
begin
    perform begin_batch(p_wait_ms, p_traces);
    v_remembered := case when p_remember then remember_releases(p_shop, p_ids) end;
    v_rows := try_lock_reservations(p_shop, p_ids);
    stuck := lock_items(p_shop, skus_among(v_rows, '{held,queued}'), stuck);
    v_rows := with_queue_status(v_rows);
    v_free := case when stuck = '{}' then v_rows
                   else array(select h from unnest(v_rows) h where h.state = 'expired' or not skus_of(h) && stuck) end;
    -- Waiters leave first, so that the units of this batch's holds pass them by.
    v_released := release_waiters(p_shop, in_state(v_free, 'queued'), p_reason);
    v_released := v_released || end_reservations(p_shop, p_actor, in_state(v_free, 'expired'), 'released', p_reason);
    if cardinality(v_released) > 0 then
        perform note_changes(p_shop, 'release', p_actor, v_released, p_reason);
    end if;
    v_released := v_released || end_reservations(p_shop, p_actor, in_state(v_free, 'held'), 'released', p_reason);

    v_numbers := (select jsonb_object_agg(h.id, h.ordinality) from unnest(v_released) with ordinality h);
    for i in 1 .. cardinality(p_ids) loop
        r := v_rows[i];
        outcomes[i] := case when r.id is null then missing_or_contended(p_shop, p_ids[i])
                            when v_numbers ? r.id then success(v_released[(v_numbers -> r.id)::integer])
                            when r.state in ('held', 'queued', 'expired') then contended()
                            when r.state = 'confirmed' then wrong_state(r, 'released')
                            when r.id = any (v_remembered) then success(r)
                            else success(r, 'replayed') end;
    end loop;
    if stuck <> '{}' then
        stuck := still_stuck(p_shop, stuck);
    end if;
    receipt := next_receipt(p_shop, p_connection, receipt);
end
$$;

drop function if exists earmark.release(text, text, text);
create or replace function earmark.release(
    id text, reason text default null, shop text default 'default', remember boolean default false
) returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    r reservations;
begin
    perform check_access(shop, 'checkout');
    perform check_name('id', id), check_note('reason', reason);
    if remember and remember_releases(shop, array[id]) is not null then
        return reservation_result(success(find_reservation(shop, id)));
    end if;
    r := lock_reservation(shop, id);
    perform lock_items(shop, skus_among(array[r], '{held,queued}')), lock_quotas(r);
    return reservation_result((release_batch(shop, actor(), reason, false, array[id], null, null, '{}')).outcomes[1]);
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.release is
    'Gives up a hold, or a place in a queue, for good: its units and its share of the buyer''s limit come back. '
    'With remember, an id that is not there is released too, and a reserve that comes later under it is refused.';

drop function if exists earmark.release_all(text, text, text, text, text);
create or replace function earmark.release_all(
    sale text default null, buyer text default null, reason text default null, key text default null,
    shop text default 'default', sku text default null
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    f reservation_filter;
    v_ids text[];
    v_outcomes outcome[];
begin
    perform check_access(shop, 'admin');
    perform check_name('sale', sale, false), check_name('buyer', buyer, false), check_name('sku', sku, false),
            check_note('reason', reason);
    if num_nonnulls(sale, buyer, sku) = 0 then
        perform refuse('invalid_request', 'name a sale, a buyer or a sku');
    elsif key is not null and is_repeat(shop, key, jsonb_build_array('release_all', sale, buyer, reason)
                                                   || if_given(sku)) then
        return kept_answer(shop, key);
    elsif sale is not null and not exists (select from sales s where s.shop = shop and s.sale = sale) then
        perform raise_refusal(unknown_sale(sale));
    elsif sku is not null then
        perform check_known(shop, array[row(sku, null, 0)::stock_line]);
    end if;

    -- Waiters are read first, so that one who is served in between is among the holds.
    f := row(buyer, sale, sku, 'queued', null, null, null, false, null, null)::reservation_filter;
    v_ids := case when buyer is not null then matching_ids(shop, f, 10001) end;
    f.state := 'held';
    v_ids := array(select unnest(v_ids) collate "C" union select unnest(matching_ids(shop, f, 10001)) order by 1);
    perform count((select 1 from reservations r where r.shop = shop and r.id = k.id for no key update))
    from (select unnest(v_ids[:10000]) as id) k;
    v_outcomes := (release_batch(shop, actor(), reason, false, v_ids[:10000], null, null, '{}')).outcomes;
    return keep_answer(shop, key, jsonb_build_object(
        'released', cardinality(reservations_in(v_outcomes)),
        'more', cardinality(v_ids) > 10000 or exists (select from unnest(v_outcomes) o where o.code = 'contended')));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.release_all is
    'Releases the holds that match a sale, a buyer and a sku, as far as those are named, and a named buyer''s places '
    'in queues, up to 10000 a call. Call again while it answers more.';
