-- A payment that got stale_version may yet pay for its hold, so nothing is owed until the hold is over.

create or replace function any_pending_payment(p_shop text) returns boolean language plpgsql as $$
begin
    return exists (select from pending_payments p where p.shop = p_shop);
end
$$;

-- Records the payment of a confirm that gets this refusal, and passes the refusal on.
create or replace function pending(r reservations, p_payment text, p_refusal outcome, p_now timestamptz)
returns outcome language plpgsql as $$
begin
    if p_payment is null then
        return p_refusal;
    elsif is_past_deadline(r, p_now) then
        perform record_unmatched(r, p_payment, 'expired');
    else
        insert into pending_payments (shop, reservation, payment, created_at) values (r.shop, r.id, p_payment, p_now)
        on conflict do nothing;
        perform touch_reservation(r.shop, r.id);
    end if;
    return p_refusal;
end
$$;

-- These reservations have just ceased to be holds. Each of their pending payments that did not buy one is unmatched.
-- Where the shop has none, that costs a batch one probe.
create or replace function close_pending_payments(p_shop text, p_ids text[]) returns void language plpgsql as $$
declare
    v_pending record;
    r reservations;
begin
    if not any_pending_payment(p_shop) then
        return;
    end if;
    for v_pending in
        select k.id, p.payment from (select distinct unnest(p_ids) as id) k,
        lateral (select p.payment from pending_payments p where p.shop = p_shop and p.reservation = k.id offset 0) p
        order by p.payment, k.id
    loop
        delete from pending_payments p
        where p.shop = p_shop and p.reservation = v_pending.id and p.payment = v_pending.payment;
        r := find_reservation(p_shop, v_pending.id);
        continue when r.payment = v_pending.payment;
        perform record_unmatched(r, v_pending.payment, case r.state when 'confirmed' then 'duplicate_payment'
                                                                    when 'expired' then 'expired'
                                                                    else 'wrong_state' end);
    end loop;
end
$$;
