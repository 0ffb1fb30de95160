-- A refusal is text: 'code: detail', then perhaps a line of JSON with further fields. Batches hand
-- it back as a value. Other calls raise it, which undoes their work, and their outermost function
-- turns it into a row.
create or replace function refusal(p_code text, p_detail text, p_fields jsonb default null)
returns text language sql immutable
return p_code || ': ' || p_detail || coalesce(E'\n' || p_fields::text, '');

create or replace function raise_refusal(p_refusal text) returns void language plpgsql as $$
begin
    if p_refusal is not null then
        raise exception using errcode = 'EM000', message = p_refusal;
    end if;
end
$$;

create or replace function refuse(p_code text, p_detail text, p_fields jsonb default null)
returns void language plpgsql as $$
begin
    raise exception using errcode = 'EM000', message = refusal(p_code, p_detail, p_fields);
end
$$;

create or replace function refused(p_result anyelement, p_refusal text) returns anyelement
language plpgsql stable as $$
declare
    v_head text := split_part(p_refusal, E'\n', 1);
    v_fields jsonb := coalesce(nullif(split_part(p_refusal, E'\n', 2), ''), '{}')::jsonb;
begin
    return jsonb_populate_record(p_result, v_fields || jsonb_build_object(
        'outcome', split_part(v_head, ':', 1), 'detail', substr(v_head, strpos(v_head, ':') + 2), 'data', nullif(v_fields, '{}')));
end
$$;

-- Users' text inside a detail: quoted, on one line.
create or replace function quoted(p_text text) returns text language sql stable
return to_json(left(p_text, 255))::text;
