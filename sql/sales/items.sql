-- A sale's items, and the units that are set aside for them.

-- The four names are one key, and an index entry holds 2704 bytes.
create or replace function add_sale_item(
    p_shop text, p_sale text, p_sku text, p_locations text[], p_live boolean default true
) returns void language plpgsql as $$
begin
    if exists (select from unnest(p_locations) l where octet_length(p_shop || p_sale || p_sku || l) > 2600) then
        perform refuse('invalid_request', format(
            'the names of the shop, the sale, %s and its location must be at most 2600 bytes together', quoted(p_sku)));
    end if;
    insert into sale_items (shop, sale, sku, location, live)
    select p_shop, p_sale, p_sku, unnest(p_locations), p_live on conflict do nothing;
end
$$;

-- How far the sale's units of an item are from p_line.quantity.
create or replace function change_of(p_shop text, p_sale text, p_line cart_line) returns bigint language plpgsql as $$
begin
    return p_line.quantity - (select coalesce(sum(i.quantity), 0) from sale_items i
                              where i.shop = p_shop and i.sale = p_sale and i.sku = p_line.sku
                                and i.location = coalesce(p_line.location, i.location));
end
$$;

-- Brings the sale's units of one item to p_line.quantity: at the line's location, or in total.
-- Answers whether anything changed.
create or replace function set_aside(p_shop text, p_sale text, p_line cart_line, p_ended boolean)
returns boolean language plpgsql as $$
declare
    v_change bigint := change_of(p_shop, p_sale, p_line);
    o offer;
    v_placed placement;
begin
    if p_ended then
        return v_change <> 0;
    elsif v_change = 0 then
        -- An item with no units yet still belongs to the sale.
        if p_line.sku = any (skus_of_sale(p_shop, p_sale)) then
            return false;
        end if;
        perform add_sale_item(p_shop, p_sale, p_line.sku, array[coalesce(p_line.location, 'main')]);
        return true;
    end if;

    o := case when v_change < 0 then read_offer(p_shop, p_sale, p_line.sku)
              else after_waiters(p_shop, read_offer(p_shop, null, p_line.sku)) end;
    v_placed := place(array[o], array[row(p_line.sku, p_line.location, abs(v_change))::cart_line], '{1}');
    if v_placed.lines is null then
        perform refuse('insufficient_stock', format(
            case when v_change > 0 then 'the sale needs %2$s more of %1$s, and %3$s are available'
                 else 'the sale would give back %2$s of %1$s, and only %3$s are not taken' end,
            quoted(p_line.sku), abs(v_change), (v_placed.refusal).fields #> '{lines,0,available}'));
    end if;

    perform add_sale_item(p_shop, p_sale, p_line.sku, array(select t.location from unnest(v_placed.lines) t));
    perform move(p_shop, 'set_aside', actor(), array(
        select case when v_change > 0 then movement(p_line.sku, t.location, p_sale, 'available', 'in_sales', t.quantity)
                    else movement(p_line.sku, t.location, p_sale, 'in_sales', 'available', t.quantity) end
        from unnest(v_placed.lines) t));
    return true;
end
$$;

create or replace function read_sale_items(p_items jsonb) returns cart_line[] language plpgsql as $$
declare
    v_lines cart_line[];
begin
    perform check_list('items', p_items, '{sku,location,quantity,limit_per_buyer}');
    v_lines := array(select row(name_field('items', i, 'sku'), name_field('items', i, 'location', false),
                                number_field('items', i, 'quantity', 0, max_quantity(),
                                             not i ? 'limit_per_buyer'))::cart_line
                     from jsonb_array_elements(p_items) i);
    perform number_field('items', i, 'limit_per_buyer', 1, max_quantity(), false) from jsonb_array_elements(p_items) i;
    perform refuse('invalid_request',
                   format('items names %s twice: give it once, or once for each location', quoted(l.sku)))
    from unnest(v_lines) l group by l.sku having count(*) > greatest(count(distinct l.location), 1);
    return v_lines;
end
$$;

-- Answers whether anything changed.
create or replace function put_sale_items(p_shop text, p_sale text, p_items jsonb, p_lines cart_line[], p_ended boolean)
returns boolean language plpgsql as $$
declare
    v_changed boolean := false;
    v_line cart_line;
    v_limit integer;
begin
    for n in 1 .. coalesce(cardinality(p_lines), 0) loop
        v_line := p_lines[n];
        v_limit := case when p_items -> n - 1 ? 'limit_per_buyer'
                        then (p_items -> n - 1 ->> 'limit_per_buyer')::numeric::integer
                        else (select min(i.limit_per_buyer) from sale_items i
                              where i.shop = p_shop and i.sale = p_sale and i.sku = v_line.sku) end;
        if v_line.quantity is not null then
            v_changed := set_aside(p_shop, p_sale, v_line, p_ended) or v_changed;
        elsif v_line.sku <> all (skus_of_sale(p_shop, p_sale)) then
            perform refuse('invalid_request',
                           format('items: quantity is required for %s, which is new to the sale', quoted(v_line.sku)));
        end if;
        update sale_items i set limit_per_buyer = v_limit
        where i.shop = p_shop and i.sale = p_sale and i.sku = v_line.sku and i.limit_per_buyer is distinct from v_limit;
        v_changed := v_changed or found;
    end loop;
    return v_changed;
end
$$;
