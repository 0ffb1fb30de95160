-- release_batch for buyers: p_ids[i] is released only if it is p_buyers[i]'s in p_sales[i], and anyone
-- else's reads as missing. A reservation's buyer and sale never change, so the check needs no lock.
create or replace function release_own_batch(
    p_shop text, p_actor text, p_ids text[], p_buyers text[], p_sales text[], p_wait_ms integer, p_traces jsonb,
    inout stuck text[], out outcomes outcome[],
    p_connection bigint default null, inout receipt bigint default null
) language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_is_own boolean[] := array(
        select (select r.buyer = k.buyer and r.sale = k.sale from reservations r where r.shop = p_shop and r.id = k.id)
        from (select unnest(p_ids) as id, unnest(p_buyers) as buyer, unnest(p_sales) as sale) k);
    v_own_ids text[] := array(select k.id from unnest(p_ids, v_is_own) k (id, is_own) where k.is_own);
    v_batch record;
    v_own_outcomes outcome[];
    v_next integer := 0;
begin
    if cardinality(v_own_ids) > 0 then
        v_batch := release_batch(p_shop, p_actor, null, false, v_own_ids, p_wait_ms, p_traces, stuck);
        stuck := v_batch.stuck;
        v_own_outcomes := v_batch.outcomes;
    end if;
    for i in 1 .. cardinality(p_ids) loop
        if v_is_own[i] then
            v_next := v_next + 1;
            outcomes[i] := v_own_outcomes[v_next];
        else
            outcomes[i] := no_reservation(p_ids[i]);
        end if;
    end loop;
    receipt := next_receipt(p_shop, p_connection, receipt);
end
$$;
