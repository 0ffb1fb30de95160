-- Keeps `quotas` in step with the reservations.

-- The holders of the reservations, in the order of their locks, each with the numbers of its reservations. Without
-- p_with_firsts, only those whose counters include one.
create or replace function holders_in(p_rows reservations[], p_with_firsts boolean)
returns table (sale text, kind text, holder text, numbers bigint[]) language sql immutable as $$
    select r.sale, h.kind, h.holder, array_agg(r.ordinality)
    from unnest(p_rows) with ordinality r,
    lateral (select 'buyer', r.buyer where p_with_firsts or r.is_first is null
             union all
             select 'identity', unnest(case when p_with_firsts then r.identities else r.counted_identities end)
            ) h (kind, holder)
    where r.sale is not null and (p_with_firsts or r.is_first is null or r.counted_identities is not null)
    group by r.sale, h.kind, h.holder order by r.sale, h.kind, h.holder
$$;

create or replace function lock_quota(p_shop text, p_sale text, p_kind text, p_holder text) returns quotas
language plpgsql as $$
declare
    u quotas;
begin
    select * into u from quotas k
    where k.shop = p_shop and k.sale = p_sale and k.kind = p_kind and k.holder = p_holder for no key update;
    return case when found then u else no_quota(p_shop, p_sale, p_kind, p_holder) end;
end
$$;

-- Stores a locked counter, with p_before[n] taken out and p_after[n] put in for each of the numbers.
create or replace function save_quota(u quotas, p_before reservations[], p_after reservations[], p_numbers bigint[])
returns void language plpgsql as $$
declare
    n bigint;
begin
    foreach n in array p_numbers loop
        if is_counted(u.kind, u.holder, coalesce(p_after[n], p_before[n])) then
            u := plus(plus(u, p_before[n], -1), p_after[n], 1);
        end if;
    end loop;
    update quotas k set version = u.version, units = u.units, holds = u.holds, skus = u.skus,
                        quantities = u.quantities, cap = u.cap
    where k.shop = u.shop and k.sale = u.sale and k.kind = u.kind and k.holder = u.holder;
    if not found then
        insert into quotas values (u.*);
    end if;
end
$$;

-- Counts what an admission has let in. p_decided has the counters that it went by. A stored first reservation that
-- changes moves its holder's version too, since it may have grown.
create or replace function count_admitted(p_shop text, p_requests request[], p_outcomes outcome[], p_decided quotas[])
returns void language plpgsql as $$
declare
    v_before reservations[];
    v_after reservations[];
    v_numbers jsonb;
    v_holder record;
    v_decided quotas;
    u quotas;
begin
    select array_agg((k.q).stored), array_agg((k.o).reservation) into v_before, v_after
    from (select unnest(p_requests) as q, unnest(p_outcomes) as o) k where (k.o).code = 'ok';
    for v_holder in select * from holders_in(v_after, (v_before[1]).id is not null) loop
        v_numbers := coalesce(v_numbers, quota_numbers(p_decided));
        v_decided := p_decided[(v_numbers -> quota_key(v_holder.sale, v_holder.kind, v_holder.holder))::integer];
        u := lock_quota(p_shop, v_holder.sale, v_holder.kind, v_holder.holder);
        if u.version <> v_decided.version then
            perform lose_race('another reservation has been counted against the same limit');
        end if;
        u.version := u.version + 1;
        u.cap := v_decided.cap;
        perform save_quota(u, v_before, v_after, v_holder.numbers);
    end loop;
end
$$;

-- Gives back what reservations no longer take. p_after[n] is null for one that is removed.
create or replace function give_back(p_shop text, p_before reservations[], p_after reservations[]) returns void
language plpgsql as $$
declare
    v_holder record;
    u quotas;
begin
    for v_holder in select * from holders_in(p_before, false) loop
        u := lock_quota(p_shop, v_holder.sale, v_holder.kind, v_holder.holder);
        -- A counter that is missing is damage, for the audit to find.
        continue when u.version = 0;
        perform save_quota(u, p_before, p_after, v_holder.numbers);
    end loop;
end
$$;

-- Those of the reservations whose counters could be locked without waiting, in order.
create or replace function try_lock_quotas(p_shop text, p_rows reservations[]) returns reservations[]
language plpgsql as $$
declare
    v_holder record;
    v_busy bigint[];
begin
    for v_holder in select * from holders_in(p_rows, false) loop
        perform from quotas k
        where k.shop = p_shop and k.sale = v_holder.sale and k.kind = v_holder.kind and k.holder = v_holder.holder
        for no key update skip locked;
        continue when found;
        perform from quotas k
        where k.shop = p_shop and k.sale = v_holder.sale and k.kind = v_holder.kind and k.holder = v_holder.holder;
        if found then
            v_busy := v_busy || v_holder.numbers;
        end if;
    end loop;
    if v_busy is null then
        return p_rows;
    end if;
    return array(select p_rows[n] from generate_subscripts(p_rows, 1) n where n <> all (v_busy));
end
$$;

-- Waits for a reservation's counters.
create or replace function lock_quotas(r reservations) returns void language plpgsql as $$
begin
    perform lock_quota(r.shop, h.sale, h.kind, h.holder) from holders_in(array[r], false) h;
end
$$;
