-- Each connection starts at a bucket of its own, so that commits overlap. Once that is empty it
-- tries those with stock, so that none is stranded.
create function take(_sku text, _quantity int) returns boolean language plpgsql as $$
declare
    choice int := pg_backend_pid() % 64;
begin
    while choice is not null loop
        update stock set available = available - _quantity
        where sku = _sku and bucket = choice and available >= _quantity;
        if found then
            return true;
        end if;
        select bucket into choice from stock
        where sku = _sku and available >= _quantity order by random() limit 1;
    end loop;
    return false;
end $$;
