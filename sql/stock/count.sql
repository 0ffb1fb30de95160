-- A counter's clock may run a little ahead of the database's.
create or replace function count_time(p_as_of timestamptz) returns timestamptz language plpgsql as $$
begin
    perform check_time('as_of', p_as_of);
    if p_as_of > clock_timestamp() + interval '5 minutes' then
        perform refuse('invalid_request', 'as_of lies more than 300 seconds in the future');
    end if;
    return least(p_as_of, clock_timestamp());
end
$$;

-- Refuses the first of the lines, if there is any, for its later count.
create or replace function refuse_stale_count(p_shop text, p_stale stock_line[]) returns void language plpgsql as $$
begin
    if cardinality(p_stale) > 0 then
        perform refuse('stale_count', later_count(p_shop, p_stale[1]));
    end if;
end
$$;

create or replace function later_count(p_shop text, p_line stock_line) returns text language plpgsql as $$
declare
    v_sku text := p_line.sku;
    v_location text := p_line.location;
    v_as_of timestamptz := (select c.as_of from last_counts c
                            where c.shop = p_shop and c.sku = v_sku and c.location = v_location);
begin
    return format('%s was counted at %s more recently, as of %s', quoted(v_sku), quoted(v_location), rfc3339(v_as_of));
end
$$;

-- Notes that the lines were counted at p_time, which also keeps other counts of them out. Answers those that have a
-- count from after p_stale_after, without their quantities.
create or replace function note_counts(
    p_shop text, p_counts stock_line[], p_time timestamptz, p_stale_after timestamptz
) returns stock_line[] language plpgsql as $$
declare
    v_stale stock_line[];
    v_row record;
begin
    for v_row in
        insert into last_counts as c (shop, sku, location, as_of)
        select p_shop, l.sku, l.location, p_time from unnest(p_counts) l order by l.sku, l.location
        on conflict (shop, sku, location) do update set as_of = greatest(c.as_of, excluded.as_of)
        returning c.sku, c.location, c.as_of
    loop
        if v_row.as_of > p_stale_after then
            v_stale := array_append(v_stale, row(v_row.sku, v_row.location, 0)::stock_line);
        end if;
    end loop;
    return v_stale;
end
$$;

-- The same for a count. Only one whose time the caller gave can be stale.
create or replace function note_count(p_shop text, p_counts stock_line[], p_as_of timestamptz) returns stock_line[]
language plpgsql as $$
declare
    v_time timestamptz := count_time(p_as_of);
begin
    return note_counts(p_shop, p_counts, v_time, case when p_as_of is not null then v_time end);
end
$$;

-- The change of on_hand that each count calls for. What was shipped, returned or adjusted after
-- p_as_of is applied on top of the count.
create or replace function count_changes(p_shop text, p_counts stock_line[], p_as_of timestamptz)
returns stock_line[] language plpgsql as $$
begin
    return array(
        select row(l.sku, l.location,
            greatest(0, l.quantity - case when p_as_of is null then 0 else (
                select coalesce(sum(flow('outside', e.source, e.target, e.quantity)), 0) from ledger e
                where e.shop = p_shop and e.sku = l.sku and e.at > p_as_of and e.location = l.location
                  and (e.occurred_at <= p_as_of) is not true
                  and e.kind not in ('count', 'import', 'repair')) end)
            - coalesce((select s.on_hand from stock s
                        where s.shop = p_shop and s.sku = l.sku and s.location = l.location), 0))::stock_line
        from unnest(p_counts) l);
end
$$;

create or replace function earmark.count(
    key text, sku text, on_hand bigint, location text default 'main', expected_on_hand bigint default null,
    as_of timestamptz default null, reason text default null, shop text default 'default'
) returns earmark.item_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_counts stock_line[];
    v_on_hand bigint;
begin
    perform check_access(shop, 'stock');
    location := check_name('location', coalesce(location, 'main'));
    perform check_number('expected_on_hand', expected_on_hand, 0, max_quantity(), false), check_note('reason', reason),
            count_time(as_of);
    v_counts := array[
        row(check_name('sku', sku), location, check_number('on_hand', on_hand, 0, max_quantity()))::stock_line];
    if is_repeat(shop, key, jsonb_build_array('count', v_counts, expected_on_hand, rfc3339(as_of), reason)) then
        return item_result(shop, sku, 'replayed');
    end if;
    perform check_item_exists(shop, sku), check_known(shop, v_counts);
    perform refuse_stale_count(shop, note_count(shop, v_counts, as_of));
    perform lock_and_reclaim(shop, array[sku]);

    v_on_hand := coalesce(
        (select s.on_hand from stock s where s.shop = shop and s.sku = sku and s.location = location), 0);
    if v_on_hand <> expected_on_hand then
        perform refuse('stale_count', format(
            '%s has %s on hand at %s, not %s', quoted(sku), v_on_hand, quoted(location), expected_on_hand));
    end if;
    perform change_on_hand(shop, 'count', count_changes(shop, v_counts, as_of), reason, key);
    return item_result(shop, sku);
exception when sqlstate 'EM000' then
    return refused(null::earmark.item_result, sqlerrm);
end
$$;
comment on function earmark.count is
    'Sets on_hand from a stocktake. Missing units come out of available, then sales, then become shortfall. '
    'Found ones go back in the opposite order. With as_of, what moved since then is applied on top.';
