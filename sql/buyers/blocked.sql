create or replace function buyer_blocked(p_buyer text) returns outcome language sql stable
return refusal('forbidden', format('the buyer %s is blocked', quoted(p_buyer)), '{"buyer_blocked": true}');

create or replace function blocked_among(p_shop text, p_buyers text[]) returns text[] language plpgsql as $$
begin
    if not exists (select from blocked_buyers b where b.shop = p_shop) then
        return '{}'::text[];
    end if;
    return array(select k.buyer from (select unnest(p_buyers) as buyer) k
                 where (select true from blocked_buyers b where b.shop = p_shop and b.buyer = k.buyer));
end
$$;

create or replace function earmark.block_buyer(buyer text, reason text default null, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
    v_actor text := actor();
    v_created boolean;
    v blocked_buyers;
begin
    perform check_access(shop, 'admin');
    perform check_name('buyer', buyer), check_note('reason', reason);
    insert into blocked_buyers (shop, buyer, blocked_at, blocked_by)
    values (shop, buyer, v_now, v_actor) on conflict do nothing;
    v_created := found;
    update blocked_buyers b set reason = coalesce(reason, b.reason) where b.shop = shop and b.buyer = buyer
    returning b.* into v;
    return row('ok'::text, null::text, to_jsonb(v) - 'shop' || jsonb_build_object('created', v_created));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.block_buyer is
    'Gives the buyer no more units, in any sale or in ordinary stock. release_all(buyer => …) takes back their holds.';

create or replace function earmark.unblock_buyer(buyer text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
begin
    perform check_access(shop, 'admin');
    perform check_name('buyer', buyer);
    delete from blocked_buyers b where b.shop = shop and b.buyer = buyer;
    return row(case when found then 'ok' else 'replayed' end, null::text, jsonb_build_object('buyer', buyer));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.unblock_buyer is 'Lets a blocked buyer reserve again.';
