-- Named limits: one limit over several sales, such as three a day. Their counters are in `quotas`.

create or replace function name_of_limit(p_shop text, p_id text) returns text language plpgsql as $$
begin
    return (select l.name from limits l where l.shop = p_shop and l.id = p_id);
end
$$;

-- Null where there is none.
create or replace function limit_named(p_shop text, p_name text, p_lock boolean) returns limits language plpgsql as $$
declare
    v limits;
begin
    if p_lock then
        perform from limits l
        where l.name = p_name and l.shop = p_shop collate "POSIX" and l.limit_per_buyer is not null for no key update;
    end if;
    select * into v from limits l
    where l.name = p_name and l.shop = p_shop collate "POSIX" and l.limit_per_buyer is not null;
    return v;
end
$$;

-- The sales that count against a limit now, or with p_live_at those of them that have not ended by then.
create or replace function sales_of_limit(p_shop text, p_id text, p_live_at timestamptz default null) returns text[]
language plpgsql as $$
declare
    v_sales text[] := (select l.sales from limits l where l.shop = p_shop and l.id = p_id);
begin
    return array(select k.sale from unnest(v_sales) k (sale)
                 where (select p_id = any (s.limits)
                               and (p_live_at is null or (s.ended_at is null and (s.ends_at <= p_live_at) is not true))
                        from sales s where s.shop = p_shop and s.sale = k.sale)
                 order by k.sale collate "C");
end
$$;

create or replace function limit_result(v limits, p_outcome text default 'ok', p_created boolean default false)
returns earmark.result language plpgsql as $$
begin
    return row(p_outcome, null::text, jsonb_build_object(
        'name', v.name, 'limit_per_buyer', v.limit_per_buyer, 'sales', sales_of_limit(v.shop, v.id),
        'created', p_created));
end
$$;

create or replace function no_limit(p_name text) returns outcome language sql stable
return refusal('not_found', format('there is no limit %s', quoted(p_name)));

-- The ids of the limits with these names, for a sale that is locked. Its earlier requests would be in no counter.
create or replace function join_limits(p_sale sales, p_names text[]) returns text[] language plpgsql as $$
declare
    v_shop text := p_sale.shop;
    v_sale text := p_sale.sale;
    v_ids text[];
    v_name text;
    v limits;
begin
    perform check_number('the number of limits', cardinality(p_names), 0, 10);
    foreach v_name in array array(select distinct check_name('limits', n) collate "C" from unnest(p_names) n order by 1)
    loop
        v := limit_named(v_shop, v_name, true);
        if v.id is null then
            perform refuse('unknown_limit', format('there is no limit %s: create it first', quoted(v_name)));
        elsif (v.id = any (p_sale.limits)) is not true and not is_untouched(v_shop, v_sale) then
            perform refuse('wrong_state', format('the sale %s has taken requests, so it cannot join the limit %s',
                                                 quoted(v_sale), quoted(v_name)));
        elsif v_sale <> all (v.sales) then
            perform check_number('the number of sales in a limit', cardinality(v.sales) + 1, 1, 1000);
            update limits l set sales = l.sales || v_sale where l.shop = v_shop and l.id = v.id;
        end if;
        v_ids := array_append(v_ids, v.id);
    end loop;
    return v_ids;
end
$$;

create or replace function emit_limit(v limits, p_before integer) returns void language plpgsql as $$
begin
    perform emit(v.shop, 'limit.changed', array[v.name], array[jsonb_build_object(
        'name', v.name, 'limit_per_buyer', v.limit_per_buyer, 'before', p_before, 'actor', actor())]);
end
$$;

create or replace function earmark.put_limit(name text, limit_per_buyer bigint, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_id text := left(replace(gen_random_uuid()::text, '-', ''), 12);
    v_before integer;
    v limits;
begin
    perform check_access(shop, 'admin');
    perform check_name('name', name), check_number('limit_per_buyer', limit_per_buyer, 1, max_quantity());
    while v.id is null loop
        insert into limits (shop, id, name, limit_per_buyer) values (shop, v_id, name, limit_per_buyer)
        on conflict do nothing;
        v := limit_named(shop, name, true);
    end loop;
    v_before := case when v.id <> v_id then v.limit_per_buyer end;
    if v_before = limit_per_buyer then
        return limit_result(v, 'replayed');
    end if;
    update limits l set limit_per_buyer = limit_per_buyer where l.shop = shop and l.id = v.id returning l.* into v;
    perform emit_limit(v, v_before);
    return limit_result(v, 'ok', v_before is null);
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.put_limit is
    'Creates or changes a limit over several sales, such as three units a day. '
    'A sale joins it with put_sale(limits => …), before its first request.';

create or replace function earmark.get_limit(name text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v limits;
begin
    perform check_access(shop, 'read');
    v := limit_named(shop, check_name('name', name), false);
    return case when v.id is null then refusal_row(null::earmark.result, no_limit(name)) else limit_result(v) end;
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.get_limit is 'A named limit, with the sales that count against it.';

create or replace function earmark.find_limits(
    after text default '', max_rows bigint default 100, shop text default 'default'
) returns table (name text, limit_per_buyer integer, sales text[])
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_limits limits[];
begin
    perform check_access(shop, 'read');
    perform check_number('max_rows', max_rows, 1, 10000);
    select array(select row(l.*)::limits from limits l
                 where l.shop = shop and l.name > coalesce(after, '') and l.limit_per_buyer > 0
                 order by l.name limit max_rows) into v_limits;
    return query select l.name collate "default", l.limit_per_buyer, sales_of_limit(shop, l.id) collate "default"
                 from unnest(v_limits) l;
end
$$;
comment on function earmark.find_limits is 'Named limits, in the order of their names.';

create or replace function earmark.delete_limit(name text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v limits;
    v_live text[];
    v_result earmark.result;
    v_before integer;
begin
    perform check_access(shop, 'admin');
    v := limit_named(shop, check_name('name', name), true);
    v_live := sales_of_limit(shop, v.id, clock_timestamp());
    if v.id is null then
        perform raise_refusal(no_limit(name));
    elsif cardinality(v_live) > 0 then
        perform refuse('wrong_state', format(
            'the sale %s counts against the limit %s: end it, or take the limit out of its limits', quoted(v_live[1]),
            quoted(name)));
    end if;
    v_result := limit_result(v);
    v_before := v.limit_per_buyer;
    update limits l set limit_per_buyer = null where l.shop = shop and l.id = v.id returning l.* into v;
    perform emit_limit(v, v_before);
    return v_result;
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.delete_limit is
    'Deletes a named limit that no live sale counts against. '
    'One that is made later under its name starts from nothing.';
