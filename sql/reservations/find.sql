-- The ids of the matching reservations, in order. Each filter has its own way in: payments and
-- buyers by index, a sale through its buyers, holds through the deadlines.
create or replace function matching_ids(
    p_shop text, p_buyer text, p_sale text, p_state state, p_payment text, p_after text, p_max_rows bigint
) returns text[] language plpgsql as $$
declare
    v_candidates text[];
    v_sales text[];
begin
    if p_payment is not null then
        v_candidates := array(select r.id from reservations r where r.shop = p_shop and r.payment = p_payment);
    elsif p_buyer is not null then
        v_sales := case when p_sale is null then '{""}' || array(select s.sale from sales s where s.shop = p_shop) else array[p_sale] end;
        v_candidates := array(select (select b.first_id from buyers b where b.shop = p_shop and b.sale = k.sale and b.buyer = p_buyer)
                              from unnest(v_sales) k (sale))
                     || array(select unnest(array(select r.id from reservations r where r.shop = p_shop and coalesce(r.sale, '') = k.sale
                                                                                    and r.buyer = p_buyer and not r.is_first))
                              from unnest(v_sales) k (sale));
    elsif p_sale is not null then
        v_candidates := array(select b.first_id from buyers b where b.shop = p_shop and b.sale = p_sale and b.first_id > p_after)
                     || array(select r.id from reservations r where r.shop = p_shop and coalesce(r.sale, '') = p_sale and not r.is_first);
    elsif p_state = 'held' then
        v_candidates := array(select unnest(d.ids) from deadlines d where d.shop = p_shop);
    else
        return array(select r.id from reservations r where r.shop = p_shop and r.id > p_after and r.state = coalesce(p_state, r.state)
                     order by r.id limit p_max_rows);
    end if;

    return array(
        select k.id from (select distinct id collate "C" from unnest(v_candidates) id where id collate "C" > p_after order by 1 offset 0) k
        where (select r.state = coalesce(p_state, r.state) and r.buyer = coalesce(p_buyer, r.buyer) and (p_sale is null or r.sale = p_sale)
               from reservations r where r.shop = p_shop and r.id = k.id)
        limit p_max_rows);
end
$$;

create or replace function earmark.get_reservation(id text, shop text default 'default')
returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform admit(shop, 'read'), await_standby(shop);
    return reservation_result((standing(array[find_reservation(shop, check_name('id', id))]))[1]);
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.get_reservation is 'A reservation, by its id. One that waits has its position.';

create or replace function earmark.find_reservations(
    buyer text default null, sale text default null, state text default null, payment text default null,
    after text default '', max_rows bigint default 100, shop text default 'default'
) returns setof earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_ids text[];
begin
    perform admit(shop, 'read'), await_standby(shop);
    perform check_name('buyer', buyer, false), check_name('sale', sale, false), check_name('payment', payment, false),
            check_number('max_rows', max_rows, 1, 10000);
    if state <> all (enum_range(null::earmark_core.state)::text[]) then
        perform refuse('invalid_request', 'state must be one of ' || array_to_string(enum_range(null::earmark_core.state), ', '));
    end if;
    v_ids := matching_ids(shop, buyer, sale, state::earmark_core.state, payment, coalesce(after, ''), max_rows);
    return query select r.* from unnest(standing(read_reservations(shop, v_ids))) k, reservation_result(k) r where k.id is not null;
end
$$;
comment on function earmark.find_reservations is
    'Reservations by buyer, sale, state or payment, in the order of their ids. On a large shop it is much faster than filtering the view.';
