-- Records that a payment bought nothing, once, and passes the refusal on.
create or replace function unmatched(r reservations, p_payment text, p_refusal text) returns text language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_code text := split_part(p_refusal, ':', 1);
begin
    if p_payment is not null then
        insert into unmatched_payments (shop, payment, reservation, buyer, code, created_at)
        values (r.shop, p_payment, r.id, r.buyer, v_code, v_now) on conflict do nothing;
        if found then
            perform emit(r.shop, 'payment.unmatched', null, array[r.id], array[jsonb_build_object(
                'payment', p_payment, 'reservation', r.id, 'id', r.id, 'buyer', r.buyer, 'sale', r.sale, 'code', v_code, 'metadata', r.metadata)]);
        end if;
    end if;
    return p_refusal;
end
$$;

create or replace function earmark.settle_payment(payment text, note text default null, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
    v_actor text := actor();
    v_outcome text;
    v unmatched_payments;
begin
    perform admit(shop, 'admin');
    perform check_name('payment', payment), check_note('note', note);
    update unmatched_payments u set settled_at = v_now, settled_by = v_actor, note = note
    where u.shop = shop and u.payment = payment and u.settled_at is null;
    v_outcome := case when found then 'ok' else 'replayed' end;
    select * into v from unmatched_payments u where u.shop = shop and u.payment = payment;
    if not found then
        perform refuse('not_found', format('there is no unmatched payment %s', quoted(payment)));
    end if;
    return row(v_outcome, null::text, to_jsonb(v) - 'shop');
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.settle_payment is 'Marks an unmatched payment as dealt with. It stays refused for ever.';
