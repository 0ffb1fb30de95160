-- The latest restore of each shop that has not been resumed since.
create or replace view open_restores as
select r.shop, r.at, r.cause from restores r
where r.resumed_at is null
  and not exists (select from restores l where l.shop = r.shop and l.skipped_through > r.skipped_through);

create or replace function earmark.resume_after_restore(shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
    v_sales text[] := '{}'::text[];
    v_endpoints text[];
    v_id text;
    v sales;
begin
    perform check_access(shop, 'admin');
    foreach v in array lock_live_sales(shop) loop
        if v.paused_by_restore then
            if (set_paused(shop, v.sale, false)).outcome = 'ok' then
                v_sales := array_append(v_sales, v.sale);
            end if;
        end if;
    end loop;
    v_endpoints := array(select e.id from endpoints e where e.shop = shop and e.disabled_reason = 'restored'
                         order by e.id for update);
    update endpoints e set disabled_reason = null where e.shop = shop and e.disabled_reason = 'restored';
    foreach v_id in array v_endpoints loop
        perform wake_endpoint(shop, v_id);
    end loop;
    update restores r set resumed_at = v_now where r.shop = shop and r.resumed_at is null;
    return row(case when found then 'ok' else 'replayed' end, null::text,
               jsonb_build_object('sales', v_sales, 'endpoints', v_endpoints));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.resume_after_restore is
    'Resumes the sales, webhooks and brokers that a restore or a failover stopped, and no others. It lists them.';
