-- The data of a stored row's events from p_from to p_to, as text; with p_subject, null for all of other subjects.
-- A reservation's buyer and metadata are read from where they are stored.
create or replace function data_texts(e events, p_from integer, p_to integer, p_subject text, p_is_first_format boolean)
returns text[] language plpgsql as $$
declare
    v_shop text := e.shop;
    v_ids text[] := e.subjects[p_from:p_to];
    v_snapshots reservation_snapshot[] := e.snapshots;
    v_numbers integer[] := coalesce(e.snapshot_of[p_from:p_to], array(select generate_series(p_from, p_to)));
    v_data jsonb[] := e.data[p_from:p_to];
    v_created timestamptz[] := array(select (v_snapshots[n]).created_at from unnest(v_numbers) n);
    v_buyers text[];
    v_metadata jsonb[];
    v_shared text[];
    v_texts text[];
begin
    if v_snapshots is not null then
        select array_agg(coalesce(m.buyer, r.buyer)),
               array_agg(case when m.buyer is null then r.metadata else m.metadata end)
        into v_buyers, v_metadata
        from (select case when p_subject is null or k.id = p_subject then k.id end as id, k.created_at
              from (select unnest(v_ids) as id, unnest(v_created) as created_at) k) k
        left join lateral (select m.buyer, m.metadata from removed_reservations m
                           where m.shop = v_shop and m.id = k.id and m.created_at = k.created_at offset 0) m on true
        left join lateral (select r.buyer, r.metadata from reservations r
                           where r.shop = v_shop and r.id = k.id offset 0) r on true;
    end if;
    for i in 1 .. cardinality(v_ids) loop
        if v_ids[i] <> p_subject then
            continue;
        elsif v_snapshots is null then
            v_texts[i] := coalesce(compact_json(v_data[i]), 'null');
            continue;
        elsif v_buyers[i] is null then
            -- Retention has just removed this very event.
            perform check_readable(v_shop, e.last_position - 1);
        end if;
        if v_shared[v_numbers[i]] is null then
            v_shared[v_numbers[i]] := snapshot_text(v_snapshots[v_numbers[i]], p_is_first_format);
        end if;
        v_texts[i] := concat('{"id":', to_json(v_ids[i]), ',"buyer":', json_string(v_buyers[i]), v_shared[v_numbers[i]],
                             case when v_metadata[i] is null and v_data is null then ',"metadata":null}'
                                  else closing_text(v_metadata[i], v_data[i]) end);
    end loop;
    return v_texts;
end
$$;

-- An id ends in the event's position. Its start follows from the event's time, so that even a database which goes back
-- unnoticed, and gives a position out again, gives it another id.
create or replace function event_id_start(p_feed feeds, p_position bigint, p_at timestamptz) returns text
language sql stable as $$
    select case when p_position <= p_feed.plain_ids_through then p_feed.uid else
        left(encode(sha256(convert_to(p_feed.uid, 'UTF8') || timestamptz_send(p_at)), 'hex'), 16) end || '-'
$$;

-- The CloudEvents after a position (null: the oldest kept), perhaps only of some types or of one
-- subject. It stops at p_max_rows, once past p_max_bytes, or when it has searched its share of the
-- feed. A last row without an event has the position up to which it has looked.
create or replace function scan_events(
    p_shop text, p_after bigint, p_max_rows bigint, p_max_bytes bigint default null, p_types text[] default null,
    p_subject text default null
) returns table ("position" bigint, type text, subject text, event text)
language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_feed feeds;
    e events;
    v_subjects text[];
    v_texts text[];
    v_traces jsonb;
    v_from integer;
    v_to integer;
    v_rows_left bigint := p_max_rows;
    v_bytes bigint := 0;
    v_searched bigint := 0;
    v_id_start text;
    v_envelope text;
begin
    select * into v_feed from feeds f where f.shop = p_shop;
    "position" := p_after;
    <<stored_rows>>
    for e in select * from events s where s.shop = p_shop and s.last_position > coalesce(p_after, 0)
             order by s.last_position limit 10000
    loop
        "position" := coalesce("position", e.last_position - e.size);
        if "position" < e.last_position - e.size then
            perform check_skipped(p_shop, "position", e.last_position - e.size);
            "position" := e.last_position - e.size;
        end if;
        v_from := "position" - (e.last_position - e.size) + 1;
        type := 'earmark.' || e.type;
        if type <> all (p_types) then
            "position" := e.last_position;
            continue;
        end if;

        v_to := case when p_subject is null then least(e.size, v_from + v_rows_left - 1) else e.size end;
        v_subjects := e.subjects[v_from:v_to];
        if p_subject <> all (v_subjects) then
            "position" := e.last_position;
        else
            v_texts := data_texts(e, v_from, v_to, p_subject, e.last_position <= v_feed.plain_ids_through);
            v_traces := e.traces #> '{}';
            -- The events of one row differ in little but their names, so the rest is written once.
            v_id_start := event_id_start(v_feed, e.last_position, e.at);
            v_envelope := concat('","source":"', v_feed.source, '","type":"', type, '","time":"', rfc3339(e.at),
                                 '","datacontenttype":"application/json","sequence":"');
            for i in 1 .. cardinality(v_subjects) loop
                "position" := "position" + 1;
                subject := v_subjects[i];
                continue when subject <> p_subject;
                event := concat('{"specversion":"1.0","id":"', v_id_start, "position", v_envelope,
                                lpad("position"::text, 20, '0'), '","subject":', to_json(subject),
                                ',"traceparent":' || to_json(coalesce(v_traces ->> subject, v_traces ->> 0))::text,
                                ',"data":', v_texts[i], '}');
                return next;
                v_rows_left := v_rows_left - 1;
                v_bytes := v_bytes + octet_length(event);
                exit stored_rows when v_rows_left = 0 or v_bytes >= p_max_bytes;
            end loop;
        end if;
        v_searched := v_searched + e.size;
        exit when p_subject is not null and v_searched >= 100000;
    end loop;

    if not found and p_after < v_feed.last_position then
        perform refuse_pruned(p_after, v_feed.last_position);
    elsif not found and p_after > v_feed.last_position then
        -- Empty pages would hide the events up to that position.
        perform check_reached(p_shop, 'after', p_after);
    end if;
    if "position" is distinct from p_after then
        perform await_standby(p_shop);
    end if;
    return query select coalesce("position", v_feed.last_position), null::text, null::text, null::text;
end
$$;

create or replace function earmark.read_events(
    after bigint default null, max_rows bigint default 100, shop text default 'default'
) returns table ("position" bigint, event json)
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform check_access(shop, 'read');
    perform check_number('after', after, 0, max_position(), false), check_number('max_rows', max_rows, 1, 10000);
    return query select e.position, e.event::json from scan_events(shop, after, max_rows) e where e.event is not null;
end
$$;
comment on function earmark.read_events is
    'The events after a position, or else the oldest that are kept, as CloudEvents. '
    'Pass the last position as after for more. Raises events_pruned where the next event is gone.';
