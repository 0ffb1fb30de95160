-- The units of a movement from p_skip on, p_take of them, with the reservations that they belong to.
create or replace function part_of(p_move movement, p_skip bigint, p_take bigint, p_target account)
returns movement language sql immutable
return (select row(p_move.sku, p_move.location, p_move.sale, p_move.source, p_target, p_take,
                   array_agg(r.id order by r.n), array_agg(r.share::integer order by r.n), p_move.reason,
                   p_move.reference, p_move.order_sale, null, null)::movement
        from (select u.id, u.n, least(sum(u.quantity) over (order by u.n), p_skip + p_take)
                              - greatest(sum(u.quantity) over (order by u.n) - u.quantity, p_skip) as share
              from unnest(p_move.reservations, p_move.quantities) with ordinality u (id, quantity, n)) r
        where r.share > 0);

-- Where every freed or new unit goes: to pay off a shortfall, then to its sale while that lasts,
-- then to ordinary stock. Fills in the targets. Units that have one, since they are not restocked,
-- only pay a shortfall first.
create or replace function route(p_shop text, p_moves movement[])
returns movement[] language plpgsql as $$
declare
    v_routed movement[] := '{}'::movement[];
    v_row record;
    v_move movement;
    v_place text[];
    v_owed bigint;
    v_paid bigint;
begin
    for v_row in
        select row(m.*)::movement as move,
               (select s.shortfall from stock s
                where s.shop = p_shop and s.sku = m.sku and s.location = m.location) as shortfall,
               m.sale is not null and (select s.live from sale_items s
                   where s.shop = p_shop and s.sale = m.sale and s.sku = m.sku and s.location = m.location) as live
        from unnest(p_moves) m order by m.sku, m.location, m.sale nulls first
    loop
        v_move := v_row.move;
        v_move.target := coalesce(v_move.target, case when v_row.live then 'in_sales' else 'available' end::account);
        if v_row.shortfall > 0 then
            if v_place is distinct from array[v_move.sku, v_move.location] then
                v_place := array[v_move.sku, v_move.location];
                v_owed := v_row.shortfall;
            end if;
            v_paid := least(v_owed, v_move.quantity);
            v_owed := v_owed - v_paid;
            if v_paid > 0 then
                v_routed := array_append(v_routed, part_of(v_move, 0, v_paid, 'shortfall'));
                v_move := part_of(v_move, v_paid, v_move.quantity - v_paid, v_move.target);
            end if;
        end if;
        if v_move.quantity > 0 then
            v_routed := array_append(v_routed, v_move);
        end if;
    end loop;
    return v_routed;
end
$$;

-- Of routed new units, those that would become available first make good what live sales have lost there. The sales
-- take turns in the opposite order to drain()'s, so a count that is corrected leaves each as it was.
create or replace function make_good(p_shop text, p_moves movement[]) returns movement[] language plpgsql as $$
declare
    v_row record;
    v_units bigint;
begin
    for v_row in
        select m.n, m.sku, m.location, i.sale, i.lost
        from (select k.ordinality::integer as n, k.sku, k.location from unnest(p_moves) with ordinality k
              where k.target = 'available') m,
        lateral (select i.sale, i.lost from sale_items i
                 where i.shop = p_shop and i.sku = m.sku and i.location = m.location collate "POSIX" and i.live
                   and i.lost > 0 offset 0) i
        order by (select array[coalesce(s.starts_at, s.created_at), s.created_at] from sales s
                  where s.shop = p_shop and s.sale = i.sale)
    loop
        v_units := least(v_row.lost, (p_moves[v_row.n]).quantity);
        p_moves[v_row.n].quantity := (p_moves[v_row.n]).quantity - v_units;
        p_moves := p_moves || movement(v_row.sku, v_row.location, v_row.sale, 'outside', 'in_sales', v_units);
    end loop;
    return array(select m from unnest(p_moves) m where m.quantity > 0);
end
$$;

-- Where missing units come from: ordinary stock, then sales (the latest first), then shortfall.
create or replace function drain(p_shop text, p_missing stock_line[]) returns movement[] language plpgsql as $$
declare
    v_moves movement[] := '{}'::movement[];
    v_row record;
    v_sale record;
    v_left bigint;
begin
    for v_row in
        select l.sku, l.location, l.quantity, s.available, s.in_sales
        from unnest(p_missing) l,
        lateral (select s.available, s.in_sales from stock s
                 where s.shop = p_shop and s.sku = l.sku and s.location = l.location limit 1) s
    loop
        v_left := greatest(v_row.quantity - v_row.available, 0);
        if v_row.available > 0 then
            v_moves := array_append(
                v_moves, movement(v_row.sku, v_row.location, null, 'available', 'outside', v_row.quantity - v_left));
        end if;
        if v_left > 0 and v_row.in_sales > 0 then
            for v_sale in
                select i.sale, i.available from sale_items i
                where i.shop = p_shop and i.sku = v_row.sku and i.location = v_row.location and i.live
                  and i.available > 0
                order by (select array[coalesce(s.starts_at, s.created_at), s.created_at] from sales s
                          where s.shop = p_shop and s.sale = i.sale) desc
            loop
                v_moves := array_append(v_moves, movement(
                    v_row.sku, v_row.location, v_sale.sale, 'in_sales', 'outside', least(v_left, v_sale.available)));
                v_left := v_left - least(v_left, v_sale.available);
                exit when v_left = 0;
            end loop;
        end if;
        if v_left > 0 then
            v_moves := array_append(v_moves, movement(v_row.sku, v_row.location, null, 'shortfall', 'outside', v_left));
        end if;
    end loop;
    return v_moves;
end
$$;
