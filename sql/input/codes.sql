-- An access code as it is stored and compared: without case, spaces and hyphens. None that is valid is this long.
create or replace function code_key(p_code text) returns text language sql immutable
return left(regexp_replace(folded(p_code) collate "C", '[\s\u1680\u2010-\u2015\u2028\u2029\u2212-]', '', 'g'), 100);

create or replace function code_keys(p_codes text[]) returns text[] language plpgsql immutable as $$
begin
    return array(select code_key(c) from unnest(p_codes) c);
end
$$;

-- The code of a request. A form's empty field is none.
create or replace function read_code(p_code text) returns text language plpgsql as $$
begin
    if length(p_code) > 255 then
        perform refuse('invalid_request', 'code must be at most 255 characters');
    end if;
    return code_key(nullif(btrim(p_code), ''));
end
$$;
