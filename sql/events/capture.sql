-- Change data capture: a row for each event, in a publication that Debezium's outbox router can read.

-- Part of the sequencer's step, so the rows commit with their positions and in their order.
create or replace function capture_events(p_shop text, p_after bigint, p_through bigint)
returns void language plpgsql as $$
declare
    v_rows captured_events[];
begin
    while p_after < p_through loop
        v_rows := array(select row(p_shop, e.position, e.event::json ->> 'id', split_part(e.type, '.', 2), e.subject,
                                   e.type, e.event::json)::captured_events
                        from scan_events(p_shop, p_after, 5000, 8 * 1024 * 1024) e where e.event is not null);
        insert into captured_events select * from unnest(v_rows);
        p_after := (v_rows[cardinality(v_rows)]).position;
    end loop;
end
$$;

create or replace function capture_result(p_changed boolean) returns earmark.result language plpgsql as $$
begin
    return row(case when p_changed then 'ok' else 'replayed' end, null::text, jsonb_build_object(
        'capturing', (select i.capturing from installation i), 'publication', 'earmark_events',
        'table', 'earmark_core.captured_events',
        'slots', array(select s.slot_name from pg_replication_slots s
                       where s.database = current_database() order by 1)));
end
$$;

create or replace function earmark.start_capture()
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v_was_on boolean;
begin
    perform check_installation_access();
    if current_setting('wal_level') <> 'logical' then
        perform refuse('wrong_state', format(
            'change data capture needs wal_level = logical, and this server has %s', current_setting('wal_level')));
    end if;
    select i.capturing into v_was_on from installation i for no key update;
    update installation set capturing = true where not capturing;
    if exists (select from pg_publication p where p.pubname = 'earmark_events') then
        return capture_result(not v_was_on);
    end if;
    create publication earmark_events for table captured_events with (publish = 'insert');
    return capture_result(true);
exception
    when sqlstate 'EM000' then
        return refused(null::earmark.result, sqlerrm);
    when insufficient_privilege then
        return refusal_row(null::earmark.result, refusal(
            'forbidden', 'to create a publication, Earmark''s owner needs CREATE on the database'));
end
$$;
comment on function earmark.start_capture is
    'From now on, writes every shop''s events to earmark_core.captured_events, '
    'and publishes its inserts as earmark_events.';

-- Sequencers queue behind the TRUNCATE's lock, so it must not wait long for a dump or a snapshot.
create or replace function earmark.stop_capture()
returns earmark.result
language plpgsql security definer set search_path = earmark_core, pg_temp set lock_timeout = '2s' as $$
declare
    v_was_on boolean;
begin
    perform check_installation_access();
    update installation set capturing = false where capturing;
    v_was_on := found;
    if exists (select from pg_publication p where p.pubname = 'earmark_events') then
        drop publication earmark_events;
    end if;
    truncate captured_events;
    return capture_result(v_was_on);
exception
    when sqlstate 'EM000' then
        return refused(null::earmark.result, sqlerrm);
    when lock_not_available then
        return refusal_row(null::earmark.result,
                           refusal('busy', 'another transaction is using earmark_core.captured_events; try again'));
end
$$;
comment on function earmark.stop_capture is
    'Ends change data capture: drops the publication and empties its table. '
    'It lists the replication slots, which keep WAL until they are dropped.';
