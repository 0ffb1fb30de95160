-- The counters of all limits. See the table `quotas`. A counter's `kind` is one of these:
--
--   buyer, identity               what that holder has taken in the sale `scope`
--   limit buyer, limit identity   what that holder has taken against the named limit `scope`
--   code                          the uses of that code in the sale `scope`

create or replace function scope(p_kind text, p_sale text, p_limit_id text default null) returns scope
language sql immutable
return row(p_kind, p_sale, p_limit_id, null)::scope;

create or replace function has_scope(p_scopes scope[], p_kind text, p_sale text, p_limit_id text default null)
returns boolean language sql immutable
return coalesce(scope(p_kind, p_sale, p_limit_id) = any (p_scopes), false);

create or replace function is_of_sale(p_kind text) returns boolean language sql immutable
return p_kind in ('buyer', 'identity');

create or replace function is_of_identity(p_kind text) returns boolean language sql immutable
return p_kind in ('identity', 'limit identity');

-- The counters that a reservation has in one scope.
create or replace function counters_in(s scope, p_buyer text, p_identities text[], p_code text)
returns table (scope text, kind text, holder text) language sql immutable as $$
    select coalesce(s.limit_id, s.sale), case s.kind when 'limit' then 'limit ' || h.kind else h.kind end, h.holder
    from (select 'code', p_code where s.kind = 'code'
          union all select 'buyer', p_buyer where s.kind <> 'code'
          union all select 'identity', unnest(p_identities) where s.kind <> 'code') h (kind, holder)
    where s.sale is not null and s.kind <> 'kept'
$$;

-- Those in its own sale and in all of its scopes. One comes twice where two of its sales share a limit.
create or replace function counters_of(p_sale text, p_scopes scope[], p_buyer text, p_identities text[], p_code text)
returns table (scope text, kind text, holder text) language sql immutable as $$
    select c.scope collate "C", c.kind collate "C", c.holder collate "C"
    from (select unnest(scope('sale', p_sale) || p_scopes) as s) k, counters_in(k.s, p_buyer, p_identities, p_code) c
$$;

-- Each reservation that has had units counts, and each that waits for them.
create or replace function counts_as_hold(r reservations) returns boolean language sql immutable
return r.expires_at is not null or r.state = 'queued';

create or replace function no_quota(p_shop text, p_scope text, p_kind text, p_holder text) returns quotas
language sql immutable
return row(p_shop, p_scope, p_kind, p_holder, 0, 0, 0, '{}', '{}', null)::quotas;

create or replace function emptied(u quotas) returns quotas language sql immutable
return row(u.shop, u.scope, u.kind, u.holder, u.version, 0, 0, '{}', '{}', u.cap)::quotas;

-- Whether a line in p_sale counts, of a reservation with these scopes.
create or replace function covers(u quotas, p_scopes scope[], p_sale text) returns boolean language sql immutable
return case when is_of_sale(u.kind) then p_sale is not distinct from u.scope
            else has_scope(p_scopes, 'limit', p_sale, u.scope) end;

-- The counter with what a reservation of its holder takes, or with a p_sign of -1 without it.
create or replace function plus(u quotas, r reservations, p_sign integer) returns quotas
language plpgsql stable as $$
declare
    l reservation_line;
    v_units bigint;
    v_at integer;
begin
    if counts_as_hold(r) and is_of_sale(u.kind) and (r.sale = u.scope or has_scope(r.scopes, 'sale', u.scope)) then
        u.holds := u.holds + p_sign;
    end if;
    if r.state in ('held', 'confirmed', 'queued') is not true then
        return u;
    elsif u.kind = 'code' then
        u.units := u.units + p_sign * (r.code = u.holder and has_scope(r.scopes, 'code', u.scope))::integer;
        return u;
    elsif not is_of_sale(u.kind) and r.scopes is not null then
        u.units := u.units + p_sign * kept_units(u, r.scopes);
    end if;
    foreach l in array bought(r.lines) loop
        continue when not covers(u, r.scopes, l.sale);
        v_units := p_sign * (l.quantity - coalesce(l.restored, 0));
        u.units := u.units + v_units;
        continue when not is_of_sale(u.kind);
        v_at := coalesce(array_position(u.skus, l.sku), cardinality(u.skus) + 1);
        u.skus[v_at] := l.sku;
        u.quantities[v_at] := coalesce(u.quantities[v_at], 0) + v_units;
    end loop;
    return u;
end
$$;

-- The counter as these reservations alone would make it.
create or replace function sum_of(u quotas, p_rows reservations[]) returns quotas language plpgsql stable as $$
begin
    u := emptied(u);
    for i in 1 .. cardinality(p_rows) loop
        u := plus(u, p_rows[i], 1);
    end loop;
    return u;
end
$$;

create or replace function is_holder(u quotas, r reservations) returns boolean language sql immutable
return case when is_of_identity(u.kind) then u.holder = any (r.identities) else r.buyer = u.holder end;

-- Whether a counter's row includes this reservation of its holder. It leaves out their first in its own sale.
create or replace function is_counted(p_scope text, p_kind text, p_holder text, r reservations) returns boolean
language sql immutable
return case when not is_of_sale(p_kind) or r.sale is distinct from p_scope then true
            when p_kind = 'buyer' then r.is_first is null
            else coalesce(p_holder = any (r.counted_identities), false) end;

create or replace function uses_allowed(c access_codes, p_now timestamptz) returns integer language sql immutable
return case when c.revoked_at is null and (c.expires_at <= p_now) is not true then c.max_uses else 0 end;

-- The counters as they stand. One in a sale has its holder's first reservation added, and its version is null where
-- the holder has had nothing there. Any other has its present limit as `cap`: 0 for a code that is not valid.
create or replace function read_quotas(p_shop text, p_keys quotas[], p_now timestamptz) returns quotas[]
language plpgsql as $$
declare
    v_quotas quotas[] := '{}'::quotas[];
    v_found record;
    u quotas;
begin
    -- One statement, so that a counter and its first reservation are of one moment.
    for v_found in
        select h.scope, h.kind, h.holder,
               (select row(k.*)::quotas from quotas k
                where k.shop = p_shop and k.scope = h.scope and k.kind = h.kind and k.holder = h.holder) as counter,
               case when h.kind = 'buyer' then (
                        select row(r.*)::reservations from reservations r
                        where r.buyer = h.holder and r.shop = p_shop collate "POSIX" and r.sale = h.scope
                        order by r.is_first limit 1)
                    when h.kind = 'identity' then (
                        select row(r.*)::reservations from reservations r where r.shop = p_shop and r.id = (
                            select i.id from identity_uses i
                            where i.shop = p_shop and i.sale = h.scope and i.identity = h.holder order by i.n limit 1))
               end as earliest,
               case when h.kind = 'code' then coalesce((
                        select uses_allowed(row(c.*)::access_codes, p_now) from access_codes c
                        where c.shop = p_shop and c.sale = h.scope and c.code = h.holder), 0)
                    when h.kind not in ('buyer', 'identity') then (
                        select l.limit_per_buyer from limits l where l.shop = p_shop and l.id = h.scope)
               end as cap
        from unnest(p_keys) h
    loop
        u := coalesce(v_found.counter, no_quota(p_shop, v_found.scope, v_found.kind, v_found.holder));
        if not is_of_sale(u.kind) then
            u.cap := v_found.cap;
        elsif (v_found.earliest).id is null then
            u.version := nullif(u.version, 0);
        elsif not is_counted(u.scope, u.kind, u.holder, v_found.earliest) then
            u := plus(u, v_found.earliest, 1);
        end if;
        v_quotas := array_append(v_quotas, u);
    end loop;
    return v_quotas;
end
$$;

-- A new reservation, marked with which of its holders it is the first of in its own sale.
create or replace function with_firsts(r reservations, p_quotas quotas[]) returns reservations
language plpgsql immutable as $$
declare
    u quotas;
begin
    foreach u in array coalesce(p_quotas, '{}') loop
        continue when u.scope is distinct from r.sale;
        if u.kind = 'buyer' then
            r.is_first := nullif(u.version is null, false);
        elsif u.kind = 'identity' and u.version is not null then
            r.counted_identities := array_append(r.counted_identities, u.holder);
        end if;
    end loop;
    return r;
end
$$;

create or replace function quota_after(u quotas, p_before reservations, p_after reservations)
returns quotas language plpgsql stable as $$
begin
    u := plus(case when p_before.id is null then u else plus(u, p_before, -1) end, p_after, 1);
    u.version := coalesce(u.version, 0);
    return u;
end
$$;
