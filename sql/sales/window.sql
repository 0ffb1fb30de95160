create or replace function skus_of_sale(p_shop text, p_sale text) returns text[] language plpgsql as $$
begin
    return array(select distinct i.sku from sale_items i where i.shop = p_shop and i.sale = p_sale);
end
$$;

-- Those that it has not yet handed back.
create or replace function live_skus_of_sale(p_shop text, p_sale text) returns text[] language plpgsql as $$
begin
    return array(select distinct i.sku from sale_items i
                 where i.shop = p_shop and i.sale = p_sale and i.live is not false);
end
$$;

-- Returns to ordinary stock what an ended sale still has of these locked items. From then on,
-- units freed from it go there too. Its waiters are rejected.
create or replace function hand_back(p_shop text, p_sale text, p_skus text[], p_actor text)
returns void language plpgsql as $$
declare
    v_moves movement[] := '{}'::movement[];
    v_spent text[];
    v_row record;
begin
    for v_row in
        update sale_items i set live = false
        where i.shop = p_shop and i.sale = p_sale and i.live is not false and i.sku = any (p_skus)
        returning i.sku, i.location, i.available
    loop
        if v_row.available > 0 then
            v_moves := array_append(
                v_moves, movement(v_row.sku, v_row.location, p_sale, 'in_sales', 'available', v_row.available));
        else
            v_spent := array_append(v_spent, v_row.sku);
        end if;
    end loop;
    perform move(p_shop, 'hand_back', p_actor, v_moves);
    perform serve_queues(p_shop, v_spent);
end
$$;

-- The sale and its live items are locked.
create or replace function close_sale(p_shop text, p_sale text, p_actor text) returns void language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_is_new boolean;
begin
    update sales s set ended_at = least(s.ends_at, v_now)
    where s.shop = p_shop and s.sale = p_sale and s.ended_at is null;
    v_is_new := found;
    perform hand_back(p_shop, p_sale, skus_of_sale(p_shop, p_sale), p_actor);
    if v_is_new then
        perform emit_sale(p_shop, p_sale, 'sale.ended', jsonb_build_object('actor', p_actor));
    end if;
end
$$;

-- Reserving goes by the clock alone. This only tells the feed, once. The sale is locked.
create or replace function announce_opening(p_shop text, p_sale text) returns void language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
begin
    update sales s set opened_at = v_now
    where s.shop = p_shop and s.sale = p_sale and coalesce(s.opened_at, s.ended_at) is null
      and coalesce(s.starts_at, v_now) <= v_now;
    if found then
        perform emit_sale(p_shop, p_sale, 'sale.opened');
    end if;
end
$$;

-- One step of the job `sales`: allocates, opens, draws or closes the next sale that is due.
create or replace function advance_sales(p_shop text, p_progress jsonb) returns jsonb language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_name text;
    v_sale sales;
    v_skus text[];
    v_stuck text[];
begin
    select min(d.sale) into v_name
    from (select s.sale from sales s
          where s.shop = p_shop and s.opened_at is null and s.ended_at is null and s.starts_at <= v_now
          union all
          select s.sale from sales s where s.shop = p_shop and s.ended_at is null and s.ends_at <= v_now
          union all
          select s.sale from sales s
          where s.shop = p_shop and s.allocate_at <= v_now and s.allocated_at is null and s.ended_at is null
          union all
          select s.sale from sales s
          where s.shop = p_shop and s.mode = 'draw' and s.drawn_at is null and s.ended_at is null
            and s.draws_at <= v_now and not s.paused) d
    where d.sale > coalesce(p_progress ->> 'after', '');
    if v_name is null then
        return null;
    end if;

    select * into v_sale from sales s where s.shop = p_shop and s.sale = v_name for no key update skip locked;
    if found then
        if is_due_to_allocate(v_sale, v_now) then
            v_skus := skus_of_sale(p_shop, v_name);
            if cardinality(lock_items_briefly(p_shop, v_skus, '{}')) = 0 then
                perform allocate_sale(p_shop, v_name);
            else
                perform reclaim(p_shop, v_skus, v_now);
            end if;
        end if;
        perform announce_opening(p_shop, v_name);
        if v_sale.ends_at <= v_now then
            v_skus := live_skus_of_sale(p_shop, v_name);
            v_stuck := lock_items_briefly(p_shop, v_skus, '{}');
            if cardinality(v_stuck) = 0 then
                perform close_sale(p_shop, v_name, 'earmark');
            else
                perform hand_back(p_shop, v_name,
                                  array(select unnest(v_skus) except select unnest(v_stuck)), 'earmark');
            end if;
        elsif awaits_draw(v_sale) and v_sale.draws_at <= v_now and v_sale.ended_at is null and not v_sale.paused then
            if cardinality(lock_items_briefly(p_shop, skus_of_sale(p_shop, v_name), '{}')) = 0 then
                perform draw(v_sale, v_sale.draws_at);
            end if;
        end if;
    end if;
    return jsonb_build_object('after', v_name);
end
$$;

create or replace function set_paused(p_shop text, p_sale text, p_paused boolean)
returns earmark.sale_result language plpgsql as $$
declare
    v sales;
    v_locked text[] := '{}'::text[];
begin
    perform check_access(p_shop, 'admin');
    v := lock_sale(p_shop, check_name('sale', p_sale));
    if not is_dormant(v, opens_at(v)) then
        v_locked := lock_sale_items(p_shop, p_sale);
    end if;
    if sale_state(v, clock_timestamp()) = 'ended' then
        perform raise_refusal(sale_refusal(v, clock_timestamp()));
    end if;
    -- From here on the choice is a person's, which resume_after_restore() leaves alone.
    update sales s set paused_by_restore = null where s.shop = p_shop and s.sale = p_sale and s.paused_by_restore;
    if v.paused = p_paused then
        return sale_result(p_shop, p_sale, 'replayed');
    end if;
    perform announce_opening(p_shop, p_sale);
    -- The time of a pause earns a paced queue nothing.
    v.paced_until := clock_timestamp();
    update sales s set paused = p_paused, paced_until = v.paced_until where s.shop = p_shop and s.sale = p_sale;
    perform emit_sale(p_shop, p_sale, case when p_paused then 'sale.paused' else 'sale.resumed' end,
                      jsonb_build_object('actor', actor()));
    perform serve_queues(p_shop, v_locked);
    return sale_result(p_shop, p_sale);
exception when sqlstate 'EM000' then
    return refused(null::earmark.sale_result, sqlerrm);
end
$$;

create or replace function earmark.pause_sale(sale text, shop text default 'default')
returns earmark.sale_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    return set_paused(shop, sale, true);
end
$$;
comment on function earmark.pause_sale is
    'Stops new reservations in a sale, its queues and its draw. Its holds can still be confirmed.';

create or replace function earmark.resume_sale(sale text, shop text default 'default')
returns earmark.sale_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    return set_paused(shop, sale, false);
end
$$;
comment on function earmark.resume_sale is 'Lets a paused sale take reservations again.';

create or replace function earmark.end_sale(sale text, shop text default 'default')
returns earmark.sale_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
declare
    v sales;
begin
    perform check_access(shop, 'admin');
    v := lock_sale(shop, check_name('sale', sale));
    perform lock_sale_items(shop, sale);
    perform announce_opening(shop, sale);
    perform close_sale(shop, sale, actor());
    return sale_result(shop, sale, case when v.ended_at is null then 'ok' else 'replayed' end);
exception when sqlstate 'EM000' then
    return refused(null::earmark.sale_result, sqlerrm);
end
$$;
comment on function earmark.end_sale is
    'Ends a sale for good. Its free units go back to ordinary stock, as does every unit freed later. '
    'Its waiters are rejected.';
