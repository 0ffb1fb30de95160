-- A reservation's id is the idempotency key of the request that made it.

create or replace function replay(r reservations, q request) returns outcome language plpgsql stable as $$
declare
    v_field text := case when r.buyer <> q.buyer then 'buyer'
                         when r.sale is distinct from q.sale then 'sale'
                         when coalesce(r.first_lines, cart_of(r)) <> q.cart then 'lines'
                         when r.asked_seconds is distinct from q.hold_seconds then 'hold_seconds'
                         when r.metadata is distinct from q.metadata then 'metadata' end;
begin
    if r.lines = '{}' then
        return refusal('wrong_state', format('the id %s was released before this request came', quoted(r.id)),
                       jsonb_build_object('state', r.state));
    elsif v_field is null then
        return success(r, 'replayed');
    end if;
    return refusal('idempotency_conflict',
                   format('the id %s was used for a request that differs in %s', quoted(r.id), v_field));
end
$$;

-- The outcomes of the requests whose ids are taken, side by side with all of them.
create or replace function replays(p_shop text, p_requests request[]) returns outcome[] language plpgsql as $$
declare
    v_stored reservations[] := with_queue_status(
        read_reservations(p_shop, array(select q.id from unnest(p_requests) q)));
    v_outcomes outcome[] := array_fill(null::outcome, array[cardinality(p_requests)]);
    v_any boolean := false;
begin
    for i in 1 .. cardinality(p_requests) loop
        continue when (v_stored[i]).id is null;
        v_outcomes[i] := replay(v_stored[i], p_requests[i]);
        v_any := true;
    end loop;
    if v_any then
        perform await_standby(p_shop);
    end if;
    return v_outcomes;
end
$$;
