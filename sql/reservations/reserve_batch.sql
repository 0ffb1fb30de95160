-- The API's way in. Its arguments are flat arrays, which Postgres reads fastest: see the type cart_batch.

-- Each cart as a request without id or buyer.
create or replace function unpack_carts(b cart_batch) returns request[] language plpgsql immutable as $$
declare
    v_sales text[] := b.sales;
    v_own_sales text[] := b.own_sales;
    v_skus text[] := b.skus;
    v_locations text[] := b.locations;
    v_carts request[];
    v_cart cart_line[];
    v_offer_of integer[];
    v_quantity bigint := 0;
begin
    for c in 1 .. cardinality(b.line_ends) loop
        v_cart := null;
        v_offer_of := null;
        for l in coalesce(b.line_ends[c - 1], 0) + 1 .. b.line_ends[c] loop
            v_quantity := v_quantity + b.quantities[l];
            continue when l < b.line_ends[c] and b.offer_of[l + 1] = b.offer_of[l]
                          and v_locations[l + 1] is not distinct from v_locations[l];
            v_cart := array_append(v_cart, row(v_skus[b.offer_of[l]], v_locations[l], v_quantity,
                                               line_sale(v_sales[b.offer_of[l]], v_own_sales[c]))::cart_line);
            v_offer_of := array_append(v_offer_of, b.offer_of[l]);
            v_quantity := 0;
        end loop;
        v_carts[c] := row(null, null, v_own_sales[c], v_cart, b.hold_seconds[c], null, b.waitlist[c], null, null, null,
                          false, v_offer_of, null, null)::request;
    end loop;
    return v_carts;
end
$$;

create or replace function split_identities(p_joined text) returns text[] language sql immutable
return string_to_array(p_joined, chr(1));

-- The requests that the fast path has left, in order.
create or replace function unpack_rest(b cart_batch, p_decided integer[]) returns request[]
language plpgsql immutable as $$
declare
    v_carts request[] := unpack_carts(b);
begin
    return array(
        select row(k.id, k.buyer, (k.c).sale, (k.c).cart, (k.c).hold_seconds, k.metadata, (k.c).waitlist,
                   split_identities(k.identities), k.code, null, null, null, null, null)::request
        from (select unnest(b.ids) as id, unnest(b.buyers) as buyer, v_carts[unnest(b.cart_of)] as c,
                     unnest(b.metadata) as metadata, unnest(b.identities) as identities,
                     unnest(b.codes) as code, unnest(p_decided) as decided) k
        where k.decided is null);
end
$$;

-- Decides many requests to reserve in one transaction. No id comes twice. Request n gets outcomes[n] where there is
-- one. Otherwise it gets holds[cart_of[n]], with its own id and buyer and with metadata[n], or else shared[cart_of[n]].
-- See begin_batch() for p_wait_ms and p_traces, lock_items() for `stuck`, and next_receipt() for the last two.
create or replace function reserve_batch(
    p_shop text, p_actor text,
    p_sales text[], p_skus text[], p_demand bigint[],
    p_line_ends integer[], p_own_sales text[], p_hold_seconds integer[], p_waitlist boolean[], p_has_code boolean[],
    p_offer_of integer[], p_locations text[], p_quantities integer[],
    p_ids text[], p_buyers text[], p_cart_of integer[], p_metadata jsonb[], p_identities text[], p_codes text[],
    p_is_repeat boolean[], p_is_mixed boolean, p_lock_first boolean, p_wait_ms integer, p_traces jsonb,
    inout stuck text[], out outcomes outcome[],
    out cart_of integer[], out holds reservation_snapshot[], out shared outcome[], out metadata jsonb[],
    p_connection bigint default null, inout receipt bigint default null
) language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    b cart_batch := row(p_sales, p_skus, p_demand, p_line_ends, p_own_sales, p_hold_seconds, p_waitlist, p_has_code,
                        p_offer_of, p_locations, p_quantities, p_ids, p_buyers, p_cart_of, p_metadata, p_identities,
                        case when p_codes is not null then code_keys(p_codes) end, p_is_repeat,
                        p_is_mixed)::cart_batch;
    v_done record;
    v_stuck text[];
    v_rest outcome[];
    v_numbers integer[];
begin
    perform begin_batch(p_wait_ms, p_traces);
    v_done := reserve_for_newcomers(p_shop, p_actor, b, p_lock_first or stuck is distinct from '{}', stuck);
    cart_of := v_done.cart_of;
    holds := v_done.holds;
    shared := v_done.shared;
    outcomes := v_done.entries;
    metadata := p_metadata;
    if array_position(cart_of, null) is not null then
        -- A batch that is to wait for no lock waits for none here either. Nor does one that has its items: another
        -- that has come to have units since would be out of order.
        v_stuck := case when v_done.has_locked_first then v_done.stuck end;
        v_done := reserve_requests(p_shop, p_actor, unpack_rest(b, cart_of),
                                   case when stuck is not null and v_stuck is null then v_done.stuck end);
        v_done.stuck := case when v_stuck <> '{}' then array(select unnest(v_stuck) union select unnest(v_done.stuck))
                             else v_done.stuck end;
        v_rest := v_done.outcomes;
        v_numbers := array_positions(cart_of, null);
        outcomes := coalesce(outcomes, array_fill(null::outcome, array[cardinality(p_ids)]));
        for k in 1 .. cardinality(v_numbers) loop
            outcomes[v_numbers[k]] := v_rest[k];
        end loop;
    end if;
    stuck := case when v_done.stuck = '{}' then '{}' else still_stuck(p_shop, v_done.stuck) end;
    receipt := next_receipt(p_shop, p_connection, receipt);
end
$$;
