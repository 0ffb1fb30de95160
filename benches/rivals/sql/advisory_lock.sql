create function take(_sku text, _quantity int) returns boolean language plpgsql as $$
begin
    perform pg_advisory_xact_lock(hashtext(_sku));
    update stock set available = available - _quantity where sku = _sku and available >= _quantity;
    return found;
end $$;
