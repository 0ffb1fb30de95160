-- Erasing a buyer. Their orders stay, under a name that is drawn at random.

-- What the buyer still has open, in words, or null.
create or replace function still_open(p_shop text, p_buyer text, p_rows reservations[]) returns text
language plpgsql as $$
declare
    v_payment text := (select min(u.payment || '') from unmatched_rows u
                       where u.buyer = p_buyer and u.shop = p_shop collate "POSIX" and u.buyer <> ''
                         and u.settled_at is null);
    v_live_sale text;
    r reservations;
begin
    foreach r in array with_queue_status(p_rows) loop
        if r.state = 'held' then
            return format('the open hold %s', quoted(r.id));
        elsif r.state = 'queued' then
            return format('a place in a queue, %s', quoted(r.id));
        elsif not is_finished(r) then
            return format('unshipped units in the order %s', quoted(r.id));
        elsif r.state = 'confirmed' and v_live_sale is null then
            v_live_sale := (select format('the purchase %s in the sale %s, %s', quoted(r.id), quoted((k.s).sale),
                                          case (k.s).kind when 'limit' then 'whose named limit has a live sale'
                                                          else 'which has not ended' end)
                            from (select unnest(scope('sale', r.sale) || r.scopes) as s offset 0) k
                            where is_in_use(p_shop, k.s) limit 1);
        end if;
    end loop;
    return coalesce('the unsettled payment ' || quoted(v_payment), v_live_sale);
end
$$;

-- The buyer's counters go to the alias. An identity's may be other buyers' too, and only give back this one's share.
create or replace function erase_from_counters(p_shop text, p_rows reservations[], p_alias text) returns void
language plpgsql as $$
declare
    v_keys quotas[] := counters_among(p_shop, p_rows);
    v_tallies tally[] := tallies_of(p_shop, p_rows);
begin
    perform lock_counters(p_shop, v_tallies);
    perform give_back_to(p_shop, array(select t from unnest(v_tallies) t where is_of_identity((t.counter).kind)),
                         p_rows, null),
            forget_uses(p_shop, p_rows), drop_empty_counters(p_shop, v_keys);
    update quotas k set holder = p_alias from unnest(v_keys) u
    where u.kind in ('buyer', 'limit buyer') and k.shop = p_shop collate "POSIX" and k.ctid = (
        select s.ctid from quotas s
        where s.shop = p_shop and s.scope = u.scope and s.kind = u.kind and s.holder = u.holder);
end
$$;

create or replace function earmark.erase_buyer(buyer text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_alias text := 'erased-' || left(replace(gen_random_uuid()::text, '-', ''), 12);
    v_ids text[];
    v_id text;
    v_rows reservations[];
    v_names text[];
    v_open text;
    v_touched timestamptz[];
    v_row record;
    v_was_blocked boolean;
begin
    perform check_access(shop, 'admin');
    v_ids := ids_of_buyer(shop, check_name('buyer', buyer));
    perform await_reservation(shop, i) from unnest(v_ids) i;
    perform expire_ids(shop, v_ids, clock_timestamp(), null, '{}') where not is_stopped(shop);
    v_rows := array_remove(read_reservations(shop, v_ids), null);
    v_open := still_open(shop, buyer, v_rows);
    if v_open is not null then
        perform refuse('wrong_state', format('the buyer %s cannot be erased yet: they have %s', quoted(buyer), v_open));
    end if;

    v_names := buyer || array(select distinct unnest(r.identities) from unnest(v_rows) r);
    select array_agg(r.id), array_agg(coalesce(r.changed_at, r.created_at)) into v_ids, v_touched from unnest(v_rows) r;
    perform erase_from_counters(shop, v_rows, v_alias);
    -- A counter that it has waited for may include one more by now.
    perform refuse('wrong_state', format('the buyer %s cannot be erased yet: they have just made the reservation %s',
                                         quoted(buyer), quoted(i)))
    from unnest(ids_of_buyer(shop, buyer)) i where (i = any (v_ids)) is not true;
    update reservations r set buyer = v_alias, metadata = null, identities = null, counted_identities = null
    where r.buyer = buyer and r.shop = shop collate "POSIX"
      and (case when is_pointer(r.id) then r.reason collate "C" else r.id end = any (v_ids)) is true;
    for v_row in
        update removed_reservations m set buyer = v_alias, metadata = null
        where m.buyer = buyer and m.shop = shop collate "POSIX" and m.buyer <> '' returning m.id, m.created_at
    loop
        v_ids := array_append(v_ids, v_row.id);
        v_touched := array_append(v_touched, 'infinity');
    end loop;
    for v_row in
        update payments p set buyer = v_alias, note = null
        where p.buyer = buyer and p.shop = shop collate "POSIX" and p.buyer <> ''
        returning p.reservation as id, p.created_at
    loop
        v_ids := array_append(v_ids, v_row.id);
        v_touched := array_append(v_touched, v_row.created_at);
    end loop;
    -- A payment that came before its reservation has no buyer.
    foreach v_id in array coalesce(v_ids, '{}') loop
        update payments p set note = null
        where p.shop = shop collate "POSIX" and p.reservation = v_id collate "POSIX" and coalesce(p.refusal, '') <> ''
          and p.buyer is null and p.note is not null;
    end loop;
    delete from blocked_buyers b where b.shop = shop and b.buyer = buyer;
    v_was_blocked := found;

    v_ids := array(select distinct i collate "C" from unnest(v_ids) i order by 1);
    if v_ids = '{}' and not v_was_blocked then
        return row('replayed'::text, null::text, '{"alias": null, "reservations": []}'::jsonb);
    end if;
    -- An event's time is a little after that of its change. An audit's has the shop as its subject.
    perform halt_deliveries(shop, (select max(t) from unnest(v_touched) t) + interval '1 minute');
    perform erase_from_events(shop, v_ids || shop, v_names, v_alias),
            erase_from_copies(shop, v_ids || shop, v_names, v_alias);
    perform emit(shop, 'buyer.erased', array[v_alias],
                 array[jsonb_build_object('alias', v_alias, 'reservations', v_ids, 'actor', actor())]);
    return row('ok'::text, null::text, jsonb_build_object('alias', v_alias, 'reservations', v_ids));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.erase_buyer is
    'Erases a buyer''s name, identities and metadata from every table, for good. Their orders stay, under an alias. '
    'It is refused while they have anything open, or a purchase in a live sale.';
