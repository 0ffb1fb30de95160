create or replace function max_quantity() returns bigint language sql immutable return 1000000000;
create or replace function max_lines() returns integer language sql immutable return 1000;
create or replace function default_hold_seconds() returns integer language sql immutable return 900;
create or replace function max_hold_seconds() returns integer language sql immutable return 30 * 86400;

-- Defaults for arguments where null is a value of its own, and leaving them out changes nothing.
create or replace function keep_number() returns bigint language sql immutable return -9223372036854775807;
create or replace function keep_time() returns timestamptz language sql immutable return '-infinity'::timestamptz;
create or replace function keep_text() returns text language sql immutable return chr(1);
create or replace function keep_json() returns jsonb language sql immutable return '"\u0001"'::jsonb;

create or replace function given(p_value bigint, p_kept bigint) returns bigint language sql immutable
return case when p_value = keep_number() then p_kept else p_value end;

create or replace function given(p_value timestamptz, p_kept timestamptz) returns timestamptz language sql immutable
return case when p_value = keep_time() then p_kept else p_value end;

create or replace function is_name(p_text text) returns boolean language sql immutable
return length(p_text) between 1 and 255 and p_text collate "C" !~
    '[\u0001-\u001f\u007f-\u009f]|^[ \u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'
    '|[ \u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]$';

create or replace function check_name(p_field text, p_value text, p_required boolean default true)
returns text language plpgsql as $$
begin
    if p_value is null and p_required then
        perform refuse('invalid_request', p_field || ' is required');
    elsif not is_name(p_value) then
        perform refuse('invalid_request',
                       p_field || ' must be 1 to 255 characters, without control characters or spaces at the ends');
    end if;
    return p_value;
end
$$;

create or replace function check_note(p_field text, p_value text) returns void language plpgsql as $$
begin
    if length(p_value) > 1000 then
        perform refuse('invalid_request', p_field || ' must be at most 1000 characters');
    end if;
end
$$;

create or replace function check_number(
    p_field text, p_value numeric, p_least bigint, p_most bigint, p_required boolean default true
) returns bigint language plpgsql as $$
begin
    if p_value is null and p_required then
        perform refuse('invalid_request', p_field || ' is required');
    elsif p_value not between p_least and p_most or p_value <> trunc(p_value) then
        perform refuse('invalid_request', format('%s must be a whole number from %s to %s', p_field, p_least, p_most));
    end if;
    return p_value::bigint;
end
$$;

create or replace function is_time(p_value timestamptz) returns boolean language sql immutable
return p_value >= '1970-01-01 00:00Z' and p_value < '9999-01-01 00:00Z';

create or replace function check_time(p_field text, p_value timestamptz) returns void language plpgsql as $$
begin
    if not is_time(p_value) then
        perform refuse('invalid_request', p_field || ' must lie between the years 1970 and 9998');
    end if;
end
$$;

create or replace function check_metadata(
    p_metadata jsonb, p_field text default 'metadata', p_most_bytes integer default 16384
) returns jsonb language plpgsql as $$
begin
    if jsonb_path_exists(p_metadata, 'strict $.**{32} ? (@.type() == "object" || @.type() == "array")') then
        perform refuse('invalid_request', p_field || ' must be at most 32 levels deep');
    elsif octet_length(compact_json(p_metadata)) > p_most_bytes then
        perform refuse('invalid_request', format('%s must be at most %s bytes', p_field, p_most_bytes));
    end if;
    return nullif(p_metadata, 'null');
end
$$;

-- Two names as one key for a map. No name has the character between them.
create or replace function pair(p_first text, p_second text) returns text language sql immutable
return coalesce(p_first, '') || chr(1) || p_second;
