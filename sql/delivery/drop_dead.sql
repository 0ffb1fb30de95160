-- The positions must be named, so that a late repeat drops nothing that has died since.
create or replace function earmark.drop_dead_deliveries(id text, positions bigint[], shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_dropped bigint;
begin
    perform check_access(shop, 'admin');
    if coalesce(cardinality(positions), 0) not between 1 and 1000 then
        perform refuse('invalid_request', 'positions must have 1 to 1000 entries');
    end if;
    perform check_number('each of positions', p, 0, max_position()) from unnest(positions) p;
    perform lock_endpoint(shop, 'webhook', id);
    delete from dead_letters d where d.shop = shop and d.endpoint = id and d.position = any (positions);
    get diagnostics v_dropped = row_count;
    return row(case v_dropped when 0 then 'replayed' else 'ok' end, null::text,
               jsonb_build_object('dropped', v_dropped, 'dead', webhook_json(shop, id) -> 'dead'));
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.drop_dead_deliveries is 'Deletes a webhook''s dead deliveries at these positions, unsent.';
