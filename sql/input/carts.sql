-- A cart in its one form: summed, sorted by item, named locations first.
create or replace function summed(p_lines cart_line[]) returns cart_line[] language plpgsql immutable as $$
begin
    if cardinality(p_lines) = 1 then
        return p_lines;
    end if;
    return array(select row(l.sku, l.location, sum(l.quantity))::cart_line from unnest(p_lines) l
                 group by l.sku, l.location order by l.sku, l.location);
end
$$;

create or replace function read_lines(p_lines jsonb) returns cart_line[] language plpgsql as $$
begin
    perform check_list('lines', p_lines, '{sku,location,quantity}');
    return summed(array(
        select row(name_field('lines', l, 'sku'), name_field('lines', l, 'location', false),
                   coalesce(number_field('lines', l, 'quantity', 1, max_quantity(), false), 1))::cart_line
        from jsonb_array_elements(p_lines) l));
end
$$;

create or replace function skus_in(p_lines cart_line[]) returns text[] language sql immutable
return array(select distinct l.sku from unnest(p_lines) l order by 1);

-- The cart that asks for just these units.
create or replace function as_cart(p_lines reservation_line[]) returns cart_line[] language plpgsql immutable as $$
declare
    v_cart cart_line[];
    l reservation_line;
begin
    foreach l in array p_lines loop
        v_cart := array_append(v_cart, row(l.sku, l.location, l.quantity)::cart_line);
    end loop;
    return v_cart;
end
$$;
