-- One step of the job `events`: gives committed outbox rows the next positions. Ids are drawn before
-- the commit, so a reader that followed them would skip a late one; positions are drawn after it.
create or replace function sequence_events(p_shop text) returns jsonb language plpgsql as $$
declare
    v_last bigint;
    v_tids tid[];
    v_events bigint;
    v_latest jsonb;
begin
    if not exists (select from outbox o where o.shop = p_shop) then
        return null;
    end if;
    select f.last_position into v_last from feeds f where f.shop = p_shop for no key update skip locked;
    if not found then
        return null;
    end if;

    select array_agg(o.tid), sum(o.size) into v_tids, v_events
    from (select o.ctid as tid, o.size from outbox o where o.shop = p_shop order by o.id limit 500) o;
    if v_tids is null then
        return null;
    end if;

    perform commit_durably();
    insert into events (shop, last_position, at, size, type, subjects, snapshots, snapshot_of, data, traces)
    select o.shop, v_last + sum(o.size) over (partition by o.shop order by o.id), o.at, o.size, o.type, o.subjects,
           o.snapshots, o.snapshot_of, o.data, o.traces
    from outbox o where o.ctid = any (v_tids) and o.shop = p_shop collate "POSIX";
    delete from outbox o where o.ctid = any (v_tids) and o.shop = p_shop collate "POSIX";
    select jsonb_object_agg(e.type, e.last_position order by e.last_position) into v_latest
    from events e where e.shop = p_shop and e.last_position > v_last;
    update feeds f set last_position = v_last + v_events, latest = f.latest || v_latest where f.shop = p_shop;
    -- Read after the outbox, so that whatever commits after start_capture() is captured.
    if (select i.capturing from installation i) then
        perform capture_events(p_shop, v_last, v_last + v_events);
    end if;
    return case when cardinality(v_tids) = 500 then '{}'::jsonb end;
end
$$;

-- One step of numbering for a reader, who must see what it has itself committed. So unlike the job it
-- waits for a step that is under way, though not for long: someone's open transaction may have run it.
create or replace function catch_up(p_shop text, out last_position bigint, out is_behind boolean)
language plpgsql set search_path = earmark_core, pg_temp set lock_timeout = '1s' as $$
begin
    is_behind := false;
    if exists (select from outbox o where o.shop = p_shop) then
        begin
            perform from feeds f where f.shop = p_shop for no key update;
            is_behind := sequence_events(p_shop) is not null;
        exception when lock_not_available then
            null;
        end;
    end if;
    last_position := newest_position(p_shop);
end
$$;
