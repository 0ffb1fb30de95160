-- Catches up with queues that are behind, because their waiters are new, are many, or were locked.
-- Such a queue is due. Workers serve it, and so does a newcomer before it asks for units.

-- Runs advance_queues(), and emits the events of its movements. Answers whether anyone was served.
create or replace function serve_queues(p_shop text, p_skus text[]) returns boolean language plpgsql as $$
declare
    v_moves movement[] := advance_queues(p_shop, p_skus);
begin
    if v_moves is not null then
        perform announce_levels(p_shop, 'hold', v_moves, p_skus);
    end if;
    return v_moves is not null;
end
$$;

-- Those of the items that have a queue which is due: in a sale, with '' in ordinary stock, or with null anywhere.
create or replace function awaited_skus(p_shop text, p_sale text, p_skus text[]) returns text[] language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
begin
    return array(select unnest(array(
        select q.sku from queues q where q.shop = p_shop and q.due_at <= v_now and q.sale = coalesce(p_sale, q.sale)))
                 intersect select unnest(p_skus));
end
$$;

-- Serves those of the items' queues that are due. It waits for no lock. Answers whether anyone was served.
create or replace function serve_awaited(p_shop text, p_skus text[]) returns boolean language plpgsql as $$
declare
    v_skus text[] := awaited_skus(p_shop, null, p_skus);
begin
    if cardinality(v_skus) > 0 then
        return serve_queues(p_shop,
                            array(select unnest(v_skus) except select unnest(lock_items(p_shop, v_skus, null))));
    end if;
    return false;
end
$$;

-- One step of the job `queues`: advances the queues of the next item that has one due. Its cursor
-- gives each item one turn in a round, and passes over what is locked.
create or replace function serve_due(p_shop text, p_progress jsonb) returns jsonb language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_sku text;
    v_stuck text[] := array(select jsonb_array_elements_text(p_progress -> 'stuck'));
begin
    select min(d.sku) into v_sku
    from (select q.sku from queues q where q.shop = p_shop and q.due_at <= v_now offset 0) d
    where d.sku > coalesce(p_progress ->> 'after', '') and d.sku <> all (v_stuck);
    if v_sku is null then
        return case when (p_progress -> 'again')::boolean then jsonb_build_object('stuck', v_stuck) end;
    end if;

    -- After one lock timeout, the rest of the round takes only the locks that are free.
    v_stuck := v_stuck || case when cardinality(v_stuck) = 0 then lock_items_briefly(p_shop, array[v_sku], '{}')
                               else lock_items(p_shop, array[v_sku], null) end;
    if v_sku <> all (v_stuck) then
        if serve_queues(p_shop, array[v_sku]) then
            p_progress := p_progress || '{"again": true}';
        end if;
    end if;
    return p_progress || jsonb_build_object('after', v_sku, 'stuck', v_stuck);
end
$$;
