-- An error for each new name that is another spelling of one in use, or of an earlier new one. Those of an export
-- were told apart by the shop that it came from.
create or replace function look_alikes(
    p_field text, p_new text[], p_lines bigint[], p_in_use text[], p_from_export boolean
) returns remark[] language sql stable as $$
    select array_agg(row(n.line, format(
        'the %s %s differs from %s only in case, width or Unicode form; spell it that way, or if it is another one, %s',
        p_field, quoted(n.name), quoted(n.first),
        case when p_field = 'location' and n.name = 'main' then 'transfer or adjust units into it first'
             else 'make it first' end))::remark)
    from (select k.name, k.line, first_value(k.name) over alike as first, first_value(k.line) over alike as first_line
          from (select unnest(p_new) as name, unnest(p_lines) as line union all select unnest(p_in_use), null) k
          window alike as (partition by folded(k.name) collate "C" order by k.line nulls first)) n
    where n.line is not null and n.name <> n.first and (n.first_line is null or p_from_export is not true)
$$;

create or replace function look_alike_skus(p_shop text, p_rows import_row[], p_from_export boolean) returns remark[]
language plpgsql as $$
declare
    v_new text[];
    v_lines bigint[];
    v_in_use text[];
begin
    select array_agg(r.sku), array_agg(r.line) into v_new, v_lines from unnest(p_rows) r where r.is_new;
    if v_new is null then
        return null;
    end if;
    v_in_use := array(select i.sku from items i where i.shop = p_shop);
    return look_alikes('SKU', v_new, v_lines, v_in_use, p_from_export);
end
$$;

-- Every shop has `main`, so it counts as new while it has no units.
create or replace function look_alike_locations(
    p_shop text, p_rows import_row[], p_new_locations text[], p_from_export boolean
) returns remark[] language plpgsql as $$
declare
    v_in_use text[] := array(select l.location from locations l where l.shop = p_shop);
    v_new text[];
    v_lines bigint[];
    v_is_main_new boolean := false;
begin
    if exists (select from unnest(v_in_use || p_new_locations) l where l <> 'main' and folded(l) = 'main') then
        v_is_main_new := not exists (select from stock s where s.shop = p_shop and s.location = 'main'
                                                         and s.on_hand > 0);
    end if;
    select array_agg(r.location), array_agg(r.line) into v_new, v_lines
    from (select r.location, min(r.line) as line from unnest(p_rows) r
          where r.is_new_location or (v_is_main_new and r.location = 'main' and r.quantity > 0) group by r.location) r;
    if v_is_main_new then
        v_in_use := array_remove(v_in_use, 'main');
    end if;
    return case when v_new is not null then look_alikes('location', v_new, v_lines, v_in_use, p_from_export) end;
end
$$;
