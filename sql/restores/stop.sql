-- A database that has gone back in time has forgotten some of what it sold and announced. So it stops its sales and
-- its deliveries until a person has caught it up.

-- The lost history may have published the seed, and whoever knows it can choose an id that wins.
create or replace function reseed(p_shop text, p_sale text) returns void language plpgsql as $$
declare
    v_seed text := new_seed();
begin
    update sales s set seed = v_seed where s.shop = p_shop and s.sale = p_sale;
    perform emit_sale(p_shop, p_sale, 'sale.reseeded');
end
$$;

-- Locks the sales that have not been closed, and then their items. Answers them in the order of their names.
create or replace function lock_live_sales(p_shop text) returns sales[] language plpgsql as $$
declare
    v_sales sales[] := '{}'::sales[];
    v_skus text[];
    v sales;
begin
    for v in select * from sales s where s.shop = p_shop and s.ended_at is null order by s.sale for no key update loop
        v_sales := array_append(v_sales, v);
        v_skus := v_skus || skus_of_sale(p_shop, v.sale);
    end loop;
    perform lock_items(p_shop, coalesce(v_skus, '{}')), revise_items(p_shop, v_skus);
    return v_sales;
end
$$;

-- The feed goes on from the time in microseconds, which no lost position can have reached, however often one backup
-- is restored.
create or replace function skip_lost_positions(p_shop text, p_cause text, p_now timestamptz) returns void
language plpgsql as $$
declare
    v_kept bigint;
    v_skipped bigint;
begin
    perform from feeds f where f.shop = p_shop for no key update;
    -- These may have been published already, and keep their ids if they keep their positions.
    while sequence_events(p_shop) is not null loop
    end loop;
    v_kept := newest_position(p_shop);
    v_skipped := greatest(extract(epoch from p_now) * 1000000, v_kept + 1);
    update feeds f set last_position = v_skipped where f.shop = p_shop;
    insert into restores (shop, skipped_through, kept_through, at, cause)
    values (p_shop, v_skipped, v_kept, p_now, p_cause);
    perform emit(p_shop, 'shop.restored', array[p_shop],
                 array[jsonb_build_object('cause', p_cause, 'kept_through', v_kept::text)]);
end
$$;

create or replace function stop_shop(p_shop text, p_cause text) returns void language plpgsql as $$
declare
    v_sales sales[] := lock_live_sales(p_shop);
    v_now timestamptz := clock_timestamp();
    v sales;
begin
    update endpoints e set disabled_reason = 'restored', lease_token = e.lease_token + 1
    where e.shop = p_shop and e.disabled_reason is null;
    perform skip_lost_positions(p_shop, p_cause, v_now);
    foreach v in array v_sales loop
        -- One whose end has passed is paused too, in case that is moved.
        if not v.paused then
            update sales s set paused = true, paused_by_restore = true where s.shop = p_shop and s.sale = v.sale;
            perform emit_sale(p_shop, v.sale, 'sale.paused') where sale_state(v, v_now) <> 'ended';
        end if;
        if awaits_draw(v) and v.draws_at <= v_now then
            perform reseed(p_shop, v.sale);
        end if;
    end loop;
    perform sequence_events(p_shop);
end
$$;

create or replace function stop_every_shop(p_cause text) returns void language plpgsql as $$
declare
    v_shop text;
begin
    perform commit_durably(), note_home(true);
    foreach v_shop in array array(select s.shop from shops s order by s.shop) loop
        perform stop_shop(v_shop, p_cause);
    end loop;
end
$$;

create or replace function earmark.declare_restore()
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform check_installation_access();
    perform stop_every_shop('restore');
    return row('ok'::text, null::text, '{}'::jsonb);
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.declare_restore is
    'Says that the database comes from a snapshot or from archived WAL. As after any restore, every shop''s sales '
    'and deliveries stop until resume_after_restore().';
