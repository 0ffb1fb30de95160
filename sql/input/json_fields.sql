create or replace function check_list(p_field text, p_list jsonb, p_known text[], p_most integer default max_lines())
returns void language plpgsql as $$
declare
    v_entry jsonb;
begin
    if jsonb_typeof(p_list) is distinct from 'array' then
        perform refuse('invalid_request', p_field || ' must be a list');
    elsif jsonb_array_length(p_list) not between 1 and p_most then
        perform refuse('invalid_request', format('%s must have 1 to %s entries', p_field, p_most));
    end if;
    for n in 0 .. jsonb_array_length(p_list) - 1 loop
        v_entry := p_list -> n;
        if jsonb_typeof(v_entry) <> 'object' then
            perform refuse('invalid_request', format('%s[%s] must be an object', p_field, n));
        elsif v_entry - p_known <> '{}' then
            perform refuse('invalid_request', format('%s[%s]: unknown field %s', p_field, n,
                quoted((select min(k) from jsonb_object_keys(v_entry - p_known) k))));
        end if;
    end loop;
end
$$;

-- A JSON integer in place of a name means its digits.
create or replace function name_field(p_list text, p_entry jsonb, p_field text, p_required boolean default true)
returns text language plpgsql as $$
declare
    v_type text := jsonb_typeof(p_entry -> p_field);
begin
    if v_type not in ('string', 'null') and not (v_type = 'number' and p_entry ->> p_field ~ '^-?[0-9]+$') then
        perform refuse('invalid_request', format('%s: %s must be text', p_list, p_field));
    end if;
    return check_name(p_list || ': ' || p_field, p_entry ->> p_field, p_required);
end
$$;

create or replace function names_field(p_list text, p_entry jsonb, p_field text) returns text[] language plpgsql as $$
begin
    if jsonb_typeof(p_entry -> p_field) not in ('array', 'null') then
        perform refuse('invalid_request', format('%s: %s must be a list', p_list, p_field));
    end if;
    return array(select name_field(p_list, jsonb_build_object(p_field, n), p_field)
                 from jsonb_array_elements(nullif(p_entry -> p_field, 'null')) n);
end
$$;

create or replace function number_field(
    p_list text, p_entry jsonb, p_field text, p_least bigint, p_most bigint, p_required boolean default true
) returns bigint language plpgsql as $$
begin
    if jsonb_typeof(p_entry -> p_field) not in ('number', 'null') then
        perform refuse('invalid_request', format('%s: %s must be a number', p_list, p_field));
    end if;
    return check_number(p_list || ': ' || p_field, (p_entry ->> p_field)::numeric, p_least, p_most, p_required);
end
$$;

create or replace function boolean_field(p_list text, p_entry jsonb, p_field text) returns boolean
language plpgsql as $$
begin
    if jsonb_typeof(p_entry -> p_field) not in ('boolean', 'null') then
        perform refuse('invalid_request', format('%s: %s must be true or false', p_list, p_field));
    end if;
    return (p_entry ->> p_field)::boolean;
end
$$;

create or replace function time_field(p_list text, p_entry jsonb, p_field text) returns timestamptz
language plpgsql as $$
declare
    v_text text := p_entry ->> p_field;
    v_time timestamptz;
begin
    if v_text collate "C" !~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}[Tt ][0-9:.]{8,30}([Zz]|[+-][0-9]{2}(:[0-9]{2})?)$' then
        raise data_exception;
    end if;
    v_time := v_text::timestamptz;
    if not is_time(v_time) then
        perform check_time(p_list || ': ' || p_field, v_time);
    end if;
    return v_time;
exception when data_exception then
    perform refuse('invalid_request', format(
        '%s: %s must be a time with its offset, such as 2027-03-01T10:00:00+08:00', p_list, p_field));
    return null;
end
$$;
