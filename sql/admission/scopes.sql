-- What a request counts in, besides its own sale: other sales, named limits and its code.

create or replace function needs_code(p_way text, p_sale sales, p_now timestamptz) returns boolean
language sql immutable
return case when applies('code', p_way)
            then p_sale.code_required or (p_sale.presale_at is not null and p_sale.starts_at > p_now)
            else p_sale.codes > 0 end;

-- The scopes that a line brings, in a cart whose own sale is p_own_sale. Selected field by field, or Postgres would
-- not inline it.
create or replace function scopes_of(p_way text, p_sale sales, p_own_sale text, p_has_code boolean, p_now timestamptz)
returns setof scope language sql immutable as $$
    select (earmark_core.scope(k.kind, p_sale.sale, k.limit_id)).*
    from (select 'sale', null where p_sale.sale <> coalesce(p_own_sale, '')
          union all select 'limit', unnest(p_sale.limits)
          union all select 'code', null where p_has_code and earmark_core.needs_code(p_way, p_sale, p_now)
         ) k (kind, limit_id)
$$;

-- The offers of the lines of which a request asks for more than its reservation has.
create or replace function growing(p_way text, q request) returns integer[] language plpgsql stable as $$
begin
    if not applies('own units', p_way) then
        return q.offer_of;
    end if;
    return array(
        select c.offer from unnest(q.cart, q.offer_of) c (sku, location, quantity, sale, offer)
        group by c.offer, c.sku, c.sale
        having sum(c.quantity) > (select coalesce(sum(l.quantity), 0) from unnest(bought((q.stored).lines)) l
                                  where l.sku = c.sku and line_sale(l.sale, q.sale) is not distinct from c.sale));
end
$$;

-- A reservation stays in the scopes that it has been in, but gives up its code's use in a sale that it leaves.
create or replace function scopes_for(p_way text, q request, p_offers offer[], p_now timestamptz) returns scope[]
language plpgsql stable as $$
declare
    v_growing integer[] := growing(p_way, q);
begin
    return nullif(array(
        select s from unnest(q.scopes) s
        where s.kind <> 'code' or p_way <> 'amend' or s.sale in (select (p_offers[k]).sale from unnest(q.offer_of) k)
        union
        select s from unnest(v_growing) k, scopes_of(p_way, (p_offers[k]).terms, q.sale, q.code is not null, p_now) s),
        '{}');
end
$$;

-- A late confirm does without a code that can no longer be used, where its sale has since opened to all.
create or replace function without_spent_codes(q request, p_offers offer[], p_counters quotas[], p_now timestamptz)
returns scope[] language plpgsql stable as $$
begin
    return nullif(array(
        select s from unnest(q.scopes) s
        where s.kind <> 'code'
           or exists (select from unnest(p_offers) o where o.sale = s.sale and needs_code('late', o.terms, p_now))
           or exists (select from unnest(p_counters) u
                      where (u.kind, u.scope, u.holder) = ('code', s.sale, q.code) and u.units < u.cap)), '{}');
end
$$;

-- The requests with their scopes and their counters' numbers, and the counters in the order of their locks.
create or replace function with_counters(
    p_shop text, p_way text, p_offers offer[], p_now timestamptz, inout requests request[], out counters quotas[],
    out stale_codes text[]
) language plpgsql as $$
declare
    v_has_limits boolean;
    v_found record;
    q request;
begin
    if not applies('counted', p_way) then
        return;
    elsif p_way <> 'late' then
        v_has_limits := exists (select from unnest(p_offers) o where (o.terms).limits is not null);
        for i in 1 .. cardinality(requests) loop
            q := requests[i];
            if v_has_limits or q.code is not null or is_mixed(q.cart) then
                requests[i].scopes := scopes_for(p_way, q, p_offers, p_now);
            end if;
        end loop;
    end if;

    for v_found in
        select k.scope, k.kind, k.holder, array_agg(distinct k.n) as numbers
        from (select r.ordinality::integer as n, c.*
              from unnest(requests) with ordinality r,
              counters_of(r.sale, r.scopes || (r.stored).scopes, r.buyer, r.identities, r.code) c) k
        group by k.scope, k.kind, k.holder order by k.scope, k.kind, k.holder
    loop
        counters := array_append(counters, no_quota(p_shop, v_found.scope, v_found.kind, v_found.holder));
        for i in 1 .. cardinality(v_found.numbers) loop
            requests[v_found.numbers[i]].counter_of := (requests[v_found.numbers[i]]).counter_of
                || cardinality(counters);
        end loop;
        if v_found.kind = 'code' then
            stale_codes := '{}';
        end if;
    end loop;
    if stale_codes is not null then
        -- Read first: a hold that a worker has expired since then shows in its counter.
        stale_codes := codes_of_stale_reservations(p_shop, counters, p_now);
    end if;
    if counters is not null then
        counters := read_quotas(p_shop, counters, p_now);
    end if;
    if p_way = 'late' and stale_codes is not null then
        for i in 1 .. cardinality(requests) loop
            requests[i].scopes := without_spent_codes(requests[i], p_offers, counters, p_now);
        end loop;
    end if;
end
$$;

create or replace function is_mixed(p_cart cart_line[]) returns boolean language plpgsql immutable as $$
begin
    for l in 1 .. cardinality(p_cart) loop
        if (p_cart[l]).sale is not null then
            return true;
        end if;
    end loop;
    return false;
end
$$;
