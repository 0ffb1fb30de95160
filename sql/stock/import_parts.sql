-- A long import is sent in parts, since a driver keeps several copies of a statement's arguments in memory.

create or replace function max_staged_rows() returns integer language sql immutable return 10000000;
create or replace function part_life() returns interval language sql immutable return interval '60 minutes';

create or replace function earmark.stage_counts(
    skus text[], on_hand bigint[], locations text[] default null, names text[] default null,
    low_stock_thresholds bigint[] default null, exported_at timestamptz[] default null, lines bigint[] default null,
    shop text default 'default'
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
    v_cutoff timestamptz := v_now - part_life();
    v_part text := gen_random_uuid()::text;
    v_size integer := coalesce(greatest(
        cardinality(skus), cardinality(on_hand), cardinality(locations), cardinality(names),
        cardinality(low_stock_thresholds), cardinality(exported_at), cardinality(lines)), 0);
begin
    perform check_access(shop, 'stock');
    perform check_number('the number of rows', v_size, 1, max_import_rows());
    delete from import_parts p where p.shop = shop and p.created_at < v_cutoff;
    if v_size + (select sum(p.size) from import_parts p where p.shop = shop) > max_staged_rows() then
        perform refuse('busy', format('a shop may have at most %s rows staged; try again later', max_staged_rows()));
    end if;
    insert into import_parts
    values (shop, v_part, v_now, v_size, skus, on_hand, locations, names, low_stock_thresholds, exported_at, lines);
    return row('ok'::text, null::text, jsonb_build_object('part', v_part));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.stage_counts is
    'Keeps some rows of a long import for an hour, and changes no stock. import_counts takes the part that it answers.';

-- Removes the parts, and answers their rows followed by those of p_last.
create or replace function take_parts(p_shop text, p_parts text[], p_last import_parts) returns import_parts
language plpgsql as $$
declare
    v_name text;
    v_part import_parts;
    v_parts import_parts[];
begin
    foreach v_name in array p_parts loop
        delete from import_parts p where p.shop = p_shop and p.part = v_name returning p.* into v_part;
        if not found then
            perform refuse('invalid_request', format('the part %s is not staged; send the rows again', quoted(v_name)));
        end if;
        v_parts := array_append(v_parts, v_part);
    end loop;
    perform check_number('the number of rows', sum(p.size), 0, max_import_rows(), false) from unnest(v_parts) p;
    v_parts := array_append(v_parts, p_last);
    select array_agg(r.sku), array_agg(r.quantity), array_agg(r.location), array_agg(r.name), array_agg(r.threshold),
           array_agg(r.exported_at), array_agg(r.line)
    into v_part.skus, v_part.on_hand, v_part.locations, v_part.names, v_part.thresholds, v_part.exported_at,
         v_part.lines
    from unnest(v_parts) p, unnest(p.skus, p.on_hand, p.locations, p.names, p.thresholds, p.exported_at, p.lines)
         r (sku, quantity, location, name, threshold, exported_at, line);
    return v_part;
end
$$;
