-- A reservation's lines are stored as units. A kit is the lines of its components, and is shown and counted as one.

create or replace function new_line(o offer, p_location text, p_quantity bigint)
returns reservation_line language sql immutable
return row(p_quantity::integer, o.sku, p_location, o.sale, null, null, null, null, (o.item).metadata, null,
           null)::reservation_line;

create or replace function part_of_kit(l reservation_line, p_kit offer, p_per_kit integer)
returns reservation_line language sql immutable
return row(l.quantity, l.sku, l.location, l.sale, null, null, null, null, (p_kit.item).metadata, p_kit.sku,
           p_per_kit)::reservation_line;

-- The lines as they were bought, numbered in their order. A kit's components all move in step, so the first has its
-- figures. p_lines is a reservation's: see sale_state() for why the type goes unnamed.
create or replace function bought_lines(p_lines anyarray) returns table (
    n bigint, sku text, location text, sale text, quantity integer, fulfilled integer, refunded integer,
    returned integer, restored integer, item_metadata jsonb, components jsonb
) language sql stable as $$
    select l.ordinality, l.sku, l.location, l.sale, l.quantity, coalesce(l.fulfilled, 0), coalesce(l.refunded, 0),
           coalesce(l.returned, 0), coalesce(l.restored, 0), l.item_metadata, null
    from unnest(p_lines) with ordinality l where l.kit is null
    union all
    select min(l.ordinality), l.kit, case when min(l.location) = max(l.location) then min(l.location) end, l.sale,
           (sum(l.quantity * l.leads) / max(l.per_kit * l.leads))::integer,
           (sum(coalesce(l.fulfilled, 0) * l.leads) / max(l.per_kit * l.leads))::integer,
           (sum(coalesce(l.refunded, 0) * l.leads) / max(l.per_kit * l.leads))::integer,
           (sum(coalesce(l.returned, 0) * l.leads) / max(l.per_kit * l.leads))::integer,
           (sum(coalesce(l.restored, 0) * l.leads) / max(l.per_kit * l.leads))::integer,
           (array_agg(l.item_metadata))[1],
           jsonb_agg(jsonb_build_object('sku', l.sku, 'location', l.location, 'quantity', l.quantity)
                     order by l.ordinality)
    from (select l.*, (l.sku = min(l.sku) over (partition by l.kit, l.sale))::integer as leads
          from unnest(p_lines) with ordinality l where l.kit is not null) l
    group by l.kit, l.sale
$$;

create or replace function has_kit(p_lines reservation_line[]) returns boolean language plpgsql immutable as $$
begin
    for n in 1 .. coalesce(cardinality(p_lines), 0) loop
        if (p_lines[n]).kit is not null then
            return true;
        end if;
    end loop;
    return false;
end
$$;

create or replace function has_line_in(p_lines reservation_line[], p_sale text) returns boolean
language plpgsql immutable as $$
begin
    for n in 1 .. coalesce(cardinality(p_lines), 0) loop
        if (p_lines[n]).sale is not distinct from p_sale then
            return true;
        end if;
    end loop;
    return false;
end
$$;

-- bought_lines() as lines. A kit's has its SKU in `kit` too.
create or replace function bought(p_lines reservation_line[]) returns reservation_line[] language plpgsql stable as $$
begin
    if not has_kit(p_lines) then
        return p_lines;
    end if;
    return array(select case when l.components is null then p_lines[l.n]
                             else row(l.quantity, l.sku, l.location, l.sale, l.fulfilled, l.refunded, l.returned,
                                      l.restored, l.item_metadata, l.sku, null)::reservation_line end
                 from bought_lines(p_lines) l order by l.n);
end
$$;

create or replace function components_of(p_lines reservation_line[], p_kit reservation_line) returns jsonb
language plpgsql stable as $$
begin
    return (select l.components from bought_lines(p_lines) l
            where l.sku = p_kit.sku and l.sale is not distinct from p_kit.sale);
end
$$;

-- `l` is a line as it was bought. An event that 0.1.0 stored keeps the fields that it was published with.
create or replace function line_json(l anyelement, p_components jsonb, p_is_first_format boolean) returns jsonb
language sql stable as $$
    select jsonb_build_object('sku', l.sku, 'location', l.location, 'quantity', l.quantity,
                              'fulfilled', coalesce(l.fulfilled, 0), 'refunded', coalesce(l.refunded, 0),
                              'returned', coalesce(l.returned, 0))
        || case when p_is_first_format then '{}'
                else jsonb_build_object('sale', l.sale, 'item_metadata', l.item_metadata) end
        || case when p_components is null then '{}' else jsonb_build_object('components', p_components) end
$$;

-- For views.
create or replace function lines_json(p_lines anyarray, p_is_first_format boolean default false) returns jsonb
language sql stable as $$
    select coalesce(jsonb_agg(earmark_core.line_json(
        row(l.quantity, l.sku, l.location, l.sale, l.fulfilled, l.refunded, l.returned, null, l.item_metadata, null,
            null)::earmark_core.reservation_line, l.components, p_is_first_format) order by l.n), '[]')
    from earmark_core.bought_lines(p_lines) l
$$;

-- The same for answers, without a query to plan at each call.
create or replace function answer_lines(p_lines reservation_line[]) returns jsonb language plpgsql stable as $$
declare
    v_json jsonb[] := '{}'::jsonb[];
    l reservation_line;
begin
    foreach l in array bought(p_lines) loop
        v_json := array_append(v_json,
                               line_json(l, case when l.kit is not null then components_of(p_lines, l) end, false));
    end loop;
    return to_jsonb(v_json);
end
$$;

-- What an item in a sale is made of: as these lines have it, or else p_current.
create or replace function makeup(p_lines reservation_line[], p_sale text, p_sku text, p_current component[])
returns component[] language sql immutable
return (select case when count(*) = 0 then p_current
                    else array_agg(distinct row(l.sku, l.per_kit)::component) filter (where l.kit is not null) end
        from unnest(p_lines) l where coalesce(l.kit, l.sku) = p_sku and l.sale is not distinct from p_sale);

-- New lines for a reservation that had p_before. What it had already keeps its item_metadata. A waiter asks for the
-- units of its one line, which stay those of its kit.
create or replace function with_former_terms(
    p_lines reservation_line[], p_before reservation_line[], p_is_waiter boolean
) returns reservation_line[] language plpgsql immutable as $$
declare
    v_names text[];
    v_former reservation_line;
    l reservation_line;
begin
    foreach l in array p_before loop
        v_names := array_append(v_names, pair(l.sale, coalesce(l.kit, l.sku)));
    end loop;
    for n in 1 .. cardinality(p_lines) loop
        l := p_lines[n];
        v_former := p_before[case when p_is_waiter then 1
                                  else array_position(v_names, pair(l.sale, coalesce(l.kit, l.sku))) end];
        continue when v_former.sku is null;
        l.item_metadata := v_former.item_metadata;
        if p_is_waiter then
            l.kit := v_former.kit;
            l.per_kit := v_former.per_kit;
        end if;
        p_lines[n] := l;
    end loop;
    return p_lines;
end
$$;

create or replace function cart_text(p_lines anyarray) returns text language sql stable as $$
    select string_agg(format('%s x %s%s', l.quantity, l.sku, ' @ ' || l.location), ', ' order by l.n)
    from earmark_core.bought_lines(p_lines) l
$$;
