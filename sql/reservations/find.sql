-- Those of the reservations that match, in the order of the ids.
create or replace function matching_among(
    p_shop text, p_ids text[], p_buyer text, p_sale text, p_state state, p_max_rows bigint
) returns text[] language plpgsql as $$
begin
    return array(
        select k.id from (select distinct unnest(p_ids) collate "C" as id order by 1 offset 0) k
        where (select r.state = coalesce(p_state, r.state) and r.buyer = coalesce(p_buyer, r.buyer)
                      and (p_sale is null or r.sale = p_sale)
               from reservations r where r.shop = p_shop and r.id = k.id)
        limit p_max_rows);
end
$$;

-- The next time of creation, from p_from on, of holds or else of a sale's reservations, with the ids of that time.
-- With sorts enabled, a plan made on an empty table reads all of a shop's deadlines instead.
create or replace function next_created(
    p_shop text, p_sale text, p_holds boolean, p_skus text[], p_from timestamptz,
    out created timestamptz, out found_ids text[]
) language plpgsql set enable_sort = off as $$
begin
    if p_holds then
        select d.created_at into created from deadlines d
        where d.shop = p_shop and d.size > 0 and d.created_at >= p_from and (p_skus is null or d.skus && p_skus)
        order by d.created_at limit 1;
        found_ids := array(select unnest(d.ids) from (
            select d.ids from deadlines d
            where d.shop = p_shop and d.size > 0 and d.created_at between created and created
            order by d.created_at) d);
    else
        select a.created_at into created from arrivals a
        where a.shop = p_shop and a.sale = p_sale and a.created_at >= p_from order by a.created_at limit 1;
        found_ids := array(select unnest(a.ids) from arrivals a
                           where a.shop = p_shop and a.sale = p_sale and a.created_at = created);
    end if;
end
$$;

-- A page of a sale's reservations, or of holds, oldest first. It reads the rows that batches have left.
create or replace function ids_by_creation(p_shop text, p_sale text, p_state state, p_after text, p_max_rows bigint)
returns text[] language plpgsql as $$
declare
    v_after_created timestamptz := '-infinity'::timestamptz;
    v_ids text[] := '{}'::text[];
    v_skus text[] := case when p_state = 'held' and p_sale is not null then skus_of_sale(p_shop, p_sale) end;
    v_next record;
begin
    if p_after is not null then
        select r.created_at into v_after_created from reservations r where r.shop = p_shop and r.id = p_after;
        if not found then
            perform refuse('invalid_request', 'after must be the id of a reservation');
        end if;
    end if;
    v_next := next_created(p_shop, p_sale, p_state = 'held', v_skus, v_after_created);
    while v_next.created is not null loop
        v_ids := v_ids || matching_among(
            p_shop, array(select k.id from unnest(v_next.found_ids) k (id)
                          where v_next.created > v_after_created or k.id collate "C" > p_after),
            null, p_sale, p_state, p_max_rows - cardinality(v_ids));
        exit when cardinality(v_ids) = p_max_rows;
        v_next := next_created(p_shop, p_sale, p_state = 'held', v_skus, v_next.created + interval '1 microsecond');
    end loop;
    return v_ids;
end
$$;

-- The ids of a page of the matching reservations. Each filter has its own way in.
create or replace function matching_ids(
    p_shop text, p_buyer text, p_sale text, p_state state, p_payment text, p_after text, p_max_rows bigint
) returns text[] language plpgsql as $$
declare
    v_after text collate "C" := coalesce(p_after, '');
    v_ids text[];
begin
    if p_payment is not null then
        v_ids := array(select p.reservation from payments p
                       where p.shop = p_shop and p.payment = p_payment and p.reservation > v_after
                         and p.refusal is null);
    elsif p_buyer is not null then
        v_ids := array(select r.id from reservations r
                       where r.buyer = p_buyer and r.shop = p_shop collate "POSIX" and (r.id > v_after) is true);
    elsif p_sale is not null or p_state = 'held' then
        return ids_by_creation(p_shop, p_sale, p_state, p_after, p_max_rows);
    else
        return array(select r.id from reservations r
                     where r.shop = p_shop and r.id > v_after and r.state = coalesce(p_state, r.state)
                     order by r.id limit p_max_rows);
    end if;
    return matching_among(p_shop, v_ids, p_buyer, p_sale, p_state, p_max_rows);
end
$$;

create or replace function earmark.get_reservation(id text, shop text default 'default')
returns earmark.reservation_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform check_access(shop, 'read'), await_standby(shop);
    return reservation_result(success((with_queue_status(array[find_reservation(shop, check_name('id', id))]))[1]));
exception when sqlstate 'EM000' then
    return refused(null::earmark.reservation_result, sqlerrm);
end
$$;
comment on function earmark.get_reservation is 'A reservation, by its id. One that waits has its position.';

create or replace function earmark.find_reservations(
    buyer text default null, sale text default null, state text default null, payment text default null,
    after text default '', max_rows bigint default 100, shop text default 'default'
) returns setof earmark.reservation_result
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_ids text[];
begin
    perform check_access(shop, 'read'), await_standby(shop);
    perform check_name('buyer', buyer, false), check_name('sale', sale, false), check_name('payment', payment, false),
            check_number('max_rows', max_rows, 1, 10000);
    if state <> all (enum_range(null::earmark_core.state)::text[]) then
        perform refuse('invalid_request',
                       'state must be one of ' || array_to_string(enum_range(null::earmark_core.state), ', '));
    end if;
    v_ids := matching_ids(shop, buyer, sale, state::earmark_core.state, payment, nullif(after, ''), max_rows);
    return query
    select r.* from unnest(with_queue_status(read_reservations(shop, v_ids))) k, reservation_result(success(k)) r
    where k.id is not null;
end
$$;
comment on function earmark.find_reservations is
    'Reservations by buyer, sale, state or payment. Pass the last id as after for more. '
    'On a large shop it is much faster than filtering the view.';
