create or replace function check_delta(p_field text, p_delta bigint) returns bigint language plpgsql as $$
begin
    if check_number(p_field, p_delta, -max_quantity(), max_quantity()) = 0 then
        perform refuse('invalid_request', p_field || ' must not be 0');
    end if;
    return p_delta;
end
$$;

-- Those of the changes that a count of p_as_of or later has included. It keeps other counts of them out.
create or replace function counted_since(p_shop text, p_changes stock_line[], p_as_of timestamptz) returns stock_line[]
language plpgsql as $$
declare
    v_later stock_line[] := note_counts(p_shop, p_changes, '-infinity', p_as_of - interval '1 microsecond');
begin
    return array(select c from unnest(p_changes) c where row(c.sku, c.location, 0)::stock_line = any (v_later));
end
$$;

create or replace function apply_adjustments(
    p_shop text, p_key text, p_changes stock_line[], p_reason text, p_force boolean, p_as_of timestamptz
) returns void language plpgsql as $$
declare
    v_as_of timestamptz := case when p_as_of is not null then count_time(p_as_of) end;
    v_counted stock_line[];
    v_changes stock_line[];
begin
    perform check_known(p_shop, p_changes);
    v_counted := case when v_as_of is not null then counted_since(p_shop, p_changes, v_as_of) end;
    perform lock_and_reclaim(p_shop, skus_in(p_changes));
    perform raise_refusal(unstockable(p_shop, skus_in(p_changes)));
    if cardinality(v_counted) > 0 then
        perform write_ledger(p_shop, 'adjust', actor(), array(
            select row(c.sku, c.location, null, 'outside', 'available', 0, null, null, null, null, null, c.quantity,
                       v_as_of)::movement from unnest(v_counted) c), p_reason, p_key);
        p_changes := array(select c from unnest(p_changes) c where c <> all (v_counted));
    end if;
    if p_force then
        -- As with a count, the most that can go missing is what is on hand.
        select array(
            select row(l.sku, l.location, greatest(l.quantity, -coalesce(
                (select s.on_hand from stock s where s.shop = p_shop and s.sku = l.sku and s.location = l.location),
                0)))::stock_line
            from unnest(p_changes) l)
        into v_changes;
        if v_changes <> p_changes then
            perform refuse('insufficient_stock',
                           format('%s has only %s on hand at %s', quoted(c.sku), -c.quantity, quoted(c.location)))
            from (select * from unnest(v_changes) except select * from unnest(p_changes)) c;
        end if;
    else
        perform check_available(p_shop, p_changes);
    end if;
    perform change_on_hand(p_shop, 'adjust', p_changes, p_reason, p_key, v_as_of);
end
$$;

drop function if exists earmark.adjust(text, text, bigint, text, text, boolean, text);
create or replace function earmark.adjust(
    key text, sku text, delta bigint, reason text default null, location text default 'main',
    force boolean default false, shop text default 'default', as_of timestamptz default null
) returns earmark.item_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_change stock_line;
begin
    perform check_access(shop, 'stock');
    perform check_note('reason', reason);
    v_change := row(check_name('sku', sku), check_name('location', coalesce(location, 'main')),
                    check_delta('delta', delta));
    if is_repeat(shop, key, jsonb_build_array('adjust', v_change, reason, force is true)
                 || if_given(rfc3339(as_of))) then
        return item_result(shop, sku, 'replayed');
    end if;
    perform check_item_exists(shop, sku);
    perform apply_adjustments(shop, key, array[v_change], reason, force is true, as_of);
    return item_result(shop, sku);
exception when sqlstate 'EM000' then
    return refused(null::earmark.item_result, sqlerrm);
end
$$;
comment on function earmark.adjust is
    'Adds units, or with a negative delta takes available ones away. '
    'With force it also takes promised units, as a count does. The key makes it safe to repeat. '
    'as_of is when it really happened: a count of a later time includes it, whichever is booked first.';

drop function if exists earmark.adjust_many(text, jsonb, text, boolean, text);
create or replace function earmark.adjust_many(
    key text, adjustments jsonb, reason text default null, force boolean default false, shop text default 'default',
    as_of timestamptz default null
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_changes stock_line[];
    v_outcome text := 'replayed';
begin
    perform check_access(shop, 'stock');
    perform check_note('reason', reason), check_list('adjustments', adjustments, '{sku,location,delta}');
    v_changes := summed(array(
        select row(name_field('adjustments', a, 'sku'),
                   coalesce(name_field('adjustments', a, 'location', false), 'main'),
                   check_delta('adjustments: delta',
                               number_field('adjustments', a, 'delta', -max_quantity(), max_quantity())))::stock_line
        from jsonb_array_elements(adjustments) a));
    if not is_repeat(shop, key, jsonb_build_array('adjust_many', v_changes, reason, force is true)
                                || if_given(rfc3339(as_of))) then
        perform apply_adjustments(shop, key, v_changes, reason, force is true, as_of);
        v_outcome := 'ok';
    end if;
    return row(v_outcome, null::text, jsonb_build_object('items', (
        select jsonb_agg(to_jsonb(item_result(shop, k.sku)) - '{outcome,detail,created}'::text[])
        from unnest(skus_in(v_changes)) k (sku))));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.adjust_many is
    'Applies up to 1000 adjustments, all or none: adjustments => ''[{"sku": …, "delta": …, "location": …}]''.';

create or replace function earmark.transfer(
    key text, sku text, quantity bigint, from_location text, to_location text, reason text default null,
    shop text default 'default'
) returns earmark.item_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_changes stock_line[];
begin
    perform check_access(shop, 'stock');
    perform check_name('sku', sku), check_name('from_location', from_location), check_name('to_location', to_location),
            check_number('quantity', quantity, 1, max_quantity()), check_note('reason', reason);
    if from_location = to_location then
        perform refuse('invalid_request', 'from_location and to_location must differ');
    end if;
    v_changes := array[row(sku, from_location, -quantity)::stock_line, row(sku, to_location, quantity)::stock_line];
    if is_repeat(shop, key, jsonb_build_array('transfer', v_changes, reason)) then
        return item_result(shop, sku, 'replayed');
    end if;
    perform check_item_exists(shop, sku), check_known(shop, v_changes);
    perform lock_and_reclaim(shop, array[sku]);
    perform raise_refusal(unstockable(shop, array[sku])), check_available(shop, v_changes);
    perform change_on_hand(shop, 'transfer', v_changes, reason, key);
    return item_result(shop, sku);
exception when sqlstate 'EM000' then
    return refused(null::earmark.item_result, sqlerrm);
end
$$;
comment on function earmark.transfer is 'Moves available units from one location to another.';
