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
create or replace function change_of(p_shop text, p_sale text, p_line stock_line) returns bigint language plpgsql as $$
begin
    return p_line.quantity - (select coalesce(sum(i.quantity), 0) from sale_items i
                              where i.shop = p_shop and i.sale = p_sale and i.sku = p_line.sku
                                and i.location = coalesce(p_line.location, i.location));
end
$$;

-- Moves units of one item into a sale, or with a p_sign of -1 out of it.
create or replace function resize(p_shop text, p_sale text, p_actor text, p_lines reservation_line[], p_sign integer)
returns void language plpgsql as $$
declare
    v_sku text := (p_lines[1]).sku;
begin
    if p_sign > 0 then
        -- A row that only said that the item belongs to the sale would be tried first by every hold.
        delete from sale_items i where i.shop = p_shop and i.sale = p_sale and i.sku = v_sku and i.quantity = 0;
    end if;
    perform add_sale_item(p_shop, p_sale, v_sku, array(select t.location from unnest(p_lines) t));
    perform move(p_shop, 'set_aside', p_actor, array(
        select case when p_sign > 0 then movement(t.sku, t.location, p_sale, 'available', 'in_sales', t.quantity)
                    else movement(t.sku, t.location, p_sale, 'in_sales', 'available', t.quantity) end
        from unnest(p_lines) t));
end
$$;

-- Brings the sale's units of one item to p_line.quantity: at the line's location, or in total.
-- Answers whether anything changed.
create or replace function set_aside(p_shop text, p_sale text, p_line stock_line, p_ended boolean)
returns boolean language plpgsql as $$
declare
    v_change bigint := change_of(p_shop, p_sale, p_line);
    o offer;
    v_placed placement;
begin
    if p_ended then
        return v_change <> 0 or p_line.sku <> all (skus_of_sale(p_shop, p_sale));
    elsif v_change = 0 then
        -- An item with no units yet still belongs to the sale.
        if p_line.sku = any (skus_of_sale(p_shop, p_sale)) then
            return false;
        end if;
        perform add_sale_item(p_shop, p_sale, p_line.sku, array[coalesce(p_line.location, 'main')]);
        return true;
    elsif (terms_of(p_shop, p_sale, p_line.sku)).withdrawn then
        perform refuse('wrong_state', format(
            '%s is withdrawn from the sale, so its quantity changes only with "withdrawn": false', quoted(p_line.sku)));
    end if;

    o := case when v_change < 0 then read_offer(p_shop, p_sale, p_line.sku)
              else after_waiters(p_shop, read_offer(p_shop, null, p_line.sku)) end;
    v_placed := place_line(o, p_line.location, abs(v_change));
    if v_placed.lines is null then
        perform refuse('insufficient_stock', format(
            case when v_change > 0 then 'the sale needs %2$s more of %1$s, and %3$s are available'
                 else 'the sale would give back %2$s of %1$s, and only %3$s are not taken' end,
            quoted(p_line.sku), abs(v_change), (v_placed.refusal).fields #> '{lines,0,available}'));
    end if;

    perform resize(p_shop, p_sale, actor(), v_placed.lines, sign(v_change)::integer);
    return true;
end
$$;

create or replace function put_quantity(p_sale sales, p_line stock_line, p_ended boolean) returns boolean
language plpgsql as $$
begin
    if not awaits_allocation(p_sale) or (terms_of(p_sale.shop, p_sale.sale, p_line.sku)).withdrawn then
        return set_aside(p_sale.shop, p_sale.sale, p_line, p_ended);
    end if;
    perform plan_units(p_sale.shop, p_sale.sale, p_line) where not p_ended;
    return p_ended;
end
$$;

-- An entry that has no quantity sets terms alone.
create or replace function read_sale_items(p_items jsonb) returns stock_line[] language plpgsql as $$
declare
    v_lines stock_line[];
begin
    perform check_list('items', p_items, '{sku,location,quantity}' || item_term_names());
    v_lines := array(select row(name_field('items', i, 'sku'), name_field('items', i, 'location', false),
                                number_field('items', i, 'quantity', 0, max_quantity(),
                                             not i ?| item_term_names()))::stock_line
                     from jsonb_array_elements(p_items) i);
    perform refuse('invalid_request',
                   format('items names %s twice: give it once, or once for each location', quoted(l.sku)))
    from unnest(v_lines) l group by l.sku having count(*) > greatest(count(distinct l.location), 1);
    return v_lines;
end
$$;

-- Answers whether anything changed.
create or replace function put_quantities(p_sale sales, p_lines stock_line[], p_ended boolean) returns boolean
language plpgsql as $$
declare
    v_lines stock_line[] := array(select l from unnest(p_lines) l where l.quantity is not null);
    v_kit text := kit_among(p_sale.shop, skus_in(v_lines));
    v_changed boolean := false;
    v_line stock_line;
begin
    if v_kit is not null then
        perform refuse('invalid_request', format(
            '%s is a kit, and has no units to set aside: give its components a quantity, and list it in kits',
            quoted(v_kit)));
    end if;
    foreach v_line in array v_lines loop
        v_changed := put_quantity(p_sale, v_line, p_ended) or v_changed;
    end loop;
    return v_changed;
end
$$;
