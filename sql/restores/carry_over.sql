-- `earmark restore --replace` takes from the database that it replaces what must not be undone: whatever was revoked,
-- deleted or blocked, money that is owed, and seeds that are public.

create or replace function lasting_facts() returns jsonb language plpgsql set search_path = earmark_core, pg_temp
set enable_seqscan = on as $$
begin
    return jsonb_build_object(
        'feeds', array(select jsonb_build_object('shop', f.shop, 'uid', f.uid) from feeds f),
        'has_gone_back', exists (select from restores r),
        'api_keys', array(select k from api_keys k where k.revoked_at is not null),
        'grants', array(select g from grants g),
        'signing_secrets', array(select s from signing_secrets s where s.revoked_at is not null),
        'webhooks', array(select e from endpoints e where e.kind = 'webhook'),
        'deleted_webhooks', array(select d from deleted_webhooks d),
        'blocked_buyers', array(select b from blocked_buyers b),
        'revoked_codes', array(select c from access_codes c where c.revoked_at is not null),
        'payments', array(select p from payments p where p.refusal is not null),
        'pending_payments', array(select p from pending_payments p),
        'seeds', array(select s.seed from sales s where s.drawn_at is not null));
end
$$;

-- The rows under p_name that are of these shops.
create or replace function facts_of(p_row anyelement, p_facts jsonb, p_name text, p_shops text[])
returns setof anyelement language sql stable as $$
    select r from jsonb_populate_recordset(p_row, p_facts -> p_name) r where to_jsonb(r) ->> 'shop' = any (p_shops)
$$;

create or replace function carry_access(p_facts jsonb, p_shops text[]) returns void language plpgsql as $$
declare
    v_grantee text;
begin
    insert into api_keys select * from facts_of(null::api_keys, p_facts, 'api_keys', p_shops)
    on conflict (hash) do update set revoked_at = coalesce(api_keys.revoked_at, excluded.revoked_at);
    insert into signing_secrets select * from facts_of(null::signing_secrets, p_facts, 'signing_secrets', p_shops)
    on conflict (shop, id) do update set secret = null, revoked_at = excluded.revoked_at;
    for v_grantee in
        delete from grants g
        where g.shop = any (p_shops || ''::text) and not exists (
            select from facts_of(null::grants, p_facts, 'grants', p_shops || ''::text) k
            where (k.grantee, k.shop, k.role) = (g.grantee, g.shop, g.role))
        returning g.grantee
    loop
        perform apply_privileges(v_grantee);
    end loop;
end
$$;

create or replace function carry_webhooks(p_facts jsonb, p_shops text[]) returns void language plpgsql as $$
declare
    v_later endpoints[] := array(select k from facts_of(null::endpoints, p_facts, 'webhooks', p_shops) k);
    v endpoints;
begin
    insert into deleted_webhooks select * from facts_of(null::deleted_webhooks, p_facts, 'deleted_webhooks', p_shops)
    on conflict do nothing;
    -- Version 0.1.0 left no trace of a deletion. But a database that never went back has had every webhook.
    for v in
        select * from endpoints e
        where e.kind = 'webhook' and e.shop = any (p_shops)
          and ((e.shop, e.id) in (select d.shop, d.id from deleted_webhooks d)
               or not (p_facts -> 'has_gone_back')::boolean
                  and (e.shop, e.id) not in (select k.shop, k.id from unnest(v_later) k))
    loop
        perform drop_endpoint(v);
    end loop;
    update endpoints e
    set url = k.url, secret = k.secret, old_secret = k.old_secret, old_secret_until = k.old_secret_until,
        disabled_reason = coalesce(nullif(k.disabled_reason, 'restored'), e.disabled_reason)
    from unnest(v_later) k where (k.shop, k.id) = (e.shop, e.id);
end
$$;

create or replace function carry_payments(p_facts jsonb, p_shops text[]) returns void language plpgsql as $$
declare
    v pending_payments;
    p payments;
begin
    for p in
        insert into payments as k select * from facts_of(null::payments, p_facts, 'payments', p_shops)
        on conflict (shop, payment, reservation) do update
        set refusal = excluded.refusal, settled_at = excluded.settled_at, settled_by = excluded.settled_by,
            note = excluded.note, buyer = excluded.buyer
        where k.refusal is not null and k.settled_at is null
          and (k.refusal <> excluded.refusal or excluded.settled_at is not null)
        returning k.*
    loop
        -- Its event was lost with the history, perhaps before it was delivered.
        if p.refusal <> 'not_found' and p.settled_at is null then
            perform emit_unmatched(p, (read_reservations(p.shop, array[p.reservation]))[1]);
        end if;
    end loop;
    for v in select * from facts_of(null::pending_payments, p_facts, 'pending_payments', p_shops) loop
        if exists (select from reservations r where r.shop = v.shop and r.id = v.reservation) then
            insert into pending_payments select v.* on conflict do nothing;
        else
            insert into payments (shop, payment, reservation, refusal, created_at)
            values (v.shop, v.payment, v.reservation, 'not_found', v.created_at) on conflict do nothing;
        end if;
    end loop;
end
$$;

-- A shop of the same name that has another feed is another installation's.
create or replace function carry_over(p_facts jsonb) returns void language plpgsql
set search_path = earmark_core, pg_temp set enable_seqscan = on as $$
declare
    v_shops text[] := array(select f.shop from feeds f, jsonb_populate_recordset(null::feeds, p_facts -> 'feeds') k
                            where (k.shop, k.uid) = (f.shop, f.uid));
    v_sale record;
begin
    if cardinality(v_shops) = 0 then
        return;
    end if;
    perform carry_access(p_facts, v_shops), carry_webhooks(p_facts, v_shops), carry_payments(p_facts, v_shops);
    insert into blocked_buyers select * from facts_of(null::blocked_buyers, p_facts, 'blocked_buyers', v_shops)
    on conflict do nothing;
    update access_codes c set revoked_at = k.revoked_at
    from facts_of(null::access_codes, p_facts, 'revoked_codes', v_shops) k
    where (c.shop, c.sale, c.code) = (k.shop, k.sale, k.code) and c.revoked_at is null;
    for v_sale in select s.shop, s.sale from sales s where s.drawn_at is null and p_facts -> 'seeds' ? s.seed loop
        perform reseed(v_sale.shop, v_sale.sale);
    end loop;
end
$$;
