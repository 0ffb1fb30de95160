create or replace function add_deadlines(p_shop text, p_holds reservations[]) returns void language plpgsql as $$
begin
    insert into deadlines (shop, due_at, size, skus, ids)
    select p_shop, h.expires_at, count(*) filter (where h.line = 1), array_agg(distinct h.sku), array_agg(h.id) filter (where h.line = 1)
    from (select h.id, h.expires_at, unnest(h.skus) as sku, generate_series(1, cardinality(h.skus)) as line from unnest(p_holds) h) h
    group by h.expires_at;
end
$$;

create or replace function has_overdue(p_shop text, p_skus text[], p_now timestamptz) returns boolean language plpgsql as $$
begin
    return exists (select from deadlines d where d.shop = p_shop and d.due_at <= p_now and d.skus && p_skus);
end
$$;

-- Expires those of the reservations that are held past p_due_by. Answers the ones that it had to
-- leave because of someone's lock. It waits for items only briefly, and with a null `stuck` not at all.
create or replace function expire_ids(p_shop text, p_ids text[], p_due_by timestamptz, inout stuck text[], out left_ids text[])
language plpgsql as $$
declare
    v_due text[] := array(
        select k.id from (select distinct unnest(p_ids) collate "C" as id order by 1 offset 0) k
        where (select r.state = 'held' and r.expires_at <= p_due_by from reservations r where r.shop = p_shop and r.id = k.id));
    v_holds reservations[] := array(
        select r from unnest(try_lock_reservations(p_shop, v_due)) r where r.state = 'held' and r.expires_at <= p_due_by);
begin
    stuck := case when stuck is null then lock_items(p_shop, held_skus(v_holds), null)
                  else lock_items_briefly(p_shop, held_skus(v_holds), stuck) end;
    if cardinality(stuck) > 0 then
        v_holds := array(select r from unnest(v_holds) r where not r.skus && stuck);
    end if;
    v_holds := end_holds(p_shop, 'earmark', v_holds, 'expired');
    left_ids := case when cardinality(v_holds) = cardinality(v_due) then '{}'
                     else array(select unnest(v_due) except select r.id from unnest(v_holds) r) end;
end
$$;

-- Works off the next deadlines after a cursor, about 1000 holds, perhaps only those that bear on
-- p_skus. The cursor lets a sweep pass over what is locked; it is null once nothing more is due.
create or replace function sweep(
    p_shop text, p_due_by timestamptz, p_skus text[], inout after_due timestamptz, inout after_id bigint, inout stuck text[]
) language plpgsql as $$
declare
    v_chosen tid[] := '{}'::tid[];
    v_size integer := 0;
    v_row record;
    v_claimed tid[];
    v_ids text[];
    v_others text[] := '{}'::text[];
    v_expired record;
begin
    for v_row in
        select d.ctid as tid, d.due_at, d.id, d.size from deadlines d
        where d.shop = p_shop and d.due_at between after_due and p_due_by and (d.due_at, d.id) > (after_due, after_id)
          and (p_skus is null or d.skus && p_skus)
        order by d.due_at, d.id limit 1000
    loop
        v_chosen := array_append(v_chosen, v_row.tid);
        v_size := v_size + v_row.size;
        after_due := v_row.due_at;
        after_id := v_row.id;
        exit when v_size >= 1000;
    end loop;
    if v_size = 0 then
        after_due := null;
        return;
    end if;

    v_claimed := array(select d.ctid from deadlines d
                       where d.ctid = any (v_chosen) and d.shop = p_shop collate "POSIX" and d.due_at <= p_due_by for update skip locked);
    v_ids := array(select unnest(d.ids) from deadlines d where d.ctid = any (v_claimed) and d.shop = p_shop collate "POSIX");
    if p_skus is not null then
        -- Holds of other items are filed again: a caller's open transaction must not lock those items.
        v_others := array(select k.id from unnest(v_ids) k (id)
                          where (select r.state = 'held' and not r.skus && p_skus from reservations r where r.shop = p_shop and r.id = k.id));
        v_ids := array(select unnest(v_ids) except select unnest(v_others));
    end if;
    v_expired := expire_ids(p_shop, v_ids, p_due_by, stuck);
    stuck := v_expired.stuck;

    if cardinality(v_expired.left_ids || v_others) > 0 then
        perform add_deadlines(p_shop, array(select r from unnest(read_reservations(p_shop, v_expired.left_ids || v_others)) r where r.state = 'held'));
    end if;
    if cardinality(v_expired.left_ids) > 0 then
        -- The rows just added must not be met again in this sweep.
        after_id := 9223372036854775807;
    end if;
    delete from deadlines d where d.ctid = any (v_claimed) and d.shop = p_shop collate "POSIX";
end
$$;

-- One step of the job `expiry`.
create or replace function expire_due(p_shop text, p_progress jsonb) returns jsonb language plpgsql as $$
declare
    v_due_by timestamptz := coalesce((p_progress ->> 'due_by')::timestamptz, clock_timestamp());
    v_swept record := sweep(p_shop, v_due_by, null, coalesce((p_progress ->> 'after_due')::timestamptz, '-infinity'),
                            coalesce((p_progress ->> 'after_id')::bigint, 0), array(select jsonb_array_elements_text(p_progress -> 'stuck')));
begin
    return case when v_swept.after_due is not null then to_jsonb(v_swept) || jsonb_build_object('due_by', v_due_by) end;
end
$$;

-- Takes back, without waiting for any lock, what lapsed holds and ended sales have of these items.
-- This is what keeps the answers right while no worker runs.
create or replace function reclaim(p_shop text, p_skus text[], p_due_by timestamptz) returns void language plpgsql as $$
declare
    v_due timestamptz := '-infinity'::timestamptz;
    v_id bigint := 0;
    v_swept record;
    v_sale text;
    v_skus text[];
begin
    for step in 1 .. 5 loop
        v_swept := sweep(p_shop, p_due_by, p_skus, v_due, v_id, null);
        v_due := v_swept.after_due;
        v_id := v_swept.after_id;
        exit when v_due is null;
    end loop;

    for v_sale in select s.sale from sales s where s.shop = p_shop and s.ended_at is null and s.ends_at <= p_due_by loop
        v_skus := array(select unnest(skus_of_sale(p_shop, v_sale)) intersect select unnest(p_skus));
        v_skus := array(select unnest(v_skus) except select unnest(lock_items(p_shop, v_skus, null)));
        -- Its end may have been moved just before the items were locked.
        if (select s.ends_at <= p_due_by from sales s where s.shop = p_shop and s.sale = v_sale) then
            perform hand_back(p_shop, v_sale, v_skus, 'earmark');
        end if;
    end loop;
end
$$;

create or replace function expire_holds_of(p_shop text, p_sale text, p_buyers text[], p_due_by timestamptz) returns void language plpgsql as $$
begin
    perform expire_ids(p_shop, array(
        select r.id from unnest(p_buyers) b (buyer), unnest((reservations_of(p_shop, p_sale, b.buyer)).found_rows) r
        where p_sale is not null and b.buyer is not null and r.state = 'held'), p_due_by, null);
end
$$;
