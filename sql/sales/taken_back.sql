-- A late confirm after a sale's end takes back units that the sale handed back, and counts in its figures.

create or replace function handed_back(p_shop text, p_sale text, p_sku text) returns bigint language plpgsql as $$
begin
    return (select coalesce(sum(i.handed_back), 0) from sale_items i
            where i.shop = p_shop and i.sale = p_sale and i.sku = p_sku);
end
$$;

-- The units may lie at other locations by now. This moves what the sale handed back elsewhere, in its figures alone,
-- until it has enough of it for all of the movements at this one's location.
create or replace function gather_handed_back(p_shop text, m movement, p_all movement[]) returns void
language plpgsql as $$
declare
    v_needed bigint := (select sum(k.quantity) from unnest(p_all) k
                        where (k.sale, k.sku, k.location) = (m.sale, m.sku, m.location));
    v_missing bigint;
    v_spare bigint;
    v_row record;
begin
    perform add_sale_item(p_shop, m.sale, m.sku, array[m.location], false);
    select v_needed - i.handed_back into v_missing from sale_items i
    where i.shop = p_shop and i.sale = m.sale and i.sku = m.sku and i.location = m.location;
    for v_row in
        select i.location, i.handed_back from sale_items i where i.shop = p_shop and i.sale = m.sale and i.sku = m.sku
        order by i.location
    loop
        v_spare := least(v_missing, v_row.handed_back - (select coalesce(sum(k.quantity), 0) from unnest(p_all) k
                                                         where (k.sale, k.sku, k.location)
                                                             = (m.sale, m.sku, v_row.location)));
        continue when v_spare <= 0;
        update sale_items i
        set quantity = i.quantity + case when i.location = m.location then v_spare else -v_spare end,
            handed_back = i.handed_back + case when i.location = m.location then v_spare else -v_spare end
        where i.shop = p_shop and i.sale = m.sale and i.sku = m.sku and i.location in (m.location, v_row.location);
        v_missing := v_missing - v_spare;
    end loop;
end
$$;

-- A late confirm's movements, with those of a sale that has handed back drawn from ordinary stock.
create or replace function taken_back(p_shop text, p_moves movement[]) returns movement[] language plpgsql as $$
declare
    m movement;
begin
    for n in 1 .. cardinality(p_moves) loop
        m := p_moves[n];
        continue when m.sale is null or is_live(p_shop, m.sale, m.sku);
        perform gather_handed_back(p_shop, m, p_moves);
        p_moves[n].source := 'available';
    end loop;
    return p_moves;
end
$$;

create or replace function is_live(p_shop text, p_sale text, p_sku text) returns boolean language plpgsql as $$
begin
    return exists (select from sale_items i
                   where i.shop = p_shop and i.sale = p_sale and i.sku = p_sku and i.live is not false);
end
$$;
