-- The sale with this mode and time of the draw. Those who wait keep the terms on which they came.
create or replace function with_mode(p_sale sales, p_mode text, p_draws_at timestamptz, p_now timestamptz)
returns sales language plpgsql as $$
begin
    if p_mode <> 'draw' and p_draws_at is not null then
        perform refuse('invalid_request', 'draws_at needs the mode draw');
    elsif p_mode = 'draw' and coalesce(p_draws_at, p_sale.draws_at) is null then
        perform refuse('invalid_request', 'the mode draw needs draws_at');
    elsif p_draws_at <> p_sale.draws_at
        and (p_sale.drawn_at is not null or (p_sale.draws_at <= p_now and not p_sale.paused)) then
        perform refuse('wrong_state', format(
            'the draw of %s was at %s, and cannot be moved', quoted(p_sale.sale), rfc3339(p_sale.draws_at)));
    elsif p_mode <> p_sale.mode and 'draw' in (p_mode, p_sale.mode) and p_sale.drawn_at is null
          and (sale_result(p_sale.shop, p_sale.sale)).waiting > 0 then
        perform refuse('wrong_state', format(
            'people are waiting in %s, so it cannot become a draw or cease to be one', quoted(p_sale.sale)));
    end if;

    p_sale.mode := p_mode;
    p_sale.draws_at := case when p_mode = 'draw' or p_sale.drawn_at is not null
                            then coalesce(p_draws_at, p_sale.draws_at) end;
    if awaits_draw(p_sale) then
        p_sale.seed := coalesce(p_sale.seed, new_seed());
        if p_sale.draws_at <= p_sale.starts_at or (p_sale.draws_at >= p_sale.ends_at and p_sale.ends_at > p_now) then
            perform refuse('invalid_request', 'draws_at must lie between starts_at and ends_at');
        end if;
    end if;
    return p_sale;
end
$$;

create or replace function earmark.put_sale(
    sale text, items jsonb default null, starts_at timestamptz default keep_time(),
    ends_at timestamptz default keep_time(), hold_seconds bigint default null,
    limit_per_buyer bigint default keep_number(), mode text default null,
    draws_at timestamptz default null, max_waiting bigint default null, max_wait_seconds bigint default null,
    holds_per_buyer bigint default keep_number(), proof_of_work bigint default keep_number(),
    shop text default 'default'
) returns earmark.sale_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
    v_lines cart_line[];
    v_former cart_line[];
    v_locked text[];
    v_created boolean;
    v_old sales;
    v_new sales;
    v_ended boolean;
    v_result earmark.sale_result;
begin
    perform check_access(shop, 'admin');
    perform check_name('sale', sale), check_time('starts_at', nullif(starts_at, keep_time())),
            check_time('ends_at', nullif(ends_at, keep_time())),
            check_number('hold_seconds', hold_seconds, 1, max_hold_seconds(), false),
            check_number('limit_per_buyer', nullif(limit_per_buyer, keep_number()), 1, max_quantity(), false),
            check_time('draws_at', draws_at), check_number('max_waiting', max_waiting, 1, longest_queue(), false),
            check_number('max_wait_seconds', max_wait_seconds, 1, max_hold_seconds(), false),
            check_number('holds_per_buyer', nullif(holds_per_buyer, keep_number()), 1, 1000, false),
            check_number('proof_of_work', nullif(proof_of_work, keep_number()), 1, max_proof_of_work(), false);
    if mode not in ('instant', 'queue', 'draw') then
        perform refuse('invalid_request', 'mode must be instant, queue or draw');
    end if;
    if items is not null then
        v_lines := read_sale_items(items);
    end if;

    insert into sales (shop, sale, hold_seconds, limit_per_buyer, mode, paused, created_at, max_waiting,
                       max_wait_seconds)
    values (shop, sale, default_hold_seconds(), 1, 'instant', false, v_now, longest_queue(), default_wait_seconds())
    on conflict do nothing;
    v_created := found;
    if v_created and items is null then
        perform refuse('invalid_request', 'items is required for a new sale');
    end if;
    perform check_known(shop, v_lines);
    v_old := lock_sale(shop, sale);
    starts_at := case when starts_at = keep_time() then v_old.starts_at else starts_at end;
    if is_dormant(v_old, starts_at) then
        v_locked := skus_in(array(select l from unnest(v_lines) l where change_of(shop, sale, l) <> 0));
        perform lock_items(shop, v_locked);
    else
        v_locked := lock_sale_items(shop, sale, skus_in(v_lines));
    end if;
    v_now := clock_timestamp();
    if coalesce(ends_at, 'infinity') > v_now and has_timed_out(v_old, v_now) and is_untouched(shop, sale) then
        v_former := reopen_sale(shop, sale);
        v_old := find_sale(shop, sale);
    end if;
    v_ended := sale_state(v_old, v_now) = 'ended' and not awaits_resume(v_old);

    v_new := case when draws_at <> v_old.draws_at and is_untouched(shop, sale) then undrawn(v_old, draws_at)
                  else v_old end;
    v_new.starts_at := starts_at;
    v_new.ends_at := case when ends_at = keep_time() then v_old.ends_at else ends_at end;
    v_new.hold_seconds := coalesce(hold_seconds, v_old.hold_seconds);
    v_new.limit_per_buyer := case when limit_per_buyer = keep_number() then v_old.limit_per_buyer
                                  else limit_per_buyer end;
    v_new.holds_per_buyer := case when holds_per_buyer = keep_number() then v_old.holds_per_buyer
                                  else holds_per_buyer end;
    v_new.max_waiting := coalesce(max_waiting, v_old.max_waiting);
    v_new.max_wait_seconds := coalesce(max_wait_seconds, v_old.max_wait_seconds);
    v_new.proof_of_work := case when proof_of_work = keep_number() then v_old.proof_of_work else proof_of_work end;
    if v_new.starts_at >= v_new.ends_at then
        perform refuse('invalid_request', 'ends_at must be after starts_at');
    -- A caller's "now" may be a little behind the database's.
    elsif not (v_created or v_ended) and v_new.ends_at < least(v_old.created_at, now() - interval '10 seconds') then
        perform refuse('invalid_request', format(
            'ends_at is %s, before the sale was made at %s: to end it now, give the present time',
            rfc3339(v_new.ends_at), rfc3339(v_old.created_at)));
    end if;
    v_new := with_mode(v_new, coalesce(mode, v_old.mode), draws_at, v_now);

    perform reclaim(shop, array(select unnest(skus_in(v_lines || v_former)) intersect select unnest(v_locked)), v_now);
    if (put_sale_items(shop, sale, items, v_lines, v_ended) or v_new is distinct from v_old) and v_ended then
        perform raise_refusal(sale_refusal(v_old, v_now));
    end if;
    perform set_aside_again(shop, sale, v_former, v_lines);
    perform check_number('the number of items in a sale', cardinality(skus_of_sale(shop, sale)), 1, 10000);
    update sales s
    set starts_at = v_new.starts_at, ends_at = v_new.ends_at, hold_seconds = v_new.hold_seconds,
        limit_per_buyer = v_new.limit_per_buyer, holds_per_buyer = v_new.holds_per_buyer,
        max_waiting = v_new.max_waiting, max_wait_seconds = v_new.max_wait_seconds, mode = v_new.mode,
        draws_at = v_new.draws_at, seed = v_new.seed, proof_of_work = v_new.proof_of_work,
        drawn_at = v_new.drawn_at, drawn_entries = v_new.drawn_entries,
        opened_at = case when v_new.starts_at > v_now and not v_ended then null else s.opened_at end
    where s.shop = shop and s.sale = sale;

    perform announce_opening(shop, sale);
    if v_new.ends_at <= v_now then
        perform close_sale(shop, sale, actor());
    elsif awaits_draw(v_new) and v_new.draws_at <= v_now and not v_ended
        and not (v_new.paused and v_new.draws_at is not distinct from v_old.draws_at) then
        -- A draw whose time is moved into the past still includes everyone who has entered.
        perform draw(v_new, case when v_new.draws_at = v_old.draws_at then v_new.draws_at else v_now end);
    end if;
    perform serve_queues(shop, v_locked);
    v_result := sale_result(shop, sale);
    v_result.created := v_created;
    return v_result;
exception when sqlstate 'EM000' then
    return refused(null::earmark.sale_result, sqlerrm);
end
$$;
comment on function earmark.put_sale is
    'Creates a sale, or changes the fields and items that are named: items => ''[{"sku": …, "quantity": …}]''. '
    'A quantity is the total, taken units included. limit_per_buyer => null lifts the limit. '
    'A sale that has never taken a request can be given a new ends_at or draws_at after that time has passed.';
