create or replace function check_delta(p_field text, p_delta bigint) returns bigint language plpgsql as $$
begin
    if check_number(p_field, p_delta, -max_quantity(), max_quantity()) = 0 then
        perform refuse('invalid_request', p_field || ' must not be 0');
    end if;
    return p_delta;
end
$$;

create or replace function apply_adjustments(
    p_shop text, p_key text, p_changes cart_line[], p_reason text, p_force boolean
) returns void language plpgsql as $$
declare
    v_changes cart_line[];
begin
    perform check_known(p_shop, p_changes);
    perform lock_and_reclaim(p_shop, skus_in(p_changes));
    if p_force then
        -- As with a count, the most that can go missing is what is on hand.
        select array(
            select row(l.sku, l.location, greatest(l.quantity, -coalesce(
                (select s.on_hand from stock s where s.shop = p_shop and s.sku = l.sku and s.location = l.location),
                0)))::cart_line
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
    perform change_on_hand(p_shop, 'adjust', p_changes, p_reason, p_key);
end
$$;

create or replace function earmark.adjust(
    key text, sku text, delta bigint, reason text default null, location text default 'main',
    force boolean default false, shop text default 'default'
) returns earmark.item_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_change cart_line;
begin
    perform check_access(shop, 'stock');
    perform check_note('reason', reason);
    v_change := row(check_name('sku', sku), check_name('location', coalesce(location, 'main')),
                    check_delta('delta', delta));
    if is_repeat(shop, key, jsonb_build_array('adjust', v_change, reason, force is true)) then
        return item_result(shop, sku, 'replayed');
    end if;
    perform check_item_exists(shop, sku);
    perform apply_adjustments(shop, key, array[v_change], reason, force is true);
    return item_result(shop, sku);
exception when sqlstate 'EM000' then
    return refused(null::earmark.item_result, sqlerrm);
end
$$;
comment on function earmark.adjust is
    'Adds units, or with a negative delta takes available ones away. '
    'With force it also takes promised units, as a count does. The key makes it safe to repeat.';

create or replace function earmark.adjust_many(
    key text, adjustments jsonb, reason text default null, force boolean default false, shop text default 'default'
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_changes cart_line[];
    v_outcome text := 'replayed';
begin
    perform check_access(shop, 'stock');
    perform check_note('reason', reason), check_list('adjustments', adjustments, '{sku,location,delta}');
    v_changes := summed(array(
        select row(name_field('adjustments', a, 'sku'),
                   coalesce(name_field('adjustments', a, 'location', false), 'main'),
                   check_delta('adjustments: delta',
                               number_field('adjustments', a, 'delta', -max_quantity(), max_quantity())))::cart_line
        from jsonb_array_elements(adjustments) a));
    if not is_repeat(shop, key, jsonb_build_array('adjust_many', v_changes, reason, force is true)) then
        perform apply_adjustments(shop, key, v_changes, reason, force is true);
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
    v_changes cart_line[];
begin
    perform check_access(shop, 'stock');
    perform check_name('sku', sku), check_name('from_location', from_location), check_name('to_location', to_location),
            check_number('quantity', quantity, 1, max_quantity()), check_note('reason', reason);
    if from_location = to_location then
        perform refuse('invalid_request', 'from_location and to_location must differ');
    end if;
    v_changes := array[row(sku, from_location, -quantity)::cart_line, row(sku, to_location, quantity)::cart_line];
    if is_repeat(shop, key, jsonb_build_array('transfer', v_changes, reason)) then
        return item_result(shop, sku, 'replayed');
    end if;
    perform check_item_exists(shop, sku), check_known(shop, v_changes);
    perform lock_and_reclaim(shop, array[sku]);
    perform check_available(shop, v_changes);
    perform change_on_hand(shop, 'transfer', v_changes, reason, key);
    return item_result(shop, sku);
exception when sqlstate 'EM000' then
    return refused(null::earmark.item_result, sqlerrm);
end
$$;
comment on function earmark.transfer is 'Moves available units from one location to another.';
