create or replace function check_import(p_counts cart_line[], p_names text[], p_thresholds bigint[]) returns void language plpgsql as $$
begin
    perform check_number('the number of rows', cardinality(p_counts), 0, 1000000);
    perform check_name(format('row %s: sku', r.n), r.sku), check_name(format('row %s: location', r.n), r.location),
            check_name(format('row %s: name', r.n), r.name, false), check_number(format('row %s: on_hand', r.n), r.quantity, 0, max_quantity()),
            check_number(format('row %s: low_stock_threshold', r.n), r.threshold, 0, max_quantity(), false)
    from unnest(p_counts, p_names, p_thresholds) with ordinality r (sku, location, quantity, name, threshold, n)
    where (is_name(r.sku) and is_name(r.location) and r.quantity between 0 and max_quantity()) is not true
       or not is_name(r.name) or r.threshold not between 0 and max_quantity();
    perform refuse('invalid_request', format('%s at %s is counted twice', quoted(c.sku), quoted(c.location)))
    from (select l.sku, l.location from unnest(p_counts) l group by l.sku, l.location having count(*) > 1) c;
end
$$;

-- The order of the rows is no part of an import's meaning.
create or replace function import_digest(p_counts cart_line[], p_names text[], p_thresholds bigint[]) returns bytea language sql stable as $$
    select sha256(string_agg(sha256(convert_to(r::text, 'UTF8')), ''::bytea order by r.sku collate "C", r.location collate "C"))
    from unnest(p_counts, p_names, p_thresholds) r (sku, location, quantity, name, threshold)
$$;

-- The first units of items that this transaction has just created. Nobody else can see them yet, and
-- they have no shortfall, sale or hold, so this gives what change_on_hand() would without its probes.
create or replace function stock_new_items(p_shop text, p_key text, p_counts cart_line[], p_items items[]) returns void
language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_actor text := actor();
    v_events record;
begin
    insert into stock (shop, sku, location, on_hand, available) select p_shop, l.sku, l.location, l.quantity, l.quantity from unnest(p_counts) l;
    insert into ledger (shop, sku, at, quantity, source, target, location, kind, actor, reference)
    select p_shop, l.sku, v_now, l.quantity, 'outside', 'available', l.location, 'import', v_actor, p_key
    from unnest(p_counts) l where l.quantity > 0;

    for v_events in
        select e.type, array_agg(e.sku) as subjects, array_agg(e.data) as data
        from (select 'stock.adjusted' as type, l.sku, l.n / 500 as chunk,
                     jsonb_build_object('sku', l.sku, 'location', l.location, 'delta', l.quantity, 'on_hand', l.quantity,
                                        'kind', 'import', 'reason', null, 'reference', p_key) as data
              from unnest(p_counts) with ordinality l (sku, location, quantity, n) where l.quantity > 0
              union all
              select 'stock.replenished', t.sku, row_number() over () / 500,
                     jsonb_build_object('sku', t.sku, 'sale', null, 'available', t.units, 'in_sales', 0, 'shortfall', 0, 'low_stock_threshold', t.threshold)
              from (select u.sku, sum(u.quantity) as units, max(u.threshold) as threshold
                    from (select l.sku, l.quantity, null::bigint as threshold from unnest(p_counts) l
                          union all select i.sku, 0, i.low_stock_threshold from unnest(p_items) i where i.low_stock_threshold is not null) u
                    group by u.sku) t
              where t.units > 0) e
        group by e.type, e.chunk order by e.type, e.chunk
    loop
        perform emit(p_shop, v_events.type, v_events.subjects, v_events.data);
    end loop;
end
$$;

-- Locks and changes only what differs, and does that last, so that checkout waits as little as it can.
create or replace function apply_import(p_shop text, p_key text, p_counts cart_line[], p_items items[], p_as_of timestamptz)
returns void language plpgsql as $$
declare
    v_chunk record;
begin
    for v_chunk in
        select array_agg(row(r.sku, r.location, r.quantity)::cart_line) as counts, array_agg(distinct r.sku) as skus,
               array_agg(row(p_shop, r.sku, r.name, r.threshold, false, 0)::items)
                   filter (where r.shop is not null) as items
        from (select u.*, dense_rank() over (order by u.sku) / 500 as chunk
              from unnest(p_counts, p_items) u (sku, location, quantity, shop, item, name, threshold, stopped)) r
        group by r.chunk order by r.chunk
    loop
        perform lock_and_reclaim(p_shop, v_chunk.skus);
        update items i set name = coalesce(n.name, i.name), low_stock_threshold = coalesce(n.threshold, i.low_stock_threshold)
        from (select (select k.ctid from items k where k.shop = p_shop and k.sku = u.sku) as tid,
                     max(u.name) as name, max(u.low_stock_threshold) as threshold
              from unnest(v_chunk.items) u group by u.sku) n
        where i.ctid = n.tid and i.shop = p_shop collate "POSIX";
        perform change_on_hand(p_shop, 'import', count_changes(p_shop, v_chunk.counts, p_as_of), null, p_key);
    end loop;
end
$$;

create or replace function earmark.import_counts(
    skus text[], on_hand bigint[], locations text[] default null, names text[] default null, low_stock_thresholds bigint[] default null,
    as_of timestamptz default null, dry_run boolean default false, key text default null, shop text default 'default'
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp set work_mem = '128MB' as $$
#variable_conflict use_variable
declare
    v_counts cart_line[] := array(select row(r.sku, coalesce(r.location, 'main'), r.quantity)::cart_line
                             from unnest(skus, locations, on_hand) r (sku, location, quantity));
    v_changes cart_line[];
    v_stale record;
    v_new items[];
    v_new_counts cart_line[];
    v_inserted bigint;
    v_differing cart_line[];
    v_described items[];
    v_answer jsonb;
    v_overfull text;
    v_new_locations text[];
begin
    perform check_access(shop, 'stock');
    perform check_import(v_counts, names, low_stock_thresholds), count_time(as_of);
    if key is not null and dry_run is not true then
        if is_repeat(shop, key, jsonb_build_array('import', '\x' || encode(import_digest(v_counts, names, low_stock_thresholds), 'hex'), rfc3339(as_of))) then
            return kept_answer(shop, key);
        end if;
    end if;
    v_new_locations := new_locations(shop, locations);
    if dry_run then
        select * into v_stale
        from (select l.sku, l.location, (select c.as_of from last_counts c where c.shop = shop and c.sku = l.sku and c.location = l.location)
              from unnest(v_counts) l where as_of is not null) c (sku, location, counted_at)
        where c.counted_at > as_of limit 1;
        if found then
            perform refuse_stale_count(v_stale.sku, v_stale.location, v_stale.counted_at);
        end if;
    else
        perform note_counts(shop, v_counts, as_of);
    end if;

    v_changes := count_changes(shop, v_counts, as_of);
    select array_agg(row(shop, r.sku, r.name, r.threshold, false, 0)::items) filter (where r.is_new),
           array_agg(row(r.sku, r.location, r.quantity)::cart_line) filter (where r.is_new),
           array_agg(row(r.sku, r.location, r.quantity)::cart_line) filter (where r.differs and not r.is_new),
           array_agg(case when r.described then row(shop, r.sku, r.name, r.threshold, false, 0)::items end)
                   filter (where r.differs and not r.is_new),
           jsonb_build_object('created', count(*) filter (where r.is_new), 'updated', count(*)
                   filter (where r.differs and not r.is_new),
                              'unchanged', count(*) filter (where not r.differs))
           || case when dry_run then jsonb_build_object('changes', coalesce(jsonb_agg(jsonb_build_object(
                  'sku', r.sku, 'location', r.location, 'name', r.name, 'from', r.before, 'to', coalesce(r.before, 0) + r.delta)
                  || jsonb_strip_nulls(jsonb_build_object('lost_to_sales', nullif(least(r.past_available, r.in_sales), 0),
                                                          'shortfall', nullif(greatest(r.past_available - r.in_sales, 0), 0))))
                  filter (where dry_run and r.differs and r.rank <= 10000), '[]')) else '{}' end,
           min(r.sku) filter (where r.before + r.delta > max_quantity())
    into v_new, v_new_counts, v_differing, v_described, v_answer, v_overfull
    from (select d.*, count(*) filter (where d.differs) over (rows unbounded preceding) as rank
          from (select c.*, c.is_new or c.described or c.delta <> 0 or (c.before is null and c.location <> 'main') as differs
                from (select u.sku, u.location, u.quantity, u.delta, u.name, u.threshold, i.sku is null as is_new,
                             i.sku is not null and (coalesce(u.name, i.name), coalesce(u.threshold, i.low_stock_threshold))
                                 is distinct from (i.name, i.low_stock_threshold) as described,
                             s.on_hand as before, coalesce(s.in_sales, 0) as in_sales, greatest(-u.delta - s.available, 0) as past_available
                      from unnest(v_counts, v_changes, names, low_stock_thresholds)
                           u (sku, location, quantity, same_sku, same_location, delta, name, threshold)
                      left join lateral (select i.sku, i.name, i.low_stock_threshold from items i
                                         where i.shop = shop and i.sku = u.sku limit 1) i on true
                      left join lateral (select s.on_hand, s.available, s.in_sales from stock s
                                         where s.shop = shop and s.sku = u.sku and s.location = u.location limit 1) s on true
                      offset 0) c) d) r;
    perform raise_refusal(overfull(v_overfull));
    if dry_run then
        return row('ok'::text, null::text, v_answer);
    end if;

    perform add_locations(shop, v_new_locations);
    insert into items (shop, sku, name, low_stock_threshold)
    select shop, n.sku, max(n.name), max(n.low_stock_threshold) from unnest(v_new) n group by n.sku order by n.sku on conflict do nothing;
    get diagnostics v_inserted = row_count;
    if v_inserted = (select count(distinct n.sku) from unnest(v_new) n) then
        perform stock_new_items(shop, key, v_new_counts, v_new);
    else
        -- Someone else has created one of them in the meantime.
        v_differing := v_new_counts || v_differing;
        v_described := v_new || v_described;
    end if;
    perform apply_import(shop, key, v_differing, v_described, as_of);
    return keep_answer(shop, key, v_answer);
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.import_counts is
    'Counts many rows, all or none, and creates the items and locations that they name. The arrays run side by side; array_agg makes them from a table.';
