-- A sale's access codes. The admission checks and counts them.

create or replace function max_codes_in_call() returns integer language sql immutable return 100000;
create or replace function max_codes_in_sale() returns integer language sql immutable return 2000000;

-- 60 random bits, in letters and digits that do not look alike. The bytes that are left out have a UUID's fixed bits.
create or replace function new_codes(p_count integer) returns text[] language sql
return array(
    select (select string_agg(substr('ABCDEFGHJKLMNPQRSTUVWXYZ23456789', get_byte(k.bytes, b.at) % 32 + 1, 1)
                              || case when b.n in (4, 8) then '-' else '' end, '' order by b.n)
            from unnest('{0,1,2,3,4,5,9,10,11,12,13,14}'::integer[]) with ordinality b (at, n))
    from (select uuid_send(gen_random_uuid()) as bytes from generate_series(1, p_count) offset 0) k);

create or replace function check_codes(p_codes text[]) returns void language plpgsql as $$
begin
    perform check_number('the number of codes', cardinality(p_codes), 1, max_codes_in_call());
    perform check_name('codes', c) from unnest(p_codes) c where is_name(c) is not true;
    perform refuse('invalid_request', format(
        case when count(*) > 1 then 'codes has %s twice: case, spaces and hyphens are ignored'
             else 'codes: %s must have 1 to 64 characters besides spaces and hyphens' end, quoted(min(c))))
    from unnest(p_codes) c group by code_key(c) having count(*) > 1 or length(code_key(c)) not between 1 and 64;
end
$$;

create or replace function earmark.create_codes(
    key text, sale text, count bigint default null, codes text[] default null, max_uses bigint default 1,
    expires_at timestamptz default null, shop text default 'default'
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp
set work_mem = '64MB' as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
    v_keys text[];
    v_known text;
    v_total integer;
    v sales;
begin
    perform check_access(shop, 'admin');
    max_uses := check_number('max_uses', coalesce(max_uses, 1), 1, max_quantity());
    perform check_name('sale', sale), check_number('count', count, 1, max_codes_in_call(), false),
            check_time('expires_at', expires_at);
    if (count is null) = (codes is null) then
        perform refuse('invalid_request', 'give either count, to have codes made, or codes');
    elsif codes is not null then
        perform check_codes(codes);
    end if;
    if is_repeat(shop, key, jsonb_build_array('create_codes', sale, count, codes, max_uses, rfc3339(expires_at))) then
        return kept_answer(shop, key);
    end if;
    perform find_sale(shop, sale);
    codes := coalesce(codes, new_codes(count::integer));
    v_keys := code_keys(codes);

    v := lock_sale(shop, sale);
    if sale_state(v, v_now) = 'ended' then
        perform raise_refusal(sale_refusal(v, v_now));
    end if;
    v_total := check_number('the number of codes in a sale', v.codes + cardinality(codes), 1, max_codes_in_sale());
    select k.shown into v_known from unnest(codes, v_keys) k (shown, code)
    where (select true from access_codes c where c.shop = shop and c.sale = sale and c.code = k.code) limit 1;
    if found then
        perform refuse('invalid_request', format('the sale %s has the code %s already', quoted(sale), quoted(v_known)));
    end if;
    insert into access_codes (shop, sale, code, shown, max_uses, created_at, expires_at)
    select shop, sale, k.code, k.shown, max_uses, v_now, expires_at from unnest(codes, v_keys) k (shown, code)
    order by k.code collate "C";
    update sales s set codes = v_total where s.shop = shop and s.sale = sale;
    perform emit_change(shop, sale, jsonb_build_object('codes', v.codes), jsonb_build_object('codes', v_total));
    return keep_answer(shop, key, jsonb_build_object('codes', codes));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.create_codes is
    'Gives a sale up to 100000 access codes: count that it makes, or your own codes. The key makes it safe to repeat.';

create or replace function codes_from(p_shop text, p_sale text, p_from text, p_to text, p_max_rows bigint)
returns table (
    code text, uses bigint, max_uses integer, created_at timestamptz, expires_at timestamptz, revoked_at timestamptz
) language plpgsql as $$
begin
    return query
    select c.shown, coalesce((select k.units from quotas k
                              where k.shop = p_shop and k.scope = p_sale and k.kind = 'code' and k.holder = c.code), 0),
           c.max_uses, c.created_at, c.expires_at, c.revoked_at
    from access_codes c where c.shop = p_shop and c.sale = p_sale and c.code >= p_from and (c.code > p_to) is not true
    order by c.code limit p_max_rows;
end
$$;

create or replace function earmark.find_codes(
    sale text, after text default '', max_rows bigint default 100, shop text default 'default'
) returns table (
    code text, uses bigint, max_uses integer, created_at timestamptz, expires_at timestamptz, revoked_at timestamptz
) language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform check_access(shop, 'admin');
    perform check_number('max_rows', max_rows, 1, 10000), find_sale(shop, sale);
    return query select * from codes_from(shop, sale, code_key(coalesce(after, '')) || chr(1), null, max_rows);
end
$$;
comment on function earmark.find_codes is
    'A sale''s access codes in their order, each with its uses. Pass the last code as after for more.';

create or replace function earmark.revoke_code(sale text, code text, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
    v_key text;
    v_outcome text;
    v_code jsonb;
begin
    perform check_access(shop, 'admin');
    v_key := code_key(check_name('code', code));
    perform find_sale(shop, sale);
    update access_codes c set revoked_at = v_now
    where c.shop = shop and c.sale = sale and c.code = v_key and c.revoked_at is null;
    v_outcome := case when found then 'ok' else 'replayed' end;
    select to_jsonb(c) into v_code from codes_from(shop, sale, v_key, v_key, 1) c;
    if not found then
        perform refuse('not_found', format('the sale %s has no such code', quoted(sale)));
    elsif v_outcome = 'ok' then
        -- Without the code, which another sale may have too.
        perform emit_change(shop, sale, '{"code_revoked": false}', '{"code_revoked": true}');
    end if;
    return row(v_outcome, null::text, v_code);
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.revoke_code is
    'Lets nobody else in with an access code. The reservations that have used it stay as they are.';
