-- A kit is an item without units of its own, made of others.

create or replace function has_kits(p_shop text) returns boolean language plpgsql stable as $$
begin
    return exists (select from items i where i.shop = p_shop and i.components is not null);
end
$$;

-- One of the items that is a kit, if any is.
create or replace function kit_among(p_shop text, p_skus text[]) returns text language plpgsql as $$
begin
    if not has_kits(p_shop) then
        return null;
    end if;
    return (select k.sku from unnest(p_skus) k (sku)
            where (select i.components is not null from items i where i.shop = p_shop and i.sku = k.sku) limit 1);
end
$$;

-- Why one of these items cannot have units, or null: it is a kit, or has been deleted. They are locked.
create or replace function unstockable(p_shop text, p_skus text[]) returns outcome language plpgsql as $$
declare
    v_found record;
begin
    select * into v_found
    from (select k.sku, (select i.components is not null from items i where i.shop = p_shop and i.sku = k.sku) as is_kit
          from unnest(p_skus) k (sku) offset 0) k
    where k.is_kit is not false limit 1;
    return case when v_found.is_kit then refusal('invalid_request', format(
                    '%s is a kit, and has no units of its own: change those of its components', quoted(v_found.sku)))
                when found then unknown_item(v_found.sku) end;
end
$$;

create or replace function kits_available(p_shop text, p_components component[]) returns bigint language plpgsql as $$
begin
    return (select min(div((select coalesce(sum(s.available), 0) from stock s where s.shop = p_shop and s.sku = c.sku),
                           c.quantity)) from unnest(p_components) c);
end
$$;

-- Null for an empty list, or none.
create or replace function read_components(p_components jsonb) returns component[] language plpgsql as $$
declare
    v_components component[];
begin
    if coalesce(p_components, 'null') in ('null', '[]') then
        return null;
    end if;
    perform check_list('components', p_components, '{sku,quantity}', 100);
    select array_agg(row(c.sku, check_number('components: quantity', c.quantity, 1, 10000))::component order by c.sku)
    into v_components
    from (select name_field('components', c, 'sku') collate "C" as sku,
                 sum(coalesce(number_field('components', c, 'quantity', 1, 10000, false), 1)) as quantity
          from jsonb_array_elements(p_components) c group by 1) c;
    return v_components;
end
$$;

-- One of the kits that have this component, if any has.
create or replace function kit_with(p_shop text, p_sku text) returns text language plpgsql as $$
begin
    return (select i.sku from items i where i.shop = p_shop and i.components is not null
              and exists (select from unnest(i.components) c where c.sku = p_sku) limit 1);
end
$$;

create or replace function live_sale_with_kit(p_shop text, p_sku text) returns text language plpgsql as $$
begin
    return (select s.sale from sales s where s.shop = p_shop and s.ended_at is null and (
        select t.is_kit from sale_terms t where t.shop = p_shop and t.sale = s.sale and t.sku = p_sku) limit 1);
end
$$;

-- Refuses to make an item a kit of these components. All are locked.
create or replace function check_kit(p_shop text, p_sku text, p_components component[]) returns void
language plpgsql as $$
declare
    v_skus text[] := skus_in(p_components);
    v_inner text := case when p_sku = any (v_skus) then p_sku else kit_among(p_shop, v_skus) end;
    v_other text;
begin
    perform check_known(p_shop, array(select row(s, null, 0)::stock_line from unnest(v_skus) s));
    if v_inner is not null then
        perform refuse('invalid_request', format('%s is a kit, and a kit cannot be within a kit', quoted(v_inner)));
    end if;
    v_other := kit_with(p_shop, p_sku);
    if v_other is not null then
        perform refuse('invalid_request', format('%s is a component of %s, and a kit cannot be within a kit',
                                                 quoted(p_sku), quoted(v_other)));
    elsif exists (select from stock s where s.shop = p_shop and s.sku = p_sku and s.on_hand + s.shortfall > 0) then
        perform refuse('invalid_request', format('%s has units, and a kit has none of its own', quoted(p_sku)));
    end if;
    select i.sale into v_other from sale_items i where i.shop = p_shop and i.sku = p_sku and i.live limit 1;
    if found then
        perform refuse('invalid_request', format('%s is an item of the sale %s, and a kit has no units to set aside',
                                                 quoted(p_sku), quoted(v_other)));
    end if;
end
$$;
