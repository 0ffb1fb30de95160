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

create or replace function units_in(p_lines cart_line[]) returns bigint language sql immutable
return (select coalesce(sum(l.quantity), 0)::bigint from unnest(p_lines) l);
