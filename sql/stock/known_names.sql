create or replace function unknown_sale(p_sale text) returns outcome language sql stable
return refusal('unknown_sale', format('there is no sale %s', quoted(p_sale)));

create or replace function unknown_item(p_sku text, p_sale text default null) returns outcome language sql stable
return refusal('unknown_item', case when p_sale is null then format('there is no item %s', quoted(p_sku))
                                    else format('the sale %s has no item %s', quoted(p_sale), quoted(p_sku)) end);

create or replace function unknown_location(p_shop text, p_location text) returns outcome language plpgsql as $$
begin
    if p_location is null or exists (select from locations l where l.shop = p_shop and l.location = p_location) then
        return null;
    end if;
    return refusal('unknown_location', format('there is no location %s', quoted(p_location)));
end
$$;

-- Refuses lines that name an item or a location which is not there.
create or replace function check_known(p_shop text, p_lines stock_line[]) returns void language plpgsql as $$
declare
    v_unknown text;
begin
    select l.sku into v_unknown from unnest(p_lines) l
    where (select 1 from items i where i.shop = p_shop and i.sku = l.sku) is null limit 1;
    if found then
        perform raise_refusal(unknown_item(v_unknown));
    end if;
    perform raise_refusal(unknown_location(p_shop, l.location)) from (select distinct location from unnest(p_lines)) l;
end
$$;

-- An item named in a path is the thing asked for, so its absence is not_found.
create or replace function check_item_exists(p_shop text, p_sku text) returns void language plpgsql as $$
begin
    if not exists (select from items i where i.shop = p_shop and i.sku = p_sku) then
        perform refuse('not_found', format('there is no item %s', quoted(p_sku)));
    end if;
end
$$;
