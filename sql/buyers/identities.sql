-- Further identities of a buyer, such as the shop's hash of a card. Each has the buyer's limits.

create or replace function max_identities() returns integer language sql immutable return 10;

create or replace function check_identities(p_identities text[]) returns text[] language plpgsql as $$
begin
    if cardinality(p_identities) > max_identities() then
        perform refuse('invalid_request', format('identities must have at most %s entries', max_identities()));
    end if;
    return (select array_agg(distinct check_name('identities', i) collate "C") from unnest(p_identities) i);
end
$$;

-- Files new reservations under their identities in their own sale. An identity's first gets the number 1, so of two
-- transactions that both take the identity for new, one fails on the key.
create or replace function record_uses(p_shop text, p_rows reservations[]) returns void language plpgsql as $$
begin
    insert into identity_uses (shop, sale, identity, n, id)
    select p_shop, u.sale, u.identity,
           row_number() over (partition by u.sale, u.identity order by u.identity = any (u.counted) is true)
           + case when u.identity = any (u.counted) then coalesce((
                 select i.n from identity_uses i where i.shop = p_shop and i.sale = u.sale and i.identity = u.identity
                 order by i.n desc limit 1), 0) else 0 end,
           u.id
    from (select r.sale, unnest(r.identities) as identity, r.id, r.counted_identities as counted
          from unnest(p_rows) r where r.sale is not null) u;
end
$$;

create or replace function forget_uses(p_shop text, p_rows reservations[]) returns void language plpgsql as $$
declare
    v_use record;
begin
    for v_use in
        select s.sale, i.identity, array_agg(r.id) as ids
        from unnest(p_rows) r, unnest(r.identities) i (identity), unnest(sales_of(r)) s (sale) group by 1, 2
    loop
        delete from identity_uses u
        where u.shop = p_shop and u.sale = v_use.sale and u.identity = v_use.identity and u.id = any (v_use.ids);
    end loop;
end
$$;
