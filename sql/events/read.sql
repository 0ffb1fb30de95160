-- The CloudEvents after a position (null: the oldest kept), perhaps only of some types or of one
-- subject. It stops at p_max_rows, once past p_max_bytes, or when it has searched its share of the
-- feed. A last row without an event has the position up to which it has looked.
create or replace function scan_events(
    p_shop text, p_after bigint, p_max_rows bigint, p_max_bytes bigint default null, p_types text[] default null, p_subject text default null
) returns table ("position" bigint, type text, subject text, event text) language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_feed feeds;
    e events;
    r reservations;
    v_rows reservations[];
    v_subjects text[];
    v_data jsonb[];
    v_traces jsonb;
    v_from integer;
    v_to integer;
    v_rows_left bigint := p_max_rows;
    v_bytes bigint := 0;
    v_searched bigint := 0;
    v_start text;
    v_envelope text;
    v_digits text;
    v_subject text;
    v_previous reservations;
    v_terms text;
begin
    select * into v_feed from feeds f where f.shop = p_shop;
    v_start := '{"specversion":"1.0","id":"' || v_feed.uid || '-';
    "position" := p_after;
    <<stored_rows>>
    for e in select * from events s where s.shop = p_shop and s.last_position > coalesce(p_after, 0) order by s.last_position limit 10000 loop
        "position" := coalesce("position", e.last_position - e.size);
        v_from := greatest("position" - (e.last_position - e.size) + 1, 0);
        if v_from = 0 then
            perform refuse_pruned("position", e.last_position - e.size);
        end if;
        type := 'earmark.' || e.type;
        if type <> all (p_types) then
            "position" := e.last_position;
            continue;
        end if;

        v_to := case when p_subject is null then least(e.size, v_from + v_rows_left - 1) else e.size end;
        v_rows := e.reservations[v_from:v_to];
        v_subjects := e.subjects[v_from:v_to];
        v_data := e.data[v_from:v_to];
        v_traces := e.traces #> '{}';
        v_envelope := null;
        for i in 1 .. v_to - v_from + 1 loop
            "position" := "position" + 1;
            r := v_rows[i];
            subject := coalesce(r.id, v_subjects[i]);
            continue when subject <> p_subject;

            -- The events of one row differ in little but their names, so the rest is written once.
            if v_envelope is null then
                v_envelope := concat('","source":"', v_feed.source, '","type":"', type, '","time":"', rfc3339(e.at),
                                     '","datacontenttype":"application/json","sequence":"');
            end if;
            v_digits := "position"::text;
            v_subject := to_json(subject)::text;
            if v_rows is null then
                event := coalesce(compact_json(v_data[i]), 'null');
            else
                if has_same_terms(r, v_previous) is not true then
                    v_previous := r;
                    v_terms := terms_text(r);
                end if;
                event := concat('{"id":', v_subject, ',"buyer":', to_json(r.buyer), v_terms,
                                case when r.payment is null and r.metadata is null and v_data is null then ',"payment":null,"metadata":null}'
                                     else particulars_text(r.payment, r.metadata, v_data[i]) end);
            end if;
            event := concat(v_start, v_digits, v_envelope, substr('00000000000000000000', octet_length(v_digits) + 1), v_digits,
                            '","subject":', v_subject, ',"traceparent":' || to_json(coalesce(v_traces ->> subject, v_traces ->> 0))::text,
                            ',"data":', event, '}');
            return next;
            v_rows_left := v_rows_left - 1;
            v_bytes := v_bytes + octet_length(event);
            exit stored_rows when v_rows_left = 0 or v_bytes >= p_max_bytes;
        end loop;
        v_searched := v_searched + e.size;
        exit when p_subject is not null and v_searched >= 100000;
    end loop;

    if not found and p_after < v_feed.last_position then
        perform refuse_pruned(p_after, v_feed.last_position);
    elsif not found and p_after > v_feed.last_position then
        -- As after a restore from an older backup. Empty pages would hide the events up to that position.
        perform check_reached(p_shop, 'after', p_after);
    end if;
    if "position" is distinct from p_after then
        perform await_standby(p_shop);
    end if;
    return query select coalesce("position", v_feed.last_position), null::text, null::text, null::text;
end
$$;

create or replace function earmark.read_events(after bigint default null, max_rows bigint default 100, shop text default 'default')
returns table ("position" bigint, event json) language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform admit(shop, 'read');
    perform check_number('after', after, 0, max_position(), false), check_number('max_rows', max_rows, 1, 10000);
    return query select e.position, e.event::json from scan_events(shop, after, max_rows) e where e.event is not null;
end
$$;
comment on function earmark.read_events is
    'The events after a position, or else the oldest that are kept, as CloudEvents. Pass the last position as after for more. Raises events_pruned where the next event is gone.';
