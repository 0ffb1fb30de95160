-- The fast path's counters. A newcomer's own sale needs none, but another sale, a named limit and a code each do.

-- What each cart takes in each of its scopes. Null where none has any.
create or replace function shares_of(p_way text, b cart_batch, p_offers offer[], p_now timestamptz)
returns cart_shares[] language plpgsql stable as $$
declare
    v_own_sales text[] := b.own_sales;
    v_in_sales integer[] := array(select o.ordinality::integer from unnest(p_offers) with ordinality o
                                  where o.sale is not null);
    v_shares cart_shares[];
    v_cart record;
begin
    for v_cart in
        select k.cart, row(array_agg(k.s),
                           array_agg(row(k.s, k.units, k.skus, k.quantities)::share))::cart_shares as own
        from (select l.cart, s, sum(l.quantity) as units, array_agg((l.o).sku) as skus,
                     array_agg(l.quantity) as quantities
              from (select width_bucket(l.n::integer - 1, b.line_ends) + 1 as cart, p_offers[l.offer] as o, l.quantity
                    from unnest(b.offer_of, b.quantities) with ordinality l (offer, quantity, n)
                    where l.offer = any (v_in_sales) offset 0) l,
              scopes_of(p_way, (l.o).terms, v_own_sales[l.cart], b.has_code[l.cart], p_now) s
              group by l.cart, s) k
        group by k.cart
    loop
        v_shares[v_cart.cart] := v_cart.own;
    end loop;
    return v_shares;
end
$$;

-- What each request would add to its counters. `is_known` is b.is_repeat, and true too for a request that has been in
-- one of its other sales, or for which a limit or its code may have no room.
create or replace function read_claims(
    p_shop text, b cart_batch, p_shares cart_shares[], p_offers offer[], p_now timestamptz,
    out claims claim[], out is_known boolean[]
) language plpgsql as $$
declare
    v_numbers integer[];
    v_wanted quotas[];
    v_stored quotas[];
    v_sales text[];
    v_caps bigint[];
    v_known integer[];
begin
    select array_agg(k.n), array_agg(row(
        p_shop, c.scope, c.kind, c.holder, 1, case c.kind when 'code' then 1 else s.units end,
        is_of_sale(c.kind)::integer, case when is_of_sale(c.kind) then s.skus else '{}' end,
        case when is_of_sale(c.kind) then s.quantities else '{}' end, null)::quotas)
    into v_numbers, v_wanted
    from unnest(b.cart_of, b.buyers, b.identities, b.codes) with ordinality k (cart, buyer, identities, code, n),
         unnest((p_shares[k.cart]).shares) s,
         counters_in(s.scope, k.buyer, split_identities(k.identities), code_key(k.code)) c;
    v_stored := read_quotas(p_shop, v_wanted, p_now);
    select array_agg(o.sale), array_agg(o.cap) into v_sales, v_caps
    from (select distinct o.sale, (o.terms).limit_per_buyer as cap from unnest(p_offers) o) o;

    select array_agg(row(k.n, row(p_shop, k.scope, k.kind, k.holder, k.version, k.units, k.holds, k.skus, k.quantities,
                                  k.cap)::quotas)::claim),
           array_agg(k.n) filter (where case when is_of_sale(k.kind) then k.version is not null or k.units > k.cap
                                             else k.total > k.cap end)
    into claims, v_known
    from (select k.n, (k.w).scope, (k.w).kind, (k.w).holder, (k.s).version, (k.w).units, (k.w).holds, (k.w).skus,
                 (k.w).quantities,
                 case when is_of_sale((k.w).kind) then v_caps[array_position(v_sales, (k.w).scope)]
                      else (k.s).cap end as cap,
                 (k.s).units + sum((k.w).units) over (partition by (k.w).holder, (k.w).scope, (k.w).kind order by k.n)
                     as total
          from (select unnest(v_numbers) as n, unnest(v_wanted) as w, unnest(v_stored) as s) k) k;
    is_known := b.is_repeat;
    if v_known is not null then
        is_known := coalesce(is_known, array_fill(false, array[cardinality(b.ids)]));
        for k in 1 .. cardinality(v_known) loop
            is_known[v_known[k]] := true;
        end loop;
    end if;
end
$$;

-- Counts the claims of the requests that are granted. It loses the race where others have left one of them no room.
create or replace function count_claims(p_shop text, p_ids text[], p_claims claim[], p_is_granted boolean[])
returns void language plpgsql as $$
declare
    v_ids text[];
    v_of_sales quotas[];
    v_others quotas[];
    v_count bigint;
begin
    select array_agg(p_ids[c.request]), array_agg(c.counter) into v_ids, v_of_sales
    from unnest(p_claims) c where p_is_granted[c.request] and is_of_sale((c.counter).kind);
    if v_ids is not null then
        perform add_pointers(p_shop, v_ids, v_of_sales);
        insert into quotas
        select p_shop, u.scope, u.kind, u.holder, 1, u.units, u.holds, u.skus, u.quantities, u.cap
        from unnest(v_of_sales) u order by u.scope, u.kind, u.holder;
    end if;

    v_others := array(
        select row(p_shop, u.scope, u.kind, u.holder, 1, sum(u.units), 0, '{}', '{}', min(u.cap))::quotas
        from (select (c.counter).* from unnest(p_claims) c where p_is_granted[c.request]) u
        where not is_of_sale(u.kind) group by u.scope, u.kind, u.holder order by u.scope, u.kind, u.holder);
    if cardinality(v_others) > 0 then
        insert into quotas as k select * from unnest(v_others)
        on conflict (shop, scope, kind, holder) do update
        set version = k.version + 1, units = k.units + excluded.units, cap = excluded.cap
        where (k.units + excluded.units > excluded.cap) is not true;
        get diagnostics v_count = row_count;
        if v_count < cardinality(v_others) then
            perform lose_race('another reservation has been counted against the same limit');
        end if;
    end if;
end
$$;
