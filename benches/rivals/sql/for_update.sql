create function take(_sku text, _quantity int) returns boolean language plpgsql as $$
declare
    seen int;
begin
    select available into seen from stock where sku = _sku for update;
    if seen >= _quantity then
        update stock set available = seen - _quantity where sku = _sku;
        return true;
    end if;
    return false;
end $$;
