-- The rules that a sale's terms keep to.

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

-- Refuses terms that do not go together.
create or replace function check_terms(p_new sales, p_old sales, p_is_live boolean) returns void language plpgsql as $$
begin
    if p_new.starts_at >= p_new.ends_at then
        perform refuse('invalid_request', 'ends_at must be after starts_at');
    -- A caller's "now" may be a little behind the database's.
    elsif p_is_live and p_new.ends_at < least(p_old.created_at, now() - interval '10 seconds') then
        perform refuse('invalid_request', format(
            'ends_at is %s, before the sale was made at %s: to end it now, give the present time',
            rfc3339(p_new.ends_at), rfc3339(p_old.created_at)));
    elsif p_new.presale_at is not null and (p_new.presale_at < p_new.starts_at) is not true then
        perform refuse('invalid_request', 'presale_at needs a starts_at that is after it');
    elsif p_new.admit_per_second is not null and not queues_everyone(p_new.mode) then
        perform refuse('invalid_request', 'admit_per_second needs the mode queue or draw');
    end if;
end
$$;

-- The time at which a sale with these terms is to take its units. One that it has stays no later than its opening, and
-- moves with that where the two were the same.
create or replace function allocation_time(v sales, p_old sales, p_given timestamptz, p_now timestamptz)
returns timestamptz language plpgsql as $$
declare
    v_latest timestamptz := coalesce(opens_at(v), p_now);
begin
    if not awaits_allocation(v) and given(p_given, v.allocate_at) is not distinct from v.allocate_at then
        return v.allocate_at;
    elsif p_given = keep_time() then
        return case when v.allocate_at = opens_at(p_old) then v_latest else least(v.allocate_at, v_latest) end;
    elsif p_given > v_latest then
        perform refuse('invalid_request', 'allocate_at must be no later than starts_at, or than any presale_at');
    end if;
    return p_given;
end
$$;
