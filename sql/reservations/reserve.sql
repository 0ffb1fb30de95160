-- Packs requests for reserve_batch and runs it until none is blocked. Ids are distinct.
create or replace function reserve_requests(p_shop text, p_sale text, p_requests reservations[], p_waitlist boolean)
returns setof earmark.reservation_result language plpgsql as $$
declare
    v_skus text[] := array(select distinct l.sku from unnest(p_requests) r, unnest(r.asked_lines) l);
    v_buyers text[] := array(select distinct r.buyer from unnest(p_requests) r);
    v_each record;
    v_lines record;
    v_batch record;
    v_result earmark.reservation_result;
    v_try integer := 0;
    v_next_ok integer := 0;
    v_next_queued integer;
    v_next_replay integer;
begin
    select array_agg(r.id) as ids, array_agg(array_position(v_buyers, r.buyer)) as buyer_of, array_agg(r.asked_seconds) as seconds,
           array_agg(r.metadata) as metadata, array_agg(r.line_end::integer) as line_ends,
           case when p_waitlist then array_agg(true) end as waitlist,
           case when count(r.identities) > 0 then array_agg(array_to_string(r.identities, chr(1))) end as identities
    into v_each from (select r.*, sum(cardinality(r.asked_lines)) over (rows unbounded preceding) as line_end from unnest(p_requests) r) r;
    select array_agg(array_position(v_skus, l.sku)) as items, array_agg(l.location) as locations,
           array_agg(least(l.quantity, max_quantity() + 1)::integer) as quantities
    into v_lines from unnest(p_requests) r, unnest(r.asked_lines) l;

    -- A try that is undone would undo its serving of waiters too.
    if not exists (select from sales s where s.shop = p_shop and s.sale = p_sale and queues_everyone(s.mode)) then
        loop
            exit when not serve_awaited(p_shop, v_skus);
        end loop;
    end if;
    loop
        v_try := v_try + 1;
        begin
            v_batch := reserve_batch(p_shop, actor(), p_sale, v_skus, v_buyers, v_each.ids, v_each.buyer_of, v_each.seconds,
                                     v_each.metadata, v_each.waitlist, v_each.identities, v_each.line_ends,
                                     v_lines.items, v_lines.locations, v_lines.quantities, null, null, '{}');
            exit when 'blocked' <> all (v_batch.outcomes) or v_try >= 30;
            -- Undoes the try, so that its locks are free during the pause.
            raise sqlstate 'EM001';
        exception when unique_violation or check_violation or internal_error or sqlstate 'EM001' then
            if sqlstate <> 'EM001' and not met_twin(sqlstate, sqlerrm) then
                raise;
            elsif sqlstate <> 'EM001' and current_setting('transaction_isolation') <> 'read committed' then
                -- Only READ COMMITTED can look again and see the twin.
                raise serialization_failure using message = 'could not serialize access: a concurrent reservation has the same id or buyer';
            elsif not pause_before_retry(v_try) then
                raise;
            end if;
        end;
    end loop;

    v_next_queued := cardinality(array_positions(v_batch.outcomes, 'ok'));
    v_next_replay := v_next_queued + cardinality(array_positions(v_batch.outcomes, 'queued'));
    for i in 1 .. cardinality(p_requests) loop
        if v_batch.outcomes[i] = 'ok' then
            v_next_ok := v_next_ok + 1;
            v_result := reservation_result(v_batch.answers[v_next_ok]);
        elsif v_batch.outcomes[i] = 'queued' then
            v_next_queued := v_next_queued + 1;
            v_result := reservation_result(v_batch.answers[v_next_queued]);
        elsif v_batch.outcomes[i] = 'replayed' then
            v_next_replay := v_next_replay + 1;
            v_result := reservation_result(v_batch.answers[v_next_replay], 'replayed');
        else
            v_result := refused(null::earmark.reservation_result, coalesce(nullif(v_batch.outcomes[i], 'blocked'), busy()));
            v_result.id := v_each.ids[i];
        end if;
        return next v_result;
    end loop;
end
$$;

create or replace function request(p_id text, p_buyer text, p_lines cart_line[], p_hold_seconds bigint, p_metadata jsonb, p_identities text[])
returns reservations language plpgsql as $$
declare
    r reservations;
begin
    r.id := check_name('id', p_id);
    r.buyer := check_name('buyer', p_buyer);
    r.asked_lines := p_lines;
    r.asked_seconds := check_number('hold_seconds', p_hold_seconds, 1, max_hold_seconds(), false);
    r.metadata := check_metadata(p_metadata);
    r.identities := check_identities(p_identities);
    return r;
end
$$;

create or replace function earmark.reserve(
    id text, buyer text, sku text default null, quantity bigint default 1, sale text default null, location text default null,
    lines jsonb default null, hold_seconds bigint default null, metadata jsonb default null, waitlist boolean default false,
    identities text[] default null, shop text default 'default'
) returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_cart cart_line[];
begin
    perform admit(shop, 'checkout');
    if lines is null then
        v_cart := array[row(check_name('sku', sku), check_name('location', location, false), check_number('quantity', quantity, 1, max_quantity()))::cart_line];
    elsif sku is null and location is null and quantity = 1 then
        v_cart := read_lines(lines);
    else
        perform refuse('invalid_request', 'give either lines, or sku with its quantity and location');
    end if;
    return (select r from reserve_requests(shop, check_name('sale', sale, false),
                                           array[request(id, buyer, v_cart, hold_seconds, metadata, identities)], waitlist) r);
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.reserve is
    'Holds one item, or a whole cart (lines => ''[{"sku": …, "quantity": …}]''), in a sale or from ordinary stock. The id makes it safe to repeat. In a queue or a draw, or with waitlist => true, its state may be queued.';

create or replace function earmark.reserve_many(
    requests jsonb, sale text default null, hold_seconds bigint default null, waitlist boolean default false, shop text default 'default'
) returns setof earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_requests reservations[];
begin
    perform admit(shop, 'checkout');
    perform check_list('requests', requests, '{id,buyer,lines,metadata,identities}');
    v_requests := array(select request(name_field('requests', r, 'id'), name_field('requests', r, 'buyer'), read_lines(r -> 'lines'),
                                       hold_seconds, r -> 'metadata', names_field('requests', r, 'identities'))
                        from jsonb_array_elements(requests) r);
    perform refuse('invalid_request', format('requests has the id %s twice', quoted(r.id))) from unnest(v_requests) r group by r.id having count(*) > 1;
    return query select * from reserve_requests(shop, check_name('sale', sale, false), v_requests, waitlist);
exception when sqlstate 'EM000' then
    return next refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.reserve_many is
    'Decides up to 1000 reservations in order, each with its own outcome: requests => ''[{"id": …, "buyer": …, "lines": […]}]''.';
