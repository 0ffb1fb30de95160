-- One call and one transaction per request. Each design supplies take(sku, quantity).
create function reserve(_id text, _buyer text, _sale text, _skus text[], _quantities int[], _seconds int)
returns text language plpgsql as $$
declare
    same boolean;
begin
    -- A sale's losers are refused by one read, with no write and no lock.
    if _sale is not null then
        if not exists (select from supply where sku = _skus[1] and available >= _quantities[1])
            and not exists (select from orders where id = _id)
        then
            return 'sold_out';
        end if;
    end if;

    insert into orders (id, buyer, sale, skus, quantities, created_at, expires_at)
    values (_id, _buyer, _sale, _skus, _quantities, now(), now() + make_interval(secs => _seconds))
    on conflict do nothing;
    if not found then
        select (buyer, sale, skus, quantities) is not distinct from (_buyer, _sale, _skus, _quantities)
        into same from orders where id = _id;
        return case same when true then 'replayed' when false then 'idempotency_conflict' else 'limit_reached' end;
    end if;

    -- Stock comes last, so that its lock is held for little more than the commit.
    -- The lines arrive sorted, so carts cannot deadlock.
    for line in 1 .. cardinality(_skus) loop
        if not take(_skus[line], _quantities[line]) then
            for taken in 1 .. line - 1 loop
                update stock set available = available + _quantities[taken]
                where sku = _skus[taken] and bucket = 0;
            end loop;
            delete from orders where id = _id;
            return 'sold_out';
        end if;
    end loop;
    return 'ok';
end $$;
