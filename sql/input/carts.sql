-- The sale whose units a line takes, or null for ordinary stock.
create or replace function sale_of(l cart_line, p_own_sale text) returns text language sql immutable
return nullif(coalesce(l.sale, p_own_sale), '');

-- The opposite: how a line in p_sale names it.
create or replace function line_sale(p_sale text, p_own_sale text) returns text language sql immutable
return nullif(coalesce(p_sale, ''), coalesce(p_own_sale, ''));

-- A cart in its one form: summed, sorted by item and sale, named locations first.
create or replace function summed(p_lines cart_line[]) returns cart_line[] language plpgsql immutable as $$
begin
    if cardinality(p_lines) = 1 then
        return p_lines;
    end if;
    return array(select row(l.sku, l.location, sum(l.quantity), l.sale)::cart_line from unnest(p_lines) l
                 group by l.sku, l.sale, l.location order by l.sku, l.sale nulls first, l.location);
end
$$;

create or replace function summed(p_lines stock_line[]) returns stock_line[] language sql immutable
return array(select row(l.sku, l.location, sum(l.quantity))::stock_line from unnest(p_lines) l
             group by l.sku, l.location order by l.sku, l.location);

create or replace function max_sales_in_cart() returns integer language sql immutable return 20;

-- Each line keeps the sale that it names, if any.
create or replace function read_lines(p_lines jsonb, p_field text default 'lines') returns cart_line[]
language plpgsql as $$
declare
    v_cart cart_line[];
begin
    perform check_list(p_field, p_lines, '{sku,location,quantity,sale}');
    v_cart := summed(array(
        select row(name_field(p_field, l, 'sku'), name_field(p_field, l, 'location', false),
                   coalesce(number_field(p_field, l, 'quantity', 1, max_quantity(), false), 1),
                   case when l ? 'sale' then coalesce(name_field(p_field, l, 'sale', false), '') end)::cart_line
        from jsonb_array_elements(p_lines) l));
    if cardinality(v_cart) > max_sales_in_cart() then
        perform refuse('invalid_request', format('%s must name at most %s sales', p_field, max_sales_in_cart()))
        from unnest(v_cart) l having count(distinct nullif(l.sale, '')) > max_sales_in_cart();
    end if;
    return v_cart;
end
$$;

-- The cart of a reservation in p_own_sale, in which no line names that sale.
create or replace function cart_in(p_own_sale text, p_lines cart_line[]) returns cart_line[]
language plpgsql immutable as $$
begin
    for n in 1 .. cardinality(p_lines) loop
        if (p_lines[n]).sale = coalesce(p_own_sale, '') then
            return summed(array(select row(l.sku, l.location, l.quantity, nullif(l.sale, (p_lines[n]).sale))::cart_line
                                from unnest(p_lines) l));
        end if;
    end loop;
    return p_lines;
end
$$;

-- For a key's hash. A line that names no sale has no such field.
create or replace function cart_json(p_cart cart_line[]) returns jsonb language sql stable
return (select jsonb_agg(case when l.sale is null then to_jsonb(l) - 'sale' else to_jsonb(l) end)
        from unnest(p_cart) l);

create or replace function skus_in(p_lines anyarray) returns text[] language sql immutable as $$
    select array(select distinct l.sku from unnest(p_lines) l order by 1)
$$;

-- The cart that asks for just these units.
create or replace function as_cart(p_lines reservation_line[], p_own_sale text) returns cart_line[]
language plpgsql immutable as $$
declare
    v_cart cart_line[];
    l reservation_line;
begin
    foreach l in array p_lines loop
        v_cart := array_append(v_cart, row(l.sku, l.location, l.quantity, line_sale(l.sale, p_own_sale))::cart_line);
    end loop;
    return v_cart;
end
$$;
