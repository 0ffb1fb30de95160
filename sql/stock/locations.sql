create or replace function earmark.put_location(location text, priority bigint default null, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_created boolean;
begin
    perform admit(shop, 'stock');
    perform check_name('location', location), check_number('priority', priority, -1000000, 1000000, false);
    insert into locations (shop, location) values (shop, location) on conflict do nothing;
    v_created := found;
    update locations l set priority = coalesce(priority, l.priority) where l.shop = shop and l.location = location
    returning l.priority into priority;
    return row('ok'::text, null::text, jsonb_build_object('location', location, 'priority', priority, 'created', v_created));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.put_location is 'Creates a location, or changes its priority. Lower priorities are drawn on first; the default is 100.';
