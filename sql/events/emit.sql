create or replace function next_outbox_id() returns bigint language plpgsql as $$
begin
    return nextval('earmark_core.outbox_id_seq');
end
$$;

-- The caller's traceparent. A batch has one for each request, and so none for what they cause together.
create or replace function traces_for(p_type text) returns jsonb language plpgsql stable as $$
begin
    if current_setting('earmark.traces', true) <> '' then
        return case when p_type ~ '^(reservation|payment)[.]' then current_setting('earmark.traces')::jsonb end;
    end if;
    return to_jsonb(
        substring(current_setting('earmark.traceparent') from '^00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$'));
end
$$;

-- Appends events of one type, in the caller's commit: one for each subject. The id is drawn while the caller holds its
-- locks, so the events of one reservation or item get ids in the order of their commits. On Citus, selecting it from
-- the shop's row draws it on the shop's node.
create or replace function emit(
    p_shop text, p_type text, p_subjects text[], p_data jsonb[],
    p_snapshots reservation_snapshot[] default null, p_snapshot_of integer[] default null
) returns void language plpgsql as $$
declare
    v_size integer := cardinality(p_subjects);
    v_now timestamptz := clock_timestamp();
    v_id bigint;
    v_traces jsonb;
begin
    if v_size > 0 then
        if concat(current_setting('earmark.traceparent', true), current_setting('earmark.traces', true)) <> '' then
            v_traces := traces_for(p_type);
        end if;
        if current_setting('citus.version', true) is null then
            v_id := nextval('outbox_id_seq');
        else
            select next_outbox_id() into v_id from shops s where s.shop = p_shop;
        end if;
        insert into outbox (shop, id, at, size, type, subjects, snapshots, snapshot_of, data, traces)
        values (p_shop, v_id, v_now, v_size, p_type, p_subjects, p_snapshots, p_snapshot_of, p_data, v_traces);
    end if;
end
$$;

-- p_data has any fields that each event adds to its reservation.
create or replace function emit_reservations(p_shop text, p_type text, s reservation_set, p_data jsonb[] default null)
returns void language sql
return emit(p_shop, p_type, s.ids, p_data, s.snapshots, s.snapshot_of);
