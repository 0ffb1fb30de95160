-- Stores new reservations that have been admitted, whose items are locked: holds with their units, and waiters.
create or replace function store_new(p_shop text, p_actor text, p_rows reservations[]) returns void
language plpgsql as $$
declare
    v_all reservation_set := set_of(p_rows);
    v_waiters reservations[] := in_state(p_rows, 'queued');
    v_holds reservation_set;
begin
    if cardinality(p_rows) = 0 then
        return;
    end if;
    insert into reservations select * from unnest(p_rows) r order by r.id;
    perform record_uses(p_shop, p_rows) where exists (select from unnest(p_rows) r where r.identities is not null);
    perform add_arrivals(p_shop, v_all, exists (select from unnest(p_rows) r where r.scopes is not null));
    if cardinality(v_waiters) < cardinality(p_rows) then
        v_holds := case cardinality(v_waiters) when 0 then v_all else set_of(in_state(p_rows, 'held')) end;
        perform add_deadlines(p_shop, v_holds), emit_reservations(p_shop, 'reservation.held', v_holds),
                move(p_shop, 'hold', p_actor, movements_of(v_holds, null, 'held'));
    end if;
    if cardinality(v_waiters) > 0 then
        perform store_waiters(p_shop, v_waiters), emit_reservations(
            p_shop, 'reservation.queued', case when v_holds.ids is null then v_all else set_of(v_waiters) end);
    end if;
end
$$;

-- New reservations, by the rules in full. Ids are distinct.
create or replace function reserve_requests(
    p_shop text, p_actor text, p_requests request[], inout stuck text[], out outcomes outcome[]
) language plpgsql as $$
declare
    v_admitted record := admit(p_shop, 'reserve', p_requests, stuck);
begin
    stuck := v_admitted.stuck;
    outcomes := v_admitted.outcomes;
    perform store_new(p_shop, p_actor, reservations_in(outcomes));
end
$$;

-- Serves all who are due at the items, ahead of a newcomer to the sale. Answers how many steps that took.
create or replace function serve_ahead_of(p_shop text, p_sale text, p_skus text[]) returns integer
language plpgsql as $$
declare
    -- By itself, since Citus would send it to a node with the query of sales.
    v_awaited text[] := awaited_skus(p_shop, null, p_skus);
    v_steps integer := 0;
begin
    if cardinality(v_awaited) > 0 and not exists (
        select from sales s where s.shop = p_shop and s.sale = p_sale and queues_everyone(s.mode)
    ) then
        -- Their item stays locked, so those that come before it in the order must be had first.
        perform lock_items(p_shop, p_skus);
        while serve_awaited(p_shop, p_skus) loop
            v_steps := v_steps + 1;
        end loop;
    end if;
    return v_steps;
end
$$;

-- reserve_requests for callers in SQL: tried until nobody's lock is in the way.
create or replace function reserve_with_retries(p_shop text, p_requests request[])
returns setof earmark.reservation_result language plpgsql as $$
declare
    v_sale text := (p_requests[1]).sale;
    v_skus text[] := skus_for(p_shop, v_sale, array(select unnest(q.cart) from unnest(p_requests) q), null);
    v_had_backlog boolean;
    v_outcomes outcome[];
    v_constraint text;
    v_result earmark.reservation_result;
begin
    for try in 1 .. max_tries() loop
        begin
            -- Waiters are served within the try, so that no item stays locked during a pause.
            v_had_backlog := serve_ahead_of(p_shop, v_sale, v_skus) > 1;
            v_outcomes := (reserve_requests(p_shop, actor(), p_requests, '{}')).outcomes;
            -- A backlog is not served anew for each try: it stays served, and the answer is busy.
            exit when v_had_backlog;
            perform undo_if_contended(try, v_outcomes);
            exit;
        exception when unique_violation or internal_error or sqlstate 'EM001' or sqlstate 'EM002' then
            get stacked diagnostics v_constraint = constraint_name;
            if not may_retry(try, sqlstate, v_constraint, sqlerrm) then
                raise;
            end if;
        end;
    end loop;

    for i in 1 .. cardinality(p_requests) loop
        v_result := reservation_result(v_outcomes[i]);
        v_result.id := (p_requests[i]).id;
        return next v_result;
    end loop;
end
$$;

create or replace function read_request(
    p_id text, p_buyer text, p_sale text, p_cart cart_line[], p_hold_seconds bigint, p_metadata jsonb,
    p_waitlist boolean, p_identities text[], p_code text
) returns request language plpgsql as $$
declare
    q request;
begin
    q.id := check_name('id', p_id);
    q.buyer := check_name('buyer', p_buyer);
    q.sale := check_name('sale', p_sale, false);
    q.cart := cart_in(q.sale, p_cart);
    q.hold_seconds := check_number('hold_seconds', p_hold_seconds, 1, max_hold_seconds(), false);
    q.metadata := check_metadata(p_metadata);
    q.waitlist := p_waitlist is true;
    q.identities := check_identities(p_identities);
    q.code := read_code(p_code);
    return q;
end
$$;

drop function if exists
    earmark.reserve(text, text, text, bigint, text, text, jsonb, bigint, jsonb, boolean, text[], text);
create or replace function earmark.reserve(
    id text, buyer text, sku text default null, quantity bigint default 1, sale text default null,
    location text default null, lines jsonb default null, hold_seconds bigint default null, metadata jsonb default null,
    waitlist boolean default false, identities text[] default null, shop text default 'default', code text default null,
    confirm boolean default false, payment text default null
) returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_cart cart_line[];
    q request;
begin
    perform check_access(shop, 'checkout');
    if lines is null then
        v_cart := array[row(check_name('sku', sku), check_name('location', location, false),
                            check_number('quantity', quantity, 1, max_quantity()), null)::cart_line];
    elsif sku is null and location is null and quantity = 1 then
        v_cart := read_lines(lines);
    else
        perform refuse('invalid_request', 'give either lines, or sku with its quantity and location');
    end if;
    q := read_request(id, buyer, sale, v_cart, hold_seconds, metadata, waitlist, identities, code);
    if confirm then
        return sell_at_once(shop, q, check_name('payment', payment, false));
    elsif payment is not null then
        perform refuse('invalid_request', 'payment needs confirm');
    end if;
    return (select r from reserve_with_retries(shop, array[q]) r);
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.reserve is
    'Holds one item, or a whole cart (lines => ''[{"sku": …, "quantity": …}]''), in a sale or from ordinary stock. '
    'A line may name a sale of its own, or null. With confirm => true it is paid at once, as at a till. '
    'The id makes it safe to repeat. In a queue or a draw, or with waitlist => true, its state may be queued.';

create or replace function earmark.reserve_many(
    requests jsonb, sale text default null, hold_seconds bigint default null, waitlist boolean default false,
    shop text default 'default'
) returns setof earmark.reservation_result language plpgsql security definer
set search_path = earmark_core, pg_temp as $$
declare
    v_requests request[];
begin
    perform check_access(shop, 'checkout');
    perform check_list('requests', requests, '{id,buyer,lines,metadata,identities,code}');
    perform check_number('the number of lines in all requests',
                         jsonb_array_length(jsonb_path_query_array(requests, '$[*].lines[*]')), 0, 10000);
    v_requests := array(
        select read_request(name_field('requests', r, 'id'), name_field('requests', r, 'buyer'), sale,
                            read_lines(r -> 'lines'), hold_seconds, r -> 'metadata', waitlist,
                            names_field('requests', r, 'identities'), r ->> 'code')
        from jsonb_array_elements(requests) r);
    perform refuse('invalid_request', format('requests has the id %s twice', quoted(r.id)))
    from unnest(v_requests) r group by r.id having count(*) > 1;
    return query select * from reserve_with_retries(shop, v_requests);
exception when sqlstate 'EM000' then
    return next refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.reserve_many is
    'Decides up to 1000 reservations in order, each with its own outcome: '
    'requests => ''[{"id": …, "buyer": …, "lines": […]}]''.';
