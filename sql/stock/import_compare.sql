-- An import's rows against the stock as it is.

-- Side by side with the counts: whether each still says what was on hand when it was exported. Such a row has not
-- been edited, so nobody has counted anything.
create or replace function unedited_rows(p_shop text, p_counts stock_line[], p_exported_at timestamptz[])
returns boolean[] language plpgsql as $$
begin
    if not exists (select from unnest(p_exported_at) t where t is not null) then
        return null;
    end if;
    return array(
        select r.exported_at is not null and r.quantity
            = coalesce((select s.on_hand from stock s
                        where s.shop = p_shop and s.sku = r.sku and s.location = r.location), 0)
            + (select coalesce(sum(flow('outside', e.source, e.target, e.quantity)), 0) from ledger e
               where e.shop = p_shop and e.sku = r.sku and e.at > r.exported_at and e.location = r.location)
        from unnest(p_counts, p_exported_at) r (sku, location, quantity, exported_at));
end
$$;

-- What note_count() would answer, for a dry run, which notes nothing.
create or replace function stale_among(p_shop text, p_counts stock_line[], p_as_of timestamptz) returns stock_line[]
language plpgsql as $$
begin
    return array(select row(l.sku, l.location, 0)::stock_line from unnest(p_counts) l
                 where p_as_of is not null and p_as_of < (
                     select c.as_of from last_counts c
                     where c.shop = p_shop and c.sku = l.sku and c.location = l.location));
end
$$;

-- Side by side with the counts: whether each is among p_some. It sorts them together, since a join would be quadratic.
create or replace function are_among(p_counts stock_line[], p_some stock_line[]) returns boolean[]
language plpgsql immutable as $$
begin
    return array(select k.is_among
                 from (select l.ordinality as n, count(*) over (partition by l.sku, l.location) > 1 as is_among
                       from unnest(p_counts || p_some) with ordinality l) k
                 where k.n <= cardinality(p_counts) order by k.n);
end
$$;

create or replace function compare_import(
    p_shop text, p_counts stock_line[], p import_parts, p_unedited boolean[], p_as_of timestamptz
) returns import_row[] language plpgsql as $$
declare
    v_changes stock_line[] := count_changes(p_shop, p_counts, p_as_of);
    v_rows import_row[];
begin
    select array_agg(row(
        c.line, c.sku, c.location, c.quantity, c.name, c.threshold, c.names_location, c.is_count, c.is_new,
        c.is_new_location, c.is_described, c.before, c.delta,
        c.is_new or c.is_described or c.delta <> 0 or (c.before is null and c.location <> 'main'))::import_row)
    into v_rows
    from (select coalesce(u.line, u.n) as line, u.sku, u.location, u.quantity, u.name, u.threshold,
                 u.named is not null as names_location, u.unedited is not true as is_count, i.sku is null as is_new,
                 case when s.on_hand is null then (select 1 from locations l
                                                   where l.shop = p_shop and l.location = u.location) is null
                      else false end as is_new_location,
                 i.sku is not null and (coalesce(u.name, i.name), coalesce(u.threshold, i.low_stock_threshold))
                     is distinct from (i.name, i.low_stock_threshold) as is_described,
                 s.on_hand as before, case when u.unedited then 0 else u.delta end as delta
          from unnest(p_counts, v_changes, p.locations, p.names, p.thresholds, p.lines, p_unedited) with ordinality
               u (sku, location, quantity, same_sku, same_location, delta, named, name, threshold, line, unedited, n)
          left join lateral (select i.sku, i.name, i.low_stock_threshold from items i
                             where i.shop = p_shop and i.sku = u.sku limit 1) i on true
          left join lateral (select s.on_hand from stock s
                             where s.shop = p_shop and s.sku = u.sku and s.location = u.location limit 1) s on true
          offset 0) c;
    return v_rows;
end
$$;
