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

-- The fields of a reservation that its neighbours in a batch are likely to share.
create or replace function terms_text(r reservations) returns text language plpgsql stable as $$
declare
    v_lines text[];
begin
    for l in 1 .. cardinality(r.skus) loop
        v_lines[l] := concat('{"sku":', to_json(r.skus[l]), ',"location":', json_string(r.locations[l]), ',"quantity":', r.quantities[l],
                             ',"fulfilled":', coalesce(r.fulfilled[l], 0), ',"refunded":', coalesce(r.refunded[l], 0),
                             ',"returned":', coalesce(r.returned[l], 0), '}');
    end loop;
    return concat(',"state":"', r.state, '","version":', r.version, ',"sale":', json_string(r.sale), ',"lines":[', array_to_string(v_lines, ','),
                  '],"created_at":"', rfc3339(r.created_at), '","expires_at":', json_string(rfc3339(r.expires_at)));
end
$$;

create or replace function has_same_terms(a reservations, b reservations) returns boolean language sql immutable
return a.created_at = b.created_at and a.expires_at is not distinct from b.expires_at and a.state = b.state and a.version = b.version
   and a.sale is not distinct from b.sale and a.skus = b.skus and a.locations = b.locations and a.quantities = b.quantities
   and coalesce(a.fulfilled, a.refunded, a.returned, b.fulfilled, b.refunded, b.returned) is null;

-- The end of a reservation's data, with any fields that this event adds.
create or replace function particulars_text(p_payment text, p_metadata jsonb, p_added jsonb) returns text language sql stable
return concat(',"payment":', json_string(p_payment), ',"metadata":', coalesce(compact_json(p_metadata), 'null'),
              case when p_added <> '{}' then ',' || substr(compact_json(p_added), 2) else '}' end);
