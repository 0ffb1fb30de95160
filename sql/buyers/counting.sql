-- Keeps `quotas` in step with the reservations.

-- The counters whose rows include some of the reservations, in the order of their locks.
create or replace function tallies_of(p_shop text, p_rows reservations[]) returns tally[] language plpgsql stable as $$
begin
    return array(
        select row(no_quota(p_shop, c.scope, c.kind, c.holder), array_agg(distinct k.n))::tally
        from (select unnest(p_rows) as r, generate_subscripts(p_rows, 1) as n) k,
        counters_of((k.r).sale, (k.r).scopes, (k.r).buyer, (k.r).identities, (k.r).code) c
        where ((k.r).scopes is not null or (k.r).is_first is null or (k.r).counted_identities is not null)
          and is_counted(c.scope, c.kind, c.holder, k.r)
        group by c.scope, c.kind, c.holder order by c.scope, c.kind, c.holder);
end
$$;

-- The rows side by side with the tallies. One that is not there is empty, with the version 0.
create or replace function lock_counters(p_shop text, p_tallies tally[]) returns quotas[] language plpgsql as $$
begin
    return array(
        select coalesce((select row(k.*)::quotas from quotas k
                         where k.shop = p_shop and k.scope = t.scope and k.kind = t.kind and k.holder = t.holder
                         for no key update), row(p_shop, t.scope, t.kind, t.holder, 0, 0, 0, '{}', '{}', null)::quotas)
        from (select (t.counter).scope, (t.counter).kind, (t.counter).holder from unnest(p_tallies) t) t);
end
$$;

-- The counter with p_before[n] taken out and p_after[n] put in, for each of the numbers.
create or replace function recounted(u quotas, p_before reservations[], p_after reservations[], p_numbers integer[])
returns quotas language plpgsql stable as $$
declare
    n integer;
begin
    foreach n in array p_numbers loop
        if is_counted(u.scope, u.kind, u.holder, coalesce(p_after[n], p_before[n])) then
            u := plus(plus(u, p_before[n], -1), p_after[n], 1);
        end if;
    end loop;
    return u;
end
$$;

-- Stores counters that are locked, and ones that are new.
create or replace function save_counters(p_shop text, p_locked quotas[], p_new quotas[]) returns void
language plpgsql as $$
begin
    if p_locked is not null then
        update quotas k set version = u.version, units = u.units, holds = u.holds, skus = u.skus,
                            quantities = u.quantities, cap = u.cap
        from unnest(p_locked) u
        where k.shop = p_shop collate "POSIX" and k.ctid = (
            select s.ctid from quotas s
            where s.shop = p_shop and s.scope = u.scope and s.kind = u.kind and s.holder = u.holder);
    end if;
    if p_new is not null then
        insert into quotas select * from unnest(p_new);
    end if;
end
$$;

-- Counts what an admission has let in. p_read has the counters that it went by, and p_decided what it made of them.
create or replace function count_admitted(
    p_shop text, p_way text, p_requests request[], p_outcomes outcome[], p_offers offer[], p_read quotas[],
    p_decided quotas[]
) returns void language plpgsql as $$
declare
    v_before reservations[];
    v_after reservations[];
    v_met quotas[] := p_read;
    v_counter_numbers integer[];
    v_request_numbers integer[];
    v_pointer_ids text[];
    v_pointers quotas[];
    v_tallies tally[];
    v_counters quotas[];
    v_locked quotas[];
    v_new quotas[];
    v_units bigint;
    r reservations;
    u quotas;
    h integer;
begin
    for i in 1 .. cardinality(p_requests) loop
        continue when (p_outcomes[i]).code <> 'ok' or (p_requests[i]).counter_of is null;
        r := (p_outcomes[i]).reservation;
        v_before[i] := (p_requests[i]).stored;
        v_after[i] := r;
        foreach h in array (p_requests[i]).counter_of loop
            u := v_met[h];
            if is_of_sale(u.kind) and u.scope is distinct from r.sale
               and not has_scope((v_before[i]).scopes, 'sale', u.scope) then
                v_pointer_ids := array_append(v_pointer_ids, r.id);
                v_pointers := array_append(v_pointers, u);
            end if;
            v_met[h].version := 0;
            -- A stored first reservation that changes moves its holder's version too, since it may have grown.
            if (v_before[i]).id is not null or is_counted(u.scope, u.kind, u.holder, r) then
                v_counter_numbers := array_append(v_counter_numbers, h);
                v_request_numbers := array_append(v_request_numbers, i);
            end if;
        end loop;
    end loop;
    if v_counter_numbers is null then
        return;
    end if;

    select array_agg(k.h order by k.h), array_agg(row(p_read[k.h], k.numbers)::tally order by k.h)
    into v_counter_numbers, v_tallies
    from (select k.h, array_agg(k.i) as numbers from unnest(v_counter_numbers, v_request_numbers) k (h, i)
          group by k.h) k;
    v_counters := lock_counters(p_shop, v_tallies);
    for n in 1 .. cardinality(v_counters) loop
        h := v_counter_numbers[n];
        u := recounted(v_counters[n], v_before, v_after, (v_tallies[n]).numbers);
        -- The row of a sale's counter is not all that the decision rested on. Any other's is.
        v_units := case when is_of_sale(u.kind) then (p_decided[h]).units else u.units end;
        if (p_decided[h]).units > (p_read[h]).units then
            u.cap := case when not is_of_sale(u.kind) then (p_read[h]).cap else limit_of_sale(p_offers, u.scope) end;
            u.cap := case when applies('unit limits', p_way) or u.cap >= v_units then u.cap end;
        end if;
        if (case when is_of_sale(u.kind) then u.version <> coalesce((p_read[h]).version, 0)
                 else u.units > u.cap end) then
            perform lose_race('another reservation has been counted against the same limit');
        end if;
        u.version := u.version + 1;
        if u.version = 1 then
            v_new := array_append(v_new, u);
        else
            v_locked := array_append(v_locked, u);
        end if;
    end loop;
    perform save_counters(p_shop, v_locked, v_new);
    if v_pointers is not null then
        perform add_pointers(p_shop, v_pointer_ids, v_pointers);
    end if;
end
$$;

create or replace function limit_of_sale(p_offers offer[], p_sale text) returns bigint language plpgsql immutable as $$
begin
    for k in 1 .. cardinality(p_offers) loop
        if (p_offers[k]).sale = p_sale then
            return ((p_offers[k]).terms).limit_per_buyer;
        end if;
    end loop;
    return null;
end
$$;

create or replace function give_back_to(p_shop text, p_tallies tally[], p_before reservations[], p_after reservations[])
returns void language plpgsql as $$
declare
    v_counters quotas[] := lock_counters(p_shop, p_tallies);
    v_changed quotas[];
begin
    for n in 1 .. cardinality(v_counters) loop
        -- A counter that is missing is damage, for the audit to find.
        continue when (v_counters[n]).version = 0;
        v_changed := array_append(v_changed, recounted(v_counters[n], p_before, p_after, (p_tallies[n]).numbers));
    end loop;
    perform save_counters(p_shop, v_changed, null);
end
$$;

-- Gives back what reservations no longer take. p_after[n] is null for one that is removed.
create or replace function give_back(p_shop text, p_before reservations[], p_after reservations[]) returns void
language plpgsql as $$
declare
    v_tallies tally[] := tallies_of(p_shop, p_before);
begin
    if cardinality(v_tallies) > 0 then
        perform give_back_to(p_shop, v_tallies, p_before, p_after);
    end if;
end
$$;

-- Those of the reservations whose counters could be locked without waiting, in order.
create or replace function try_lock_quotas(p_shop text, p_rows reservations[]) returns reservations[]
language plpgsql as $$
declare
    v_tallies tally[] := tallies_of(p_shop, p_rows);
    v_busy integer[];
begin
    if cardinality(v_tallies) > 0 then
        v_busy := array(
            select unnest(t.numbers)
            from (select (t.counter).scope, (t.counter).kind, (t.counter).holder, t.numbers from unnest(v_tallies) t) t
            where coalesce(
                (select false from quotas k
                 where k.shop = p_shop and k.scope = t.scope and k.kind = t.kind and k.holder = t.holder
                 for no key update skip locked),
                (select true from quotas k
                 where k.shop = p_shop and k.scope = t.scope and k.kind = t.kind and k.holder = t.holder)));
    end if;
    if coalesce(cardinality(v_busy), 0) = 0 then
        return p_rows;
    end if;
    return array(select p_rows[n] from generate_subscripts(p_rows, 1) n where n <> all (v_busy));
end
$$;

-- Waits for a reservation's counters.
create or replace function lock_quotas(r reservations) returns void language plpgsql as $$
begin
    perform lock_counters(r.shop, tallies_of(r.shop, array[r]));
end
$$;

-- The keys of all counters that the reservations have, whether or not their rows include them.
create or replace function counters_among(p_shop text, p_rows reservations[]) returns quotas[]
language plpgsql stable as $$
begin
    return array(select no_quota(p_shop, k.scope, k.kind, k.holder)
                 from (select distinct c.* from unnest(p_rows) r,
                       counters_of(r.sale, r.scopes, r.buyer, r.identities, r.code) c) k);
end
$$;

create or replace function drop_empty_counters(p_shop text, p_keys quotas[]) returns void language plpgsql as $$
begin
    delete from quotas k using unnest(p_keys) u
    where k.shop = p_shop collate "POSIX" and k.ctid = (
        select s.ctid from quotas s
        where s.shop = p_shop and s.scope = u.scope and s.kind = u.kind and s.holder = u.holder and s.units = 0
          and s.holds = 0
        for update skip locked);
end
$$;

-- Takes removed reservations out of their counters, and removes those that then count nothing.
create or replace function forget_holders(p_shop text, p_rows reservations[]) returns void language plpgsql as $$
begin
    perform give_back(p_shop, p_rows, null), forget_uses(p_shop, p_rows), forget_pointers(p_shop, p_rows),
            drop_empty_counters(p_shop, counters_among(p_shop, p_rows));
end
$$;
