create or replace function earmark.get_health(shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_row jsonb;
begin
    perform admit(shop, 'read');
    select to_jsonb(h) - 'shop' into v_row from health_rows(shop) h;
    return row('ok'::text, null::text, (
        select jsonb_object_agg(case when f.key ~ '_lag$' then f.key || '_seconds' else f.key end,
                                case when f.key ~ '_lag$' then to_jsonb(extract(epoch from (f.value #>> '{}')::interval)) else f.value end)
        from jsonb_each(v_row) f));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.get_health is 'One shop''s row of earmark.health, with its lags in seconds.';
