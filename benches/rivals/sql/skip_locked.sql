-- A row for each unit, so that buyers lock different rows and their commits overlap. Only 1,000 of
-- an item's units have a row at a time, and the rest are counted in stock. Slots are used again,
-- which keeps the index small.
create table units (sku text collate "C", slot int, primary key (sku, slot));

create or replace view supply as
select sku, 2147483647 as available from units union all select sku, available from stock;

create function take_rows(_sku text, _quantity int) returns boolean language plpgsql as $$
begin
    with free as (select ctid as place from units where sku = _sku limit _quantity for update skip locked)
    delete from units where ctid = any (array(select place from free)) and (select count(*) from free) = _quantity;
    return found;
end $$;

create function take(_sku text, _quantity int) returns boolean language plpgsql as $$
declare
    spare int;
    moved int;
begin
    if take_rows(_sku, _quantity) then
        return true;
    end if;
    -- The first to find the pool empty refills it. Those who waited for that need only look again.
    select available into spare from stock where sku = _sku for no key update;
    if take_rows(_sku, _quantity) then
        return true;
    end if;
    insert into units
    select _sku, slot from (select generate_series(1, 1000) except select slot from units where sku = _sku) empty (slot)
    limit coalesce(spare, 0);
    get diagnostics moved = row_count;
    update stock set available = available - moved where sku = _sku and moved > 0;
    return take_rows(_sku, _quantity);
end $$;
