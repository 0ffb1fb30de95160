drop type if exists import_row, remark;

-- A row of an import, and how it compares with the stock. `before` is null where the item has no stock there yet.
create type import_row as (
    line            bigint,
    sku             text collate "C",
    location        text collate "C",
    quantity        bigint,
    name            text,
    threshold       bigint,
    names_location  boolean,
    is_count        boolean,
    is_new          boolean,
    is_new_location boolean,
    is_described    boolean,
    before          bigint,
    delta           bigint,
    differs         boolean
);

-- An error or a note.
create type remark as (line bigint, detail text);

create or replace function max_import_rows() returns integer language sql immutable return 1000000;

create or replace function check_import(p_counts stock_line[], p_names text[], p_thresholds bigint[]) returns void
language plpgsql as $$
begin
    perform check_number('the number of rows', cardinality(p_counts), 0, max_import_rows());
    perform check_name(format('row %s: sku', r.n), r.sku), check_name(format('row %s: location', r.n), r.location),
            check_name(format('row %s: name', r.n), r.name, false),
            check_number(format('row %s: on_hand', r.n), r.quantity, 0, max_quantity()),
            check_number(format('row %s: low_stock_threshold', r.n), r.threshold, 0, max_quantity(), false)
    from unnest(p_counts, p_names, p_thresholds) with ordinality r (sku, location, quantity, name, threshold, n)
    where (is_name(r.sku) and is_name(r.location) and r.quantity between 0 and max_quantity()) is not true
       or not is_name(r.name) or r.threshold not between 0 and max_quantity();
    perform refuse('invalid_request', format('%s at %s is counted twice', quoted(c.sku), quoted(c.location)))
    from (select l.sku, l.location from unnest(p_counts) l group by l.sku, l.location having count(*) > 1) c;
end
$$;

-- Refuses rows that would count the same units twice, or too many. Answers the notes on the others.
create or replace function review_import(
    p_shop text, p_rows import_row[], p_new_locations text[], p_from_export boolean
) returns remark[] language plpgsql as $$
declare
    v_errors remark[] := look_alike_skus(p_shop, p_rows, p_from_export)
                      || look_alike_locations(p_shop, p_rows, p_new_locations, p_from_export);
    v_notes remark[];
begin
    -- A misspelt location would be reported here too, with a way out that makes it worse.
    if v_errors is null then
        select e.errors, e.notes into v_errors, v_notes from units_elsewhere(p_shop, p_rows) e;
    end if;
    if v_errors is not null then
        perform refuse_file(v_errors);
    end if;
    perform raise_refusal(unstockable(p_shop,
                                      array(select r.sku from unnest(p_rows) r where r.differs and not r.is_new)))
    where has_kits(p_shop);
    perform raise_refusal(overfull(min(r.sku))) from unnest(p_rows) r where r.before + r.delta > max_quantity();
    return v_notes;
end
$$;

-- Locks and changes only what differs, and does that last, so that checkout waits as little as it can.
create or replace function apply_import(p_shop text, p_key text, p_rows import_row[], p_as_of timestamptz)
returns void language plpgsql as $$
declare
    v_new import_row[] := array(select r from unnest(p_rows) r where r.is_new);
    v_updates import_row[] := array(select r from unnest(p_rows) r where r.differs and not r.is_new);
begin
    if create_items(p_shop, v_new) then
        perform stock_new_items(p_shop, p_key, v_new);
    else
        v_updates := v_new || v_updates;
    end if;
    perform update_imported_items(p_shop, p_key, v_updates, p_as_of);
end
$$;

create or replace function run_import(
    p_shop text, p import_parts, p_as_of timestamptz, p_dry_run boolean, p_key text, p_from_export boolean,
    p_skip_stale boolean
) returns earmark.result language plpgsql as $$
declare
    v_counts stock_line[] := array(select row(r.sku, coalesce(r.location, 'main'), r.quantity)::stock_line
                                  from unnest(p.skus, p.locations, p.on_hand) r (sku, location, quantity));
    v_empty jsonb := import_report(p_shop, null, null, null, null);
    v_meaning jsonb;
    v_unedited boolean[];
    v_counted stock_line[];
    v_new_locations text[];
    v_stale stock_line[];
    v_is_stale boolean[];
    v_rows import_row[];
    v_skipped import_row[];
    v_notes remark[];
    v_answer jsonb;
begin
    perform check_import(v_counts, p.names, p.thresholds), count_time(p_as_of),
            check_number('the number of exported_at', cardinality(p.exported_at), 0, cardinality(v_counts), false),
            check_number('the number of lines', cardinality(p.lines), 0, cardinality(v_counts), false);
    v_meaning := import_meaning(v_counts, p.names, p.thresholds, p_as_of, p.exported_at);
    if not p_dry_run then
        if p_key is not null then
            if is_repeat(p_shop, p_key, v_meaning) then
                return row('replayed'::text, null::text, v_empty || (kept_answer(p_shop, p_key)).data);
            end if;
        end if;
        perform lock_imports(p_shop);
    end if;
    v_answer := case when p_key is null then recent_import(p_shop, v_meaning) end;
    if v_answer is not null then
        return row('replayed'::text, null::text, case when p_dry_run then v_empty || jsonb_build_object(
            'unchanged', cardinality(v_counts), 'changes', '[]'::jsonb) else v_answer end);
    end if;

    v_new_locations := new_locations(p_shop, p.locations);
    v_unedited := unedited_rows(p_shop, v_counts, p.exported_at);
    v_counted := array(select row(r.sku, r.location, r.quantity)::stock_line
                       from unnest(v_counts, v_unedited) r (sku, location, quantity, unedited)
                       where r.unedited is not true);
    v_stale := case when p_dry_run then stale_among(p_shop, v_counted, p_as_of)
                    else note_count(p_shop, v_counted, p_as_of) end;
    if not p_skip_stale then
        perform refuse_stale_count(p_shop, v_stale);
    elsif cardinality(v_stale) > 0 then
        v_is_stale := are_among(v_counts, v_stale);
        v_unedited := array(select k.unedited or k.stale from unnest(v_unedited, v_is_stale) k (unedited, stale));
    end if;
    v_rows := compare_import(p_shop, v_counts, p, v_unedited, p_as_of);
    v_notes := review_import(p_shop, v_rows, v_new_locations, p_from_export);
    if v_is_stale is not null then
        select array_agg(k.r) filter (where k.is_stale), coalesce(array_agg(k.r) filter (where not k.is_stale), '{}')
        into v_skipped, v_rows from (select unnest(v_rows) as r, unnest(v_is_stale) as is_stale) k;
    end if;
    v_answer := import_report(p_shop, v_rows, v_new_locations, v_notes || unedited_notes(v_rows), v_skipped);
    if p_dry_run then
        return row('ok'::text, null::text, v_answer || jsonb_build_object('changes', import_changes(p_shop, v_rows)));
    end if;

    perform add_locations(p_shop, v_new_locations);
    perform apply_import(p_shop, p_key, v_rows, p_as_of);
    perform remember_import(p_shop, v_meaning, v_answer);
    return keep_answer(p_shop, p_key, v_answer);
exception when sqlstate 'EM000' then
    -- Caught here, a refusal leaves the parts removed.
    return refused(null::earmark.result, sqlerrm);
end
$$;

drop function if exists
    earmark.import_counts(text[], bigint[], text[], text[], bigint[], timestamptz, boolean, text, text);
create or replace function earmark.import_counts(
    skus text[], on_hand bigint[], locations text[] default null, names text[] default null,
    low_stock_thresholds bigint[] default null, as_of timestamptz default null, dry_run boolean default false,
    key text default null, shop text default 'default', exported_at timestamptz[] default null,
    from_export boolean default false, lines bigint[] default null, parts text[] default null,
    skip_stale boolean default false
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp
set work_mem = '128MB' as $$
declare
    v_given import_parts := row(null, null, null, null, skus, on_hand, locations, names, low_stock_thresholds,
                                exported_at, lines)::import_parts;
begin
    perform check_access(shop, 'stock');
    if cardinality(parts) > 0 then
        v_given := take_parts(shop, parts, v_given);
    end if;
    return run_import(shop, v_given, as_of, dry_run is true, key, from_export, skip_stale is true);
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.import_counts is
    'Counts many rows, all or none, and creates the items and locations that they name. The arrays run side by side; '
    'array_agg makes them from a table. Errors and notes name a row by its entry in lines, or else by its position. '
    'With skip_stale, rows that have a count from after as_of are listed as skipped, and the rest applied.';
