-- Whether a reservation's units at a location are there by this part of a ledger row, and by no later one. Each line
-- that has the item is a part of its own. Unless the lines have changed, all arrived at one time.
create or replace function is_last_arrival(r reservations, e ledger, p_part integer) returns boolean
language plpgsql as $$
declare
    v_latest timestamptz := case when r.lines_version is null then e.at else r.changed_at + clock_slack() end;
begin
    if r.lines_version is null and cardinality(r.lines) = 1 then
        return true;
    elsif array_position(e.reservations, r.id, p_part + 1) is not null then
        return false;
    end if;
    return not exists (select from ledger k
                       where k.shop = e.shop and k.sku = e.sku and k.at between e.at and v_latest
                         and (k.at, k.id) > (e.at, e.id) and k.location = e.location and k.target = e.target
                         and r.id = any (k.reservations));
end
$$;

-- The reservations with units in an account at one location, the newest first, from before a ledger entry
-- (microseconds, row, part) on. Reservations have no index by item, but the ledger says whose units went there.
create or replace function newest_in_account(
    p_shop text, p_sku text, p_location text, p_account account, p_before bigint[], p_units bigint, p_max_rows bigint
) returns table (id text, state text, buyer text, units bigint, entry bigint[])
language plpgsql set enable_sort = off as $$
declare
    v_before timestamptz := coalesce(timestamptz 'epoch' + (p_before[1] || ' microseconds')::interval, 'infinity');
    v_rows reservations[];
    r reservations;
    e ledger;
begin
    for e in select * from ledger k
             where k.shop = p_shop and k.sku = p_sku and k.at <= v_before and k.location = p_location
               and k.target = p_account and k.reservations is not null order by k.at desc, k.id desc
    loop
        v_rows := read_reservations(p_shop, e.reservations);
        for part in reverse cardinality(v_rows) .. 1 loop
            continue when account_of((v_rows[part]).state) is distinct from p_account;
            r := v_rows[part];
            entry := array[(extract(epoch from e.at) * 1000000)::bigint, e.id, part];
            continue when entry >= p_before or e.at < r.created_at - clock_slack() or not is_last_arrival(r, e, part);
            units := least(p_units, (select coalesce(sum(open_units(l)), 0) from unnest(r.lines) l
                                     where l.sku = p_sku and l.location = p_location));
            continue when units = 0;
            id := r.id;
            state := r.state::text;
            buyer := r.buyer;
            return next;
            p_units := p_units - units;
            p_max_rows := p_max_rows - 1;
            if p_units = 0 or p_max_rows = 0 then
                return;
            end if;
        end loop;
    end loop;
end
$$;

-- A cursor has the number of the part of the list, the units of it that are listed so far, and a ledger entry.
create or replace function earmark.at_risk(
    sku text, after text default null, max_rows bigint default 100, shop text default 'default'
) returns table (id text, state text, buyer text, location text, quantity bigint, cursor text)
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_after bigint[];
    v_part record;
    v_found record;
    v_listed bigint;
begin
    perform check_access(shop, 'read');
    perform check_item_exists(shop, check_name('sku', sku)), check_number('max_rows', max_rows, 1, 10000);
    if after !~ '^[0-9]{1,16}(-[0-9]{1,16}){4}$' then
        perform refuse('invalid_request', 'after must be a cursor from this list');
    end if;
    v_after := string_to_array(after, '-')::bigint[];

    -- Holds bear a location's shortfall first, and paid orders the rest.
    for v_part in
        select s.location, a.account, a.units, row_number() over (order by s.location, a.account) as n
        from stock s, lateral (values ('held'::account, least(s.shortfall, s.held)),
                                      ('committed', s.shortfall - s.held)) a (account, units)
        where s.shop = shop and s.sku = sku order by n
    loop
        v_listed := case when v_part.n = v_after[1] then v_after[2] else 0 end;
        continue when v_part.n < v_after[1] or v_part.units <= v_listed or max_rows = 0;
        for v_found in
            select * from newest_in_account(shop, sku, v_part.location, v_part.account,
                                            case when v_part.n = v_after[1] then v_after[3:] end,
                                            v_part.units - v_listed, max_rows)
        loop
            id := v_found.id;
            state := v_found.state;
            buyer := v_found.buyer;
            location := v_part.location;
            quantity := v_found.units;
            v_listed := v_listed + quantity;
            cursor := array_to_string(array[v_part.n, v_listed] || v_found.entry, '-');
            max_rows := max_rows - 1;
            return next;
        end loop;
    end loop;
end
$$;
comment on function earmark.at_risk is
    'The orders that an item''s shortfall leaves without units: unpaid holds first, then paid orders, the newest '
    'first. Pass the last cursor as after for more.';
