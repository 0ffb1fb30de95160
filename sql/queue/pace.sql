-- A paced sale's waiters get their units here alone, under the sale's lock. Each uses up 1 / admit_per_second of the
-- time since `paced_until`. Time that goes unused is soon lost, so no burst follows a restart.

-- In seconds. The other queues' waiters are taken to have come as evenly as this one's.
create or replace function estimated_wait(p_sale sales, p_position bigint, p_waiting bigint, p_now timestamptz)
returns integer language sql immutable as $$
    select ceil(p_position * greatest(1, p_sale.paced_waiting::numeric / greatest(p_waiting, p_position))
                / p_sale.admit_per_second
                + case when awaits_draw(p_sale)
                       then least(greatest(extract(epoch from p_sale.draws_at - p_now), 0), 1e9)
                       else 0 end)::integer
$$;

-- Those who were drawn go first, by their lots. The others go by when they came.
create or replace function turn_of(q queues, p_seed text, p_place bigint) returns turn language plpgsql as $$
declare
    v_since timestamptz;
    v_index integer;
    v_id text;
begin
    select e.since, p_place - e.last_place + e.size, e.ids[p_place - e.last_place + e.size] into v_since, v_index, v_id
    from queue_entries e where e.shop = q.shop and e.sku = q.sku and e.sale = q.sale and e.last_place >= p_place
    order by e.last_place limit 1;
    return row(case when p_place <= q.drawn_through then '\x00'::bytea || lot(p_seed, v_id)
                    else '\x01'::bytea || timestamptz_send(v_since) || int4send(v_index) end, q.sku)::turn;
end
$$;

-- The queues of a sale that have waiters, and units for some of them. `waiting` is how many of them may get units.
create or replace function ready_queues(p_shop text, p_sale text, p_stuck text[]) returns queues[]
language plpgsql as $$
declare
    v_ready queues[];
    v_queue record;
    q queues;
begin
    for v_queue in
        select row(k.*)::queues as own,
               (select sum(i.available) from sale_items i
                where i.shop = p_shop and i.sale = p_sale and i.sku = k.sku) as free
        from queues k where k.shop = p_shop and k.due_at is not null and k.sale = p_sale collate "POSIX"
          and not (select i.stopped from items i where i.shop = p_shop and i.sku = k.sku)
    loop
        q := v_queue.own;
        continue when v_queue.free = 0 or q.sku = any (p_stuck);
        q.waiting := least(q.waiting, v_queue.free);
        v_ready := array_append(v_ready, q);
    end loop;
    return v_ready;
end
$$;

-- The next p_most turns over all of the queues, of waiters whom the free units fit.
create or replace function next_turns(p_sale sales, p_queues queues[], p_most integer) returns turn[]
language plpgsql as $$
declare
    v_turns turn[] := '{}'::turn[];
    v_queue record;
    v_places bigint[];
begin
    for v_queue in select q as own, (turn_of(q, p_sale.seed, q.head)).key from unnest(p_queues) q order by 2 loop
        exit when (v_turns[p_most]).key < v_queue.key;
        v_places := (pick_waiters(v_queue.own, read_offer(p_sale.shop, p_sale.sale, (v_queue.own).sku), p_most)).places;
        v_turns := array(
            select t
            from unnest(v_turns || array(select turn_of(v_queue.own, p_sale.seed, p) from unnest(v_places) p)) t
            order by t.key limit p_most);
    end loop;
    return v_turns;
end
$$;

-- Serves what the pace allows of one sale. p_slack is how many seconds may pass between two steps without loss.
create or replace function pace_sale(p_shop text, p_sale text, p_slack numeric, inout stuck text[], out again boolean)
language plpgsql as $$
declare
    v_queues queues[] := ready_queues(p_shop, p_sale, stuck);
    v sales;
    v_now timestamptz;
    v_from timestamptz;
    v_allowed integer;
    v_turns turn[];
    v_skus text[];
    v_moves movement[];
    v_item record;
    v_ready bigint;
begin
    if v_queues is not null then
        select * into v from sales s where s.shop = p_shop and s.sale = p_sale for no key update skip locked;
    end if;
    v_now := clock_timestamp();
    if v.admit_per_second is null or not is_open(v, v_now, true) then
        return;
    end if;
    -- The clock may have gone back.
    v_from := least(v_now, greatest(
        v.paced_until, v_now - make_interval(secs => greatest(p_slack, 0.25 + 1.0 / v.admit_per_second))));
    v_allowed := floor(extract(epoch from v_now - v_from) * v.admit_per_second);
    if v_allowed > 0 and not awaits_draw(v) then
        v_turns := next_turns(v, v_queues, least(v_allowed, waiters_per_step()));
        v_skus := array(select distinct t.sku from unnest(v_turns) t);
        stuck := lock_items_briefly(p_shop, v_skus, stuck);
        for v_item in select t.sku, count(*)::integer as turns from unnest(v_turns) t where t.sku <> all (stuck)
                      group by t.sku
        loop
            v_moves := v_moves || advance_queue(p_shop, v_item.sku, p_sale, v_item.turns);
        end loop;
        again := v_skus && stuck or (holds_in(v_moves) > 0 and v_allowed > waiters_per_step());
    end if;
    v_ready := (select sum(q.waiting) from unnest(v_queues) q) - holds_in(v_moves);
    if v_moves is not null or v.paced_until > v_now or v_ready is distinct from v.paced_waiting then
        perform announce_levels(p_shop, 'hold', v_moves, v_skus) where v_moves is not null;
        v_from := v_from + make_interval(secs => holds_in(v_moves)::numeric / v.admit_per_second);
        update sales s set paced_until = v_from, paced_waiting = v_ready where s.shop = p_shop and s.sale = p_sale;
    end if;
end
$$;

-- One step of the job `pacing`. maintain() passes the second that lies between its rounds as `slack`.
create or replace function pace_due(p_shop text, p_progress jsonb) returns jsonb language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_sale text;
    v_paced record;
begin
    select min(s.sale) into v_sale
    from (select s.sale from sales s
          where s.shop = p_shop and s.admit_per_second is not null and s.ended_at is null and not s.paused
            and (least(s.starts_at, s.presale_at) > v_now) is not true offset 0) s
    where s.sale > coalesce(p_progress ->> 'after', '');
    if v_sale is null then
        return null;
    end if;
    v_paced := pace_sale(p_shop, v_sale, (p_progress -> 'slack')::numeric,
                         array(select jsonb_array_elements_text(p_progress -> 'stuck')));
    return p_progress || jsonb_build_object('stuck', v_paced.stuck)
        || case when v_paced.again then '{}' else jsonb_build_object('after', v_sale) end;
end
$$;
