-- The clock may have gone back since p_due_by was read, and a hold made after that would look overdue at once.
-- Call it after finding the holds, so that each was made before this reading of the clock.
create or replace function still_due_by(p_due_by timestamptz) returns timestamptz language sql
return least(p_due_by, clock_timestamp());

-- Expires those of the reservations that are held past p_due_by, perhaps only those with one of
-- p_skus. Answers the ones that it had to leave because of someone's lock. It waits for items only
-- briefly, and with a null `stuck` not at all.
-- It skips locked reservations, so locking them after the items cannot deadlock.
create or replace function expire_ids(
    p_shop text, p_ids text[], p_due_by timestamptz, p_skus text[], inout stuck text[], out expired integer,
    out left_ids text[]
) language plpgsql as $$
declare
    v_due reservations[] := array(
        select r from unnest(read_reservations(p_shop, array(select distinct unnest(p_ids) collate "C"))) r
        where r.state = 'held' and r.expires_at <= p_due_by and (p_skus is null or skus_of(r) && p_skus));
    v_skus text[] := skus_among(v_due, '{held}');
    v_reachable reservations[];
    v_holds reservations[];
begin
    stuck := case when stuck is null then lock_items(p_shop, v_skus, null)
                  else lock_items_briefly(p_shop, v_skus, stuck) end;
    v_reachable := case when stuck = '{}' then v_due
                        else array(select r from unnest(v_due) r where not skus_of(r) && stuck) end;
    v_holds := try_lock_reservations(p_shop, array(select r.id from unnest(v_reachable) r));
    -- One that has changed since it was read waits for the next look.
    v_holds := array(select h.locked from (select unnest(v_holds) as locked, (unnest(v_reachable)).version) h
                     where (h.locked).version = h.version);
    v_holds := end_reservations(p_shop, 'earmark', v_holds, 'expired');
    expired := cardinality(v_holds);
    left_ids := case when expired = cardinality(v_due) then '{}'
                     else array(select r.id from unnest(v_due) r except select r.id from unnest(v_holds) r) end;
end
$$;

-- What end_reservations() would do to the commonest overdue hold, which is in no counter and has its first lines, in
-- one statement. Its items are locked. Answers the other ids.
create or replace function expire_plain_holds(p_shop text, p_ids text[], p_due_by timestamptz) returns text[]
language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_tids tid[] := array(
        select (select r.ctid from reservations r
                where r.shop = p_shop and r.id = k.id and r.state = 'held' and r.expires_at <= p_due_by
                  and (r.is_first or r.sale is null) and r.counted_identities is null and r.scopes is null
                  and r.lines_version is null
                for no key update skip locked)
        from (select unnest(p_ids) as id) k);
    v_set reservation_set;
begin
    with expired as (
        update reservations r set state = 'expired', version = r.version + 1, changed_at = v_now
        where r.ctid = any (v_tids) and r.shop = p_shop collate "POSIX"
        returning r.id, snapshot_of(row(r.*)::reservations) as snapshot)
    select array_agg(e.id), array_agg(e.snapshot) into v_set.ids, v_set.snapshots from expired e;
    if v_set.ids is not null then
        v_set := set_of(v_set.ids, v_set.snapshots);
        perform emit_reservations(p_shop, 'reservation.expired', v_set), close_pending_payments(p_shop, v_set.ids),
                move(p_shop, 'expire', 'earmark', route(p_shop, movements_of(v_set, 'held', null)));
    end if;
    return array(select k.id from (select unnest(p_ids) as id, unnest(v_tids) as tid) k where k.tid is null);
end
$$;

-- One step of the job `expiry`: works off the next deadlines, about 1000 holds, which keeps a hot item
-- for less time than a batch will wait. Its cursor lets a round pass over what is locked.
create or replace function expire_due(p_shop text, p_progress jsonb) returns jsonb language plpgsql as $$
declare
    v_due_by timestamptz := coalesce((p_progress ->> 'due_by')::timestamptz, clock_timestamp());
    v_after_due timestamptz := coalesce((p_progress ->> 'after_due')::timestamptz, '-infinity');
    v_after_id bigint := coalesce((p_progress ->> 'after_id')::bigint, 0);
    v_stuck text[] := array(select jsonb_array_elements_text(p_progress -> 'stuck'));
    v_chosen tid[];
    v_size integer := 0;
    v_row record;
    v_ids text[];
    v_skus text[];
    v_done record;
begin
    for v_row in
        select d.ctid as tid, d.due_at, d.id, d.size from deadlines d
        where d.shop = p_shop and d.due_at between v_after_due and v_due_by
          and (d.due_at, d.id) > (v_after_due, v_after_id) and not d.skus <@ v_stuck
        order by d.due_at, d.id limit 1000
    loop
        v_chosen := array_append(v_chosen, v_row.tid);
        v_size := v_size + v_row.size;
        v_after_due := v_row.due_at;
        v_after_id := v_row.id;
        exit when v_size >= 1000;
    end loop;
    if v_chosen is null then
        return null;
    end if;

    v_due_by := still_due_by(v_due_by);
    v_chosen := array(select d.ctid from deadlines d
                      where d.ctid = any (v_chosen) and d.shop = p_shop collate "POSIX" and d.due_at <= v_due_by
                      for update skip locked);
    v_ids := array(select unnest(d.ids) from deadlines d
                   where d.ctid = any (v_chosen) and d.shop = p_shop collate "POSIX");
    v_size := cardinality(v_ids);
    -- Where all have been paid for, no item is locked.
    if exists (select from (select unnest(v_ids) as id) k
               where (select r.state = 'held' from reservations r where r.shop = p_shop and r.id = k.id)) then
        v_skus := array(select distinct unnest(d.skus) from deadlines d
                        where d.ctid = any (v_chosen) and d.shop = p_shop collate "POSIX");
        v_stuck := lock_items_briefly(p_shop, v_skus, v_stuck);
        if not v_skus && v_stuck then
            v_ids := expire_plain_holds(p_shop, v_ids, v_due_by);
        end if;
    else
        v_ids := '{}';
    end if;
    v_done := expire_ids(p_shop, v_ids, v_due_by, null, v_stuck);
    if cardinality(v_done.left_ids) < v_size then
        delete from deadlines d where d.ctid = any (v_chosen) and d.shop = p_shop collate "POSIX";
        if cardinality(v_done.left_ids) > 0 then
            perform add_deadlines(p_shop, set_of(in_state(read_reservations(p_shop, v_done.left_ids), 'held')));
            -- The rows just added must not be met again in this round.
            v_after_id := 9223372036854775807;
        end if;
    end if;
    return jsonb_build_object(
        'due_by', v_due_by, 'after_due', v_after_due, 'after_id', v_after_id, 'stuck', v_done.stuck);
end
$$;
