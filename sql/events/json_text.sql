-- Pieces of an event as JSON text. Joining text costs a fraction of building jsonb and printing it.

create or replace function json_string(p_text text) returns text language sql stable
return coalesce(to_json(p_text)::text, 'null');

-- jsonb prints a space after each colon and comma. json_strip_nulls() is the one fast way to print
-- without them and keep every digit, so null fields pass through it disguised as a number.
create or replace function compact_json(p_value jsonb) returns text language plpgsql immutable strict as $$
declare
    v_text text := p_value::text;
begin
    if strpos(v_text, '-0.0E-0') > 0 then
        return regexp_replace(v_text, '("(?:[^"\\]|\\.)*")| ', '\1', 'g');
    end if;
    return replace(json_strip_nulls(replace(v_text, ': null', ': -0.0E-0')::json)::text, '-0.0E-0', 'null');
end
$$;

-- A reservation's fields from its state to its payment. See lines_json() for the first format.
create or replace function snapshot_text(s reservation_snapshot, p_is_first_format boolean) returns text
language plpgsql stable as $$
declare
    v_lines text[];
    l reservation_line;
begin
    foreach l in array bought(s.lines) loop
        v_lines := array_append(v_lines, concat(
            '{"sku":', to_json(l.sku), ',"location":', json_string(l.location), ',"quantity":', l.quantity,
            ',"fulfilled":', coalesce(l.fulfilled, 0), ',"refunded":', coalesce(l.refunded, 0),
            ',"returned":', coalesce(l.returned, 0),
            case when not p_is_first_format then concat(
                ',"sale":', json_string(l.sale), ',"item_metadata":',
                coalesce(compact_json(l.item_metadata), 'null')) end,
            case when l.kit is not null then ',"components":' || compact_json(components_of(s.lines, l)) end, '}'));
    end loop;
    return concat(',"state":"', s.state, '","version":', s.version, ',"sale":', json_string(s.sale),
                  ',"lines":[', array_to_string(v_lines, ','), '],"created_at":"', rfc3339(s.created_at),
                  '","expires_at":', json_string(rfc3339(s.expires_at)), ',"payment":', json_string(s.payment),
                  case when not p_is_first_format then ',"confirmed_at":' || json_string(rfc3339(s.confirmed_at)) end);
end
$$;

-- The end of a reservation's data, with any fields that this event adds.
create or replace function closing_text(p_metadata jsonb, p_added jsonb) returns text language sql stable
return concat(',"metadata":', coalesce(compact_json(p_metadata), 'null'),
              case when p_added <> '{}' then ',' || substr(compact_json(p_added), 2) else '}' end);
