-- Further identities of a buyer, such as the shop's hash of a card. Each has the buyer's limits.

create or replace function max_identities() returns integer language sql immutable return 10;

-- A batch has each request's identities as one text, parted by a character that no name has.
create or replace function split_identities(p_joined text) returns text[] language sql immutable
return string_to_array(p_joined, chr(1));

create or replace function check_identities(p_identities text[]) returns text[] language plpgsql as $$
begin
    if cardinality(p_identities) > max_identities() then
        perform refuse('invalid_request', format('identities must have at most %s entries', max_identities()));
    end if;
    return (select array_agg(distinct check_name('identities', i)) from unnest(p_identities) i);
end
$$;

-- The number of the last use, for each of the identities that has one. It is read before their
-- reservations, so whoever has taken units since then will have the number that we try to insert.
create or replace function last_uses(p_shop text, p_sale text, p_identities text[]) returns jsonb language plpgsql as $$
begin
    return (select coalesce(jsonb_object_agg(l.identity, l.n) filter (where l.n is not null), '{}')
            from (select k.identity, (select u.n from identity_uses u where u.shop = p_shop and u.sale = p_sale and u.identity = k.identity
                                      order by u.n desc limit 1) as n
                  from (select distinct unnest(p_identities) as identity) k offset 0) l);
end
$$;

create or replace function record_uses(p_shop text, p_sale text, p_rows reservations[], p_last_uses jsonb) returns void language plpgsql as $$
begin
    insert into identity_uses (shop, sale, identity, n, id)
    select p_shop, p_sale, u.identity, coalesce((p_last_uses -> u.identity)::bigint, 0) + row_number() over (partition by u.identity), u.id
    from (select unnest(r.identities) as identity, r.id from unnest(p_rows) r) u order by 3, 4;
end
$$;

create or replace function reservations_with(p_shop text, p_sale text, p_identity text) returns reservations[] language plpgsql as $$
declare
    v_ids text[] := array(select distinct u.id from identity_uses u where u.shop = p_shop and u.sale = p_sale and u.identity = p_identity);
begin
    return read_reservations(p_shop, v_ids);
end
$$;

create or replace function forget_uses(p_shop text, p_rows reservations[]) returns void language plpgsql as $$
declare
    v_use record;
begin
    for v_use in select r.sale, i.identity, array_agg(r.id) as ids from unnest(p_rows) r, unnest(r.identities) i (identity) group by 1, 2 loop
        delete from identity_uses u where u.shop = p_shop and u.sale = v_use.sale and u.identity = v_use.identity and u.id = any (v_use.ids);
    end loop;
end
$$;
