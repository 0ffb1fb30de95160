-- The fast path's counters. A newcomer's own sale needs none, but another sale, a named limit and a code each do.

-- What each cart takes in each of its scopes. Null where none has any.
create or replace function shares_of(p_shop text, p_way text, b cart_batch, p_offers offer[], p_now timestamptz)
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
                           array_agg(row(k.s, k.units, k.skus, k.quantities, k.cap)::share))::cart_shares as own
        from (select l.cart, l.s, case (l.s).kind when 'code' then 1 else sum(l.quantity) end as units,
                     array_agg((l.o).sku) as skus, array_agg(l.quantity) as quantities,
                     (select m.limit_per_buyer from limits m where m.shop = p_shop and m.id = (l.s).limit_id) as cap
              from (select l.*, s
                    from (select width_bucket(l.n::integer - 1, b.line_ends) + 1 as cart, p_offers[l.offer] as o,
                                 l.quantity
                          from unnest(b.offer_of, b.quantities) with ordinality l (offer, quantity, n)
                          where l.offer = any (v_in_sales) offset 0) l,
                    scopes_of(p_way, (l.o).terms, v_own_sales[l.cart], b.has_code[l.cart], p_now) s) l
              group by l.cart, l.s) k
        group by k.cart
    loop
        v_shares[v_cart.cart] := v_cart.own;
    end loop;
    return v_shares;
end
$$;

-- The counters that requests would open in their carts' other sales, and the requests that cannot: those that have
-- been in such a sale, or would pass its limit.
create or replace function read_sale_claims(
    p_shop text, b cart_batch, p_shares cart_shares[], p_offers offer[], p_now timestamptz,
    out requests integer[], out counters quotas[], out known integer[]
) language plpgsql as $$
begin
    select array_agg(k.n), array_agg(row(p_shop, c.scope, c.kind, c.holder, null, s.units, 1, s.skus, s.quantities,
                                         limit_of_sale(p_offers, c.scope))::quotas)
    into requests, counters
    from unnest(b.cart_of, b.buyers, b.identities) with ordinality k (cart, buyer, identities, n),
         unnest((p_shares[k.cart]).shares) s, counters_in(s.scope, k.buyer, split_identities(k.identities), null) c
    where (s.scope).kind = 'sale';
    if requests is not null then
        known := array(
            select k.n from (select unnest(requests) as n, unnest(counters) as wanted,
                                    unnest(read_quotas(p_shop, counters, p_now)) as stored) k
            where (k.stored).version is not null or (k.wanted).units > (k.wanted).cap);
    end if;
end
$$;

-- What each request would add to its counters. Its `is_known` is b.is_repeat, and true too for a request that has been
-- in one of its other sales, or for which a limit or its code may have no room.
create or replace function read_claims(
    p_shop text, b cart_batch, p_shares cart_shares[], p_offers offer[], p_now timestamptz
) returns claims language plpgsql as $$
declare
    v claims;
    v_is_known boolean[] := b.is_repeat;
    v_of_sales record;
    v_known integer[];
begin
    select array_agg(k.n), array_agg(k.scope), array_agg(k.kind), array_agg(k.holder), array_agg(k.units),
           array_agg(k.cap), array_agg(k.n) filter (where k.claimed + coalesce((
               select u.units from quotas u
               where u.shop = p_shop and u.scope = k.scope and u.kind = k.kind and u.holder = k.holder), 0) > k.cap)
    into v.requests, v.scopes, v.kinds, v.holders, v.units, v.caps, v_known
    from (select k.*, sum(k.units) over (partition by k.scope, k.kind, k.holder order by k.n rows unbounded preceding)
                          as claimed
          from (select k.n, c.scope collate "C", c.kind collate "C", c.holder collate "C", (k.s).units,
                       case c.kind when 'code' then coalesce((
                           select uses_allowed(row(a.*)::access_codes, p_now) from access_codes a
                           where a.shop = p_shop and a.sale = c.scope and a.code = c.holder), 0)
                       else (k.s).cap end as cap
                from (select k.*, unnest((p_shares[k.cart]).shares) as s
                      from (select generate_subscripts(b.ids, 1) as n, unnest(b.cart_of) as cart,
                                   unnest(b.buyers) as buyer, unnest(b.identities) as identities,
                                   unnest(b.codes) as code) k) k,
                     counters_in((k.s).scope, k.buyer, split_identities(k.identities), k.code) c
                where ((k.s).scope).kind <> 'sale') k) k;
    if b.is_mixed then
        v_of_sales := read_sale_claims(p_shop, b, p_shares, p_offers, p_now);
        v.sale_requests := v_of_sales.requests;
        v.sale_counters := v_of_sales.counters;
        v_known := v_known || v_of_sales.known;
    end if;

    if cardinality(v_known) > 0 then
        v_is_known := coalesce(v_is_known, array_fill(false, array[cardinality(b.ids)]));
        for k in 1 .. cardinality(v_known) loop
            v_is_known[v_known[k]] := true;
        end loop;
    end if;
    v.is_known := v_is_known;
    return v;
end
$$;

-- Counts the claims of the requests that are granted. It loses the race where others have left one of them no room.
create or replace function count_claims(p_shop text, p_ids text[], c claims, p_is_granted boolean[])
returns void language plpgsql as $$
declare
    v_ids text[];
    v_of_sales quotas[];
    v_scopes text[] collate "C";
    v_kinds text[] collate "C";
    v_holders text[] collate "C";
    v_units bigint[];
    v_caps bigint[];
    v_count bigint;
begin
    if c.sale_requests is not null then
        select array_agg(p_ids[k.n]), array_agg(k.counter) into v_ids, v_of_sales
        from (select unnest(c.sale_requests) as n, unnest(c.sale_counters) as counter) k where p_is_granted[k.n];
    end if;
    if v_ids is not null then
        perform add_pointers(p_shop, v_ids, v_of_sales);
        insert into quotas
        select p_shop, u.scope, u.kind, u.holder, 1, u.units, u.holds, u.skus, u.quantities, u.cap
        from unnest(v_of_sales) u order by u.scope, u.kind, u.holder;
    end if;

    select array_agg(k.scope), array_agg(k.kind), array_agg(k.holder), array_agg(k.units), array_agg(k.cap)
    into v_scopes, v_kinds, v_holders, v_units, v_caps
    from (select k.scope, k.kind, k.holder, sum(k.units) as units, min(k.cap) as cap
          from (select unnest(c.requests) as n, unnest(c.scopes) as scope, unnest(c.kinds) as kind,
                       unnest(c.holders) as holder, unnest(c.units) as units, unnest(c.caps) as cap) k
          where p_is_granted[k.n] group by k.scope, k.kind, k.holder order by k.scope, k.kind, k.holder) k;
    if v_scopes is not null then
        with counted as (
            insert into quotas as k
            select p_shop, unnest(v_scopes), unnest(v_kinds), unnest(v_holders), 1, unnest(v_units), 0, '{}', '{}',
                   unnest(v_caps)
            on conflict (shop, scope, kind, holder) do update
            set version = k.version + 1, units = k.units + excluded.units, cap = excluded.cap
            where (k.units + excluded.units > excluded.cap) is not true returning 1)
        select count(*) into v_count from counted;
        if v_count < cardinality(v_scopes) then
            perform lose_race('another reservation has been counted against the same limit');
        end if;
    end if;
end
$$;
