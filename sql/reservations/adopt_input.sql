-- Reads the orders of an adoption.

create or replace function max_adoptions() returns integer language sql immutable return 10000;

create or replace function read_adoption(p_order jsonb, p_now timestamptz) returns adoption language plpgsql as $$
declare
    v adoption;
begin
    if (p_order ->> 'state' in ('held', 'confirmed')) is not true then
        perform refuse('invalid_request', 'reservations: state must be held or confirmed');
    end if;
    v.state := (p_order ->> 'state')::state;
    v.created_at := coalesce(time_field('reservations', p_order, 'created_at'), p_now);
    v.expires_at := case when p_order ? 'expires_at' then time_field('reservations', p_order, 'expires_at') end;
    v.payment := case when p_order ? 'payment' then name_field('reservations', p_order, 'payment', false) end;
    if v.created_at > p_now + interval '5 minutes' then
        perform refuse('invalid_request', 'reservations: created_at lies more than 300 seconds in the future');
    elsif v.state = 'held' and (v.expires_at is null or v.payment is not null) then
        perform refuse('invalid_request', 'reservations: one that is held needs expires_at, and has no payment');
    elsif v.expires_at <= v.created_at or v.expires_at > seconds_after(v.created_at, max_hold_seconds()) then
        perform refuse('invalid_request', 'reservations: expires_at must be after created_at, by 30 days at most');
    end if;
    return v;
end
$$;

create or replace function of_order(p_number integer, p_id text, p_refusal outcome) returns outcome language sql stable
return refusal(p_refusal.code, format('reservations[%s]%s: %s', p_number - 1, ', ' || quoted(p_id),
                                      regexp_replace(p_refusal.detail, '^reservations: ', '')),
               coalesce(p_refusal.fields, '{}') || jsonb_strip_nulls(jsonb_build_object('id', p_id)));

-- Orders share few carts, so each is read once. `cart_of` has the number of each order's.
create or replace function read_adoptions(
    p_orders jsonb, out requests request[], out orders adoption[], out carts request[], out cart_of integer[]
) language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_found record;
    n integer;
    q request;
begin
    for v_found in
        select k.own, k.n, dense_rank() over (order by (k.own -> 'lines')::text collate "C",
                                              k.own ->> 'sale' collate "C",
                                              (k.own -> 'hold_seconds')::text collate "C",
                                              btrim(k.own ->> 'code') <> '' is true) as cart
        from jsonb_array_elements(p_orders) with ordinality k (own, n) order by k.n
    loop
        n := v_found.n;
        q := carts[v_found.cart];
        if q.cart is null then
            q.sale := name_field('reservations', v_found.own, 'sale', false);
            q.cart := cart_in(q.sale, read_lines(v_found.own -> 'lines'));
            q.hold_seconds := number_field('reservations', v_found.own, 'hold_seconds', 1, max_hold_seconds(), false);
            q.waitlist := false;
            q.code := read_code(v_found.own ->> 'code');
            carts[v_found.cart] := q;
        end if;
        q.id := name_field('reservations', v_found.own, 'id');
        q.buyer := name_field('reservations', v_found.own, 'buyer');
        if v_found.own ?| '{metadata,identities,code}' then
            q.metadata := check_metadata(v_found.own -> 'metadata');
            q.identities := check_identities(names_field('reservations', v_found.own, 'identities'));
            q.code := read_code(v_found.own ->> 'code');
        end if;
        requests[n] := q;
        orders[n] := read_adoption(v_found.own, v_now);
        cart_of[n] := v_found.cart;
    end loop;
    carts := carts[:];
exception when sqlstate 'EM000' then
    perform raise_refusal(of_order(n, left(p_orders -> n - 1 ->> 'id', 255), caught(sqlerrm)));
end
$$;

-- The orders as the API would have packed them.
create or replace function packed(p_shop text, p_requests request[], p_carts request[], p_cart_of integer[])
returns cart_batch language plpgsql as $$
declare
    v_prepared record := prepare_requests(p_shop, p_carts);
    v_carts request[] := v_prepared.requests;
    v_orders bigint[] := array(select count(*) from unnest(p_cart_of) c group by c order by c);
    b cart_batch;
begin
    b.sales := v_prepared.sales;
    b.skus := v_prepared.skus;
    select array_agg(c.line_end), array_agg(c.sale), array_agg(c.hold_seconds), array_agg(false),
           array_agg(c.code is not null), bool_or(is_mixed(c.cart))
    into b.line_ends, b.own_sales, b.hold_seconds, b.waitlist, b.has_code, b.is_mixed
    from (select c.*, sum(cardinality(c.cart)) over (order by c.ordinality) as line_end
          from unnest(v_carts) with ordinality c) c;
    select array_agg(l.offer), array_agg(l.location), array_agg(least(l.quantity, max_quantity() + 1))
    into b.offer_of, b.locations, b.quantities
    from unnest(v_carts) c, unnest(c.cart, c.offer_of) l (sku, location, quantity, sale, offer);
    b.demand := array(
        select sum(l.quantity * v_orders[c.ordinality])
        from unnest(v_carts) with ordinality c, unnest(c.cart, c.offer_of) l (sku, location, quantity, sale, offer)
        group by l.offer order by l.offer);

    select array_agg(q.id), array_agg(q.buyer), array_agg(array_to_string(q.identities, chr(1))), array_agg(q.code)
    into b.ids, b.buyers, b.identities, b.codes from unnest(p_requests) q;
    b.identities := case when cardinality(array_remove(b.identities, null)) > 0 then b.identities end;
    b.cart_of := p_cart_of;
    -- Whoever comes twice is left to admit(), whatever the sale.
    b.is_repeat := array(
        select bool_or(h.is_repeat)
        from (select q.ordinality as n, count(*) over (partition by h.holder) > 1 as is_repeat
              from unnest(p_requests) with ordinality q,
              lateral (select q.buyer union all select unnest(q.identities)) h (holder)) h
        group by h.n order by h.n);
    return b;
end
$$;
