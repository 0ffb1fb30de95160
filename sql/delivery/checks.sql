-- The refusal leaves the URL out, since it may hold a secret.
create or replace function check_webhook_url(p_url text) returns void language plpgsql as $$
begin
    if p_url is null then
        perform refuse('invalid_request', 'url is required');
    elsif length(p_url) > 2000 or p_url collate "C" !~* '^https?://[^/?#]'
        or p_url collate "C" ~ '[\u0001-\u0020\u007f\\]' then
        perform refuse('invalid_request',
                       'url must be an http or https URL of at most 2000 characters, without spaces or backslashes');
    elsif p_url like '%***@%' or p_url like '%?***' then
        perform refuse('invalid_request', 'url has *** where its secret parts belong: give the whole URL');
    end if;
end
$$;

-- Types in their one form: prefixed, distinct and sorted. A family is written `reservation.*`.
-- One that no event has is refused, since a misspelt filter would lose events without a sign.
create or replace function endpoint_types(p_types text[]) returns text[] language plpgsql as $$
declare
    v_known text[] := array['*'] || event_types() || array(
        select split_part(t, '.', 1) || '.*' from unnest(event_types()) t);
    v_type text;
begin
    if p_types is null then
        return null;
    elsif cardinality(p_types) not between 1 and 100 then
        perform refuse('invalid_request', 'types must have 1 to 100 entries; leave it out for every type');
    end if;
    foreach v_type in array p_types loop
        if v_type is null or regexp_replace(v_type, '^earmark\.', '') <> all (v_known) then
            perform refuse('invalid_request', format(
                'types: %s is no event type, such as earmark.reservation.held, and no family, such as earmark.stock.*',
                coalesce(quoted(v_type), 'null')));
        end if;
    end loop;
    return array(select distinct 'earmark.' || regexp_replace(t, '^earmark\.', '') collate "C"
                 from unnest(p_types) t order by 1);
end
$$;

create or replace function new_webhook_secret() returns text language sql volatile
return 'whsec_' || encode(
    sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())), 'base64');
