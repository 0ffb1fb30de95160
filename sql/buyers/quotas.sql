-- What each holder, a buyer or an identity, has taken in a sale. See the table `quotas`.

-- Each reservation that has had units counts, and each that waits for them.
create or replace function counts_as_hold(r reservations) returns boolean language sql immutable
return r.expires_at is not null or r.state = 'queued';

create or replace function no_quota(p_shop text, p_sale text, p_kind text, p_holder text) returns quotas
language sql immutable
return row(p_shop, p_sale, p_kind, p_holder, 0, 0, 0, '{}', '{}', null)::quotas;

-- The counter with what a reservation takes, or with a p_sign of -1 without it.
create or replace function plus(u quotas, r reservations, p_sign integer) returns quotas
language plpgsql immutable as $$
declare
    l reservation_line;
    v_units bigint;
    v_at integer;
begin
    if counts_as_hold(r) then
        u.holds := u.holds + p_sign;
    end if;
    if r.state in ('held', 'confirmed', 'queued') then
        foreach l in array r.lines loop
            v_units := p_sign * (l.quantity - coalesce(l.restored, 0));
            v_at := coalesce(array_position(u.skus, l.sku), cardinality(u.skus) + 1);
            u.units := u.units + v_units;
            u.skus[v_at] := l.sku;
            u.quantities[v_at] := coalesce(u.quantities[v_at], 0) + v_units;
        end loop;
    end if;
    return u;
end
$$;

create or replace function units_used(r reservations) returns bigint language sql immutable as $$
    select (plus(no_quota(null, null, null, null), r, 1)).units
$$;

-- The holder's counter as these reservations alone would make it.
create or replace function sum_of(u quotas, p_rows reservations[]) returns quotas language plpgsql immutable as $$
begin
    u := no_quota(u.shop, u.sale, u.kind, u.holder);
    for i in 1 .. cardinality(p_rows) loop
        u := plus(u, p_rows[i], 1);
    end loop;
    return u;
end
$$;

create or replace function is_holder(u quotas, r reservations) returns boolean language sql immutable
return r.sale = u.sale and case u.kind when 'buyer' then r.buyer = u.holder else u.holder = any (r.identities) end;

-- Whether the holder's row of `quotas` includes this reservation of theirs. It leaves out their first.
create or replace function is_counted(p_kind text, p_holder text, r reservations) returns boolean language sql immutable
return case p_kind when 'buyer' then r.is_first is null else coalesce(p_holder = any (r.counted_identities), false) end;

-- The holder's reservations that have units or wait for them, or with p_all those that have ended too.
create or replace function reservations_of(u quotas, p_all boolean) returns reservations[] language plpgsql as $$
declare
    v_shop text := u.shop;
    v_sale text := u.sale;
    v_holder text := u.holder;
    v_states state[] := case when p_all then enum_range(null::state) else '{held,confirmed,queued}' end;
begin
    if u.kind = 'buyer' then
        return array(select row(r.*)::reservations from reservations r
                     where r.buyer = v_holder and r.shop = v_shop collate "POSIX" and r.sale = v_sale
                       and r.state = any (v_states));
    end if;
    return array_remove(array(
        select (select row(r.*)::reservations from reservations r
                where r.shop = v_shop and r.id = k.id and r.state = any (v_states))
        from (select distinct i.id from identity_uses i
              where i.shop = v_shop and i.sale = v_sale and i.identity = v_holder) k), null);
end
$$;

-- The counter of each holder among the requests, with the holder's first reservation added. Its version is 0 where
-- it has no row yet, and null where the holder has no reservation at all.
create or replace function read_quotas(p_shop text, p_requests request[]) returns quotas[] language plpgsql as $$
declare
    v_sales text[];
    v_kinds text[];
    v_holders text[];
    v_quotas quotas[];
    v_found record;
    u quotas;
begin
    select array_agg(h.sale), array_agg(h.kind), array_agg(h.holder) into v_sales, v_kinds, v_holders
    from (select q.sale, 'buyer', q.buyer from unnest(p_requests) q
          union select q.sale, 'identity', unnest(q.identities) from unnest(p_requests) q) h (sale, kind, holder)
    where h.sale is not null;
    if v_sales is null then
        return null;
    end if;

    -- One statement, so that a counter and its first reservation are of one moment.
    for v_found in
        select h.sale, h.kind, h.holder, h.earliest,
               case when (h.earliest).id is not null then (
                   select row(k.*)::quotas from quotas k
                   where k.shop = p_shop and k.sale = h.sale and k.kind = h.kind and k.holder = h.holder) end as counter
        from (select h.sale, h.kind, h.holder, case h.kind
                  when 'buyer' then (select row(r.*)::reservations from reservations r
                                     where r.buyer = h.holder and r.shop = p_shop collate "POSIX" and r.sale = h.sale
                                     order by r.is_first limit 1)
                  else (select row(r.*)::reservations from reservations r where r.shop = p_shop and r.id = (
                            select i.id from identity_uses i
                            where i.shop = p_shop and i.sale = h.sale and i.identity = h.holder order by i.n limit 1))
                  end as earliest
              from (select unnest(v_sales) as sale, unnest(v_kinds) as kind, unnest(v_holders) as holder) h offset 0) h
    loop
        u := coalesce(v_found.counter, no_quota(p_shop, v_found.sale, v_found.kind, v_found.holder));
        if (v_found.earliest).id is null then
            u.version := null;
        elsif not is_counted(u.kind, u.holder, v_found.earliest) then
            u := plus(u, v_found.earliest, 1);
        end if;
        v_quotas := array_append(v_quotas, u);
    end loop;
    return v_quotas;
end
$$;

create or replace function quota_key(p_sale text, p_kind text, p_holder text) returns text language sql immutable
return pair(p_sale, pair(p_kind, p_holder));

-- Each counter's number in the list, by its key.
create or replace function quota_numbers(p_quotas quotas[]) returns jsonb language plpgsql immutable as $$
begin
    if p_quotas is null then
        return null;
    end if;
    return (select jsonb_object_agg(quota_key(u.sale, u.kind, u.holder), u.ordinality)
            from unnest(p_quotas) with ordinality u);
end
$$;

-- The numbers of the counters that a request meets, the buyer's first.
create or replace function holders_of(q request, p_numbers jsonb) returns integer[] language plpgsql immutable as $$
declare
    v_holders integer[];
begin
    if q.sale is null or p_numbers is null then
        return '{}'::integer[];
    end if;
    v_holders := array[(p_numbers -> quota_key(q.sale, 'buyer', q.buyer))::integer];
    for n in 1 .. coalesce(cardinality(q.identities), 0) loop
        v_holders := array_append(v_holders, (p_numbers -> quota_key(q.sale, 'identity', q.identities[n]))::integer);
    end loop;
    return v_holders;
end
$$;

-- A new reservation, marked with which of its holders it is the first of.
create or replace function with_firsts(r reservations, p_quotas quotas[]) returns reservations
language plpgsql immutable as $$
begin
    for n in 1 .. coalesce(cardinality(p_quotas), 0) loop
        if (p_quotas[n]).kind = 'buyer' then
            r.is_first := nullif((p_quotas[n]).version is null, false);
        elsif (p_quotas[n]).version is not null then
            r.counted_identities := array_append(r.counted_identities, (p_quotas[n]).holder);
        end if;
    end loop;
    return r;
end
$$;

create or replace function quota_after(u quotas, p_before reservations, p_after reservations, p_terms sales)
returns quotas language plpgsql immutable as $$
declare
    v quotas := plus(case when p_before.id is null then u else plus(u, p_before, -1) end, p_after, 1);
begin
    v.version := coalesce(u.version, 0);
    if v.units > u.units then
        v.cap := p_terms.limit_per_buyer;
    end if;
    return v;
end
$$;
