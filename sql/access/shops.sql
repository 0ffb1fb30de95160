create or replace function add_shop(p_shop text) returns boolean language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_uid text := left(md5(gen_random_uuid()::text), 16);
    v_source text := '/earmark/shops/' || (
        select string_agg(case when c ~ '[A-Za-z0-9._~-]' then c
                               else regexp_replace(upper(encode(convert_to(c, 'UTF8'), 'hex')), '(..)', '%\1', 'g') end,
                          '' order by n)
        from regexp_split_to_table(p_shop collate "C", '') with ordinality t (c, n));
begin
    insert into shops (shop, created_at, audit_due)
    values (p_shop, v_now, v_now + audit_interval()) on conflict do nothing;
    if not found then
        return false;
    end if;
    insert into locations (shop, location) values (p_shop, 'main');
    insert into feeds (shop, uid, source) values (p_shop, v_uid, v_source);
    insert into retention (shop) values (p_shop);
    return true;
end
$$;

create or replace function max_shops() returns integer language sql immutable return 100000;

-- An index entry holds 2704 bytes, and several keys are a shop and two names of up to 1020 bytes.
create or replace function check_new_shop(p_shop text) returns text language plpgsql as $$
begin
    if octet_length(check_name('shop', p_shop)) > 600 then
        perform refuse('invalid_request', 'shop must be at most 600 bytes');
    elsif (select count(*) from shops s where s.shop <> p_shop) >= max_shops() then
        perform refuse('invalid_request', format('there may be at most %s shops', max_shops()));
    end if;
    return p_shop;
end
$$;

create or replace function earmark.create_shop(shop text) returns earmark.result
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform check_installation_access();
    return row(case when add_shop(check_new_shop(shop)) then 'ok' else 'replayed' end, null::text,
               jsonb_build_object('shop', shop));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.create_shop is 'Creates a shop, with its location main.';

-- The one way in which ledger rows go.
create or replace function drop_shop(p_shop text) returns void
language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_table regclass;
begin
    perform set_for_transaction('earmark.dropping_shop', p_shop);
    delete from api_keys k where k.shop = p_shop;
    delete from grants g where g.shop = p_shop;
    -- Workers lock these rows first, so none can work in the shop from here on.
    delete from feeds f where f.shop = p_shop;
    delete from deadlines d where d.shop = p_shop;
    for v_table in select shop_tables() loop
        execute format('delete from %s where shop = $1', v_table) using p_shop;
    end loop;
end
$$;

create or replace function earmark.delete_shop(shop text, confirm text default null) returns earmark.result
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_grantees text[];
begin
    perform check_installation_access(), check_access(shop, 'admin');
    if confirm is distinct from shop then
        perform refuse('invalid_request', format(
            'this deletes all that the shop %s has, for good: to confirm, give its name a second time', quoted(shop)));
    end if;
    v_grantees := array(select g.grantee from grants g where g.shop = shop);
    perform drop_shop(shop);
    perform apply_privileges(g) from unnest(v_grantees) g;
    -- Every installation has it.
    perform add_shop(shop) where shop = 'default';
    return row('ok'::text, null::text, jsonb_build_object('shop', shop));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.delete_shop is
    'Deletes a whole shop for good, with its ledger, events, keys and grants. confirm must be its name again. '
    'The shop default is left empty.';

-- The tables whose key begins with the shop. `shops` comes first, though in a restored database it is not the oldest.
create or replace function shop_tables() returns setof regclass language sql stable as $$
    select i.indrelid::regclass
    from pg_index i
    join pg_class c on c.oid = i.indrelid
    join pg_attribute a on a.attrelid = i.indrelid and a.attnum = i.indkey[0]
    where i.indisprimary and a.attname = 'shop' and c.relnamespace = 'earmark_core'::regnamespace
      and c.relname !~ '_[0-9]+$'
    order by c.relname <> 'shops', c.relname in ('outbox', 'events'), i.indrelid
$$;
