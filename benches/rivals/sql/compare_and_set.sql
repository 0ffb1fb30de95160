-- Retries inside the call, which saves a round trip for each lost race.
create function take(_sku text, _quantity int) returns boolean language plpgsql as $$
declare
    seen int;
    seen_version bigint;
begin
    loop
        select available, version into seen, seen_version from stock where sku = _sku;
        if not found or seen < _quantity then
            return false;
        end if;
        update stock set available = seen - _quantity, version = seen_version + 1
        where sku = _sku and version = seen_version;
        if found then
            return true;
        end if;
    end loop;
end $$;
