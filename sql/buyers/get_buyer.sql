create or replace function ids_of_buyer(p_shop text, p_buyer text) returns text[] language plpgsql as $$
begin
    return array(select r.id from reservations r
                 where r.buyer = p_buyer and r.shop = p_shop collate "POSIX" and not is_pointer(r.id)
                 order by r.id || '');
end
$$;

create or replace function earmark.get_buyer(buyer text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_ids text[];
    v_rows reservations[];
    v_stored jsonb;
begin
    perform check_access(shop, 'admin');
    v_ids := ids_of_buyer(shop, check_name('buyer', buyer));
    v_rows := with_queue_status(read_reservations(shop, v_ids[:10000]));
    select jsonb_build_object(
        'blocked', (select to_jsonb(b) - 'shop' from blocked_buyers b where b.shop = shop and b.buyer = buyer),
        'unmatched_payments', array(
            select to_jsonb(u) - 'shop' from unmatched_rows u
            where u.buyer = buyer and u.shop = shop collate "POSIX" and u.buyer <> '' order by u.created_at),
        'removed_reservations', array(
            select jsonb_build_object('id', m.id, 'created_at', m.created_at, 'metadata', m.metadata)
            from removed_reservations m
            where m.buyer = buyer and m.shop = shop collate "POSIX" and m.buyer <> '' order by m.created_at))
    into v_stored;
    if v_ids = '{}' and v_stored = '{"blocked": null, "unmatched_payments": [], "removed_reservations": []}' then
        perform refuse('not_found', format('nothing is stored about the buyer %s', quoted(buyer)));
    end if;
    return row('ok'::text, null::text, v_stored || jsonb_build_object(
        'buyer', buyer, 'reservation_count', cardinality(v_ids),
        'identities', array(select distinct unnest(r.identities) from unnest(v_rows) r order by 1),
        'codes', array(select distinct r.code from unnest(v_rows) r where r.code is not null order by 1),
        'reservations', array(
            select only_keys(to_jsonb(reservation_result(success(r))),
                             '{id,state,buyer,sale,version,lines,created_at,expires_at,confirmed_at,payment,metadata,'
                             'position,reason}')
            from unnest(v_rows) r where r.id is not null)));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.get_buyer is
    'All that is stored about a buyer. Past 10000 reservations, find_reservations() has the rest.';
