-- A kit's offer has no units. It points to the offers of its components, in the same sale.

-- The offers to read for these, which are theirs and then those of their components. A kit in p_own_lines is made up
-- as it is there.
create or replace function with_components(
    p_shop text, inout sales text[], inout skus text[], p_own_lines reservation_line[]
) language plpgsql as $$
declare
    v_sales text[] := sales;
    v_skus text[] := skus;
    v_kits offer[];
begin
    if not has_kits(p_shop) and not has_kit(p_own_lines) then
        return;
    end if;
    select array(
        select row(k.sale, k.sku, null, null, null, null,
                   (select i.components from items i where i.shop = p_shop and i.sku = k.sku), null, null, null, null,
                   null, null, null)::offer
        from (select unnest(v_sales) as sale, unnest(v_skus) as sku) k)
    into v_kits;
    select v_sales || array_agg(p.sale), v_skus || array_agg(p.sku) into sales, skus
    from (select o.sale, (unnest(case when p_own_lines is null then o.components
                                      else makeup(p_own_lines, o.sale, o.sku, o.components) end)).sku
          from unnest(v_kits) o
          except select o.sale, o.sku from unnest(v_kits) o) p;
end
$$;

-- The items to lock for a cart.
create or replace function skus_for(p_shop text, p_own_sale text, p_cart cart_line[], p_own_lines reservation_line[])
returns text[] language plpgsql as $$
begin
    return (with_components(p_shop, array(select sale_of(l, p_own_sale) from unnest(p_cart) l),
                            array(select l.sku from unnest(p_cart) l), p_own_lines)).skus;
end
$$;

create or replace function with_parts(p_offers offer[], p_own_lines reservation_line[]) returns offer[]
language plpgsql as $$
declare
    v_has_own_kit boolean := has_kit(p_own_lines);
    v_numbers jsonb;
    o offer;
begin
    for k in 1 .. cardinality(p_offers) loop
        continue when (p_offers[k]).components is null and not v_has_own_kit;
        o := p_offers[k];
        if p_own_lines is not null then
            o.components := makeup(p_own_lines, o.sale, o.sku, o.components);
        end if;
        if o.components is not null then
            v_numbers := coalesce(v_numbers, (select jsonb_object_agg(pair(t.sale, t.sku), t.ordinality)
                                              from unnest(p_offers) with ordinality t));
            o.parts := array(select (v_numbers -> pair(o.sale, c.sku))::integer from unnest(o.components) c);
            o.levels := '{}';
            if array_position(o.parts, null) is not null then
                perform lose_race('a kit has changed since it was read');
            end if;
        end if;
        p_offers[k] := o;
    end loop;
    return p_offers;
end
$$;

create or replace function largest_part(p_components component[]) returns integer language plpgsql immutable as $$
begin
    if p_components is null then
        return 1;
    end if;
    return (select max(c.quantity) from unnest(p_components) c);
end
$$;
