create or replace function refusal(p_code text, p_detail text, p_fields jsonb default null)
returns outcome language sql immutable
return row(p_code, p_detail, p_fields, null)::outcome;

create or replace function success(r reservations, p_code text default 'ok') returns outcome language sql immutable
return row(p_code, null, null, r)::outcome;

create or replace function contended() returns outcome language sql immutable return refusal('contended', null);

create or replace function overdue() returns outcome language sql immutable return refusal('overdue', null);

-- Batches hand a refusal back as a value. Other calls raise it, which undoes their work. An error's message is
-- text, so it reads 'code: detail', with any further fields as a second line of JSON.
create or replace function refuse(p_code text, p_detail text, p_fields jsonb default null)
returns void language plpgsql as $$
begin
    raise exception using errcode = 'EM000', message = concat_ws(E'\n', p_code || ': ' || p_detail, p_fields);
end
$$;

create or replace function raise_refusal(p_refusal outcome) returns void language plpgsql as $$
begin
    if p_refusal.code is not null then
        perform refuse(p_refusal.code, p_refusal.detail, p_refusal.fields);
    end if;
end
$$;

-- The refusal that was raised with this message.
create or replace function caught(p_message text) returns outcome language sql immutable
return refusal(split_part(p_message, ':', 1), substr(split_part(p_message, E'\n', 1), strpos(p_message, ':') + 2),
               nullif(split_part(p_message, E'\n', 2), '')::jsonb);

-- A refusal as a row of a public result type.
create or replace function refusal_row(p_result anyelement, p_refusal outcome) returns anyelement
language plpgsql stable as $$
begin
    return jsonb_populate_record(p_result, coalesce(p_refusal.fields, '{}') || jsonb_build_object(
        'outcome', p_refusal.code, 'detail', p_refusal.detail, 'data', p_refusal.fields));
end
$$;

create or replace function refused(p_result anyelement, p_message text) returns anyelement language plpgsql stable as $$
begin
    return refusal_row(p_result, caught(p_message));
end
$$;

-- Users' text inside a detail: quoted, on one line.
create or replace function quoted(p_text text) returns text language sql stable
return to_json(left(p_text, 255))::text;

create or replace function counted(p_number bigint, p_noun text) returns text language sql immutable
return p_number::text || ' ' || p_noun || case p_number when 1 then '' else 's' end;
