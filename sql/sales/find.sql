create or replace function earmark.get_sale(sale text, shop text default 'default')
returns earmark.sale_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform check_access(shop, 'read');
    return sale_result(shop, sale);
exception when sqlstate 'EM000' then
    return refused(null::earmark.sale_result, sqlerrm);
end
$$;
comment on function earmark.get_sale is 'A sale, with its state and each item''s figures and sell-through.';

drop function if exists earmark.find_sales(text, bigint, text);
create or replace function earmark.find_sales(
    after text default '', max_rows bigint default 100, shop text default 'default', state text default null,
    since timestamptz default null, until timestamptz default null, q text default null, by_start boolean default false,
    newest_first boolean default false
) returns setof earmark.sale_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
    v_after text := coalesce(after, '');
    v_direction integer := case when newest_first then -1 when by_start then 1 else 0 end;
    v_after_start timestamptz;
    v_needle text := folded(q);
    v_sales text[];
begin
    perform check_access(shop, 'read');
    perform check_number('max_rows', max_rows, 1, 10000), check_name('q', q, false), check_time('since', since),
            check_time('until', until);
    if state not in ('scheduled', 'open', 'paused', 'ended') then
        perform refuse('invalid_request', 'state must be one of scheduled, open, paused, ended');
    elsif until < since then
        perform refuse('invalid_request', 'until must not be before since');
    elsif v_direction <> 0 and v_after <> '' then
        select coalesce(s.starts_at, s.created_at) into v_after_start from sales s
        where s.shop = shop and s.sale = after;
        if not found then
            perform refuse('invalid_request', 'after must be the name of a sale');
        end if;
    end if;

    v_sales := array(
        select s.sale
        from sales s, lateral (select v_direction * extract(epoch from coalesce(s.starts_at, s.created_at))) k (start)
        where s.shop = shop
          and (v_after = ''
               or (k.start, s.sale) > (coalesce(v_direction * extract(epoch from v_after_start), 0), v_after))
          and (state is null or sale_state(row(s.*)::sales, v_now) = state)
          and (least(s.ends_at, s.ended_at) <= since or coalesce(s.presale_at, s.starts_at, s.created_at) >= until)
              is not true
          and (q is null or strpos(folded(s.sale), v_needle) > 0)
        order by k.start, s.sale limit max_rows);
    return query select r.* from unnest(v_sales) k (sale), sale_result(shop, k.sale) r;
end
$$;
comment on function earmark.find_sales is
    'Sales in the order of their names, or with by_start of their starts, or with newest_first the latest start first: '
    'perhaps only those in a state, those that are on at some time from since to before until, or those whose name '
    'contains q. Pass the last name as after for more.';
