-- A till's sale: a hold and its confirm in one step. It raises what refuses the confirm, which undoes the hold.
create or replace function sell_at_once(p_shop text, q request, p_payment text) returns earmark.reservation_result
language plpgsql as $$
declare
    v earmark.reservation_result;
begin
    if not q.waitlist then
        select * into v from reserve_with_retries(p_shop, array[q]);
    end if;
    if q.waitlist or (v.outcome = 'ok' and v.state = 'queued') then
        perform refuse('invalid_request', 'a request with confirm cannot wait: on a waitlist, in a queue or in a draw');
    elsif v.outcome = 'replayed'
        and (v.state <> 'confirmed' or v.payment is distinct from coalesce(p_payment, v.payment))
    then
        perform refuse('idempotency_conflict',
                       format('the id %s was used for a request that differs in %s', quoted(q.id),
                              case v.state when 'confirmed' then 'payment' else 'confirm' end));
    elsif v.outcome = 'ok' then
        v := earmark.confirm(q.id, p_payment, shop => p_shop);
        if v.outcome <> 'ok' then
            perform refuse(v.outcome, v.detail,
                           jsonb_strip_nulls(jsonb_build_object('buyer_blocked', v.buyer_blocked)));
        end if;
    end if;
    return v;
end
$$;
