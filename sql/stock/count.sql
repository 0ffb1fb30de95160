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

create or replace function refuse_stale_count(p_sku text, p_location text, p_counted_at timestamptz)
returns void language plpgsql as $$
begin
    perform refuse('stale_count', format(
        '%s was counted at %s more recently, as of %s', quoted(p_sku), quoted(p_location), rfc3339(p_counted_at)));
end
$$;

-- Notes when the lines were counted, which also keeps other counts of them out. Where the caller
-- gave the time, a later count refuses it.
create or replace function note_counts(p_shop text, p_counts cart_line[], p_as_of timestamptz)
returns void language plpgsql as $$
declare
    v_time timestamptz := count_time(p_as_of);
    v_row record;
begin
    for v_row in
        insert into last_counts as c (shop, sku, location, as_of)
        select p_shop, l.sku, l.location, v_time from unnest(p_counts) l order by l.sku, l.location
        on conflict (shop, sku, location) do update set as_of = greatest(c.as_of, excluded.as_of)
        returning c.sku, c.location, c.as_of
    loop
        if v_row.as_of > v_time and p_as_of is not null then
            perform refuse_stale_count(v_row.sku, v_row.location, v_row.as_of);
        end if;
    end loop;
end
$$;

-- The change of on_hand that each count calls for. What was shipped, returned or adjusted after
-- p_as_of is applied on top of the count.
create or replace function count_changes(p_shop text, p_counts cart_line[], p_as_of timestamptz)
returns cart_line[] language plpgsql as $$
begin
    return array(
        select row(l.sku, l.location,
            greatest(0, l.quantity - case when p_as_of is null then 0 else (
                select coalesce(sum(flow('outside', e.source, e.target, e.quantity)), 0) from ledger e
                where e.shop = p_shop and e.sku = l.sku and e.at > p_as_of and e.location = l.location
                  and e.kind not in ('count', 'import', 'repair')) end)
            - coalesce((select s.on_hand from stock s
                        where s.shop = p_shop and s.sku = l.sku and s.location = l.location), 0))::cart_line
        from unnest(p_counts) l);
end
$$;

create or replace function earmark.count(
    key text, sku text, on_hand bigint, location text default 'main', expected_on_hand bigint default null,
    as_of timestamptz default null, reason text default null, shop text default 'default'
) returns earmark.item_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_counts cart_line[];
    v_on_hand bigint;
begin
    perform check_access(shop, 'stock');
    location := check_name('location', coalesce(location, 'main'));
    perform check_number('expected_on_hand', expected_on_hand, 0, max_quantity(), false), check_note('reason', reason),
            count_time(as_of);
    v_counts := array[
        row(check_name('sku', sku), location, check_number('on_hand', on_hand, 0, max_quantity()))::cart_line];
    if is_repeat(shop, key, jsonb_build_array('count', v_counts, expected_on_hand, rfc3339(as_of), reason)) then
        return item_result(shop, sku, 'replayed');
    end if;
    perform check_item_exists(shop, sku), check_known(shop, v_counts);
    perform note_counts(shop, v_counts, as_of);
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
