-- Which payment bought what, and which bought nothing.

create or replace function record_payments(p_shop text, p_confirmed reservations[]) returns void language plpgsql as $$
begin
    insert into payments (shop, payment, reservation, created_at)
    select p_shop, r.payment, r.id, r.changed_at from unnest(p_confirmed) r where r.payment is not null;
end
$$;

-- The code with which each payment was refused, or null.
create or replace function earlier_refusals(p_shop text, p_payments text[]) returns text[] language plpgsql as $$
begin
    return array(select (select p.refusal from payments p
                         where p.shop = p_shop and p.payment = k.payment and p.refusal is not null)
                 from (select unnest(p_payments) as payment) k);
end
$$;

create or replace function refused_before(p_payment text, p_code text) returns outcome language sql stable
return refusal(p_code, format('the payment %s was refused before, and is recorded as unmatched', quoted(p_payment)),
               case p_code when 'forbidden' then (buyer_blocked(null)).fields end);

-- Records that a payment bought nothing, once, and passes the refusal on.
create or replace function unmatched(r reservations, p_payment text, p_refusal outcome) returns outcome
language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
begin
    if p_payment is not null then
        insert into payments (shop, payment, reservation, refusal, created_at)
        values (r.shop, p_payment, r.id, p_refusal.code, v_now) on conflict do nothing;
        if found then
            perform emit(r.shop, 'payment.unmatched', array[r.id], array[jsonb_build_object(
                'payment', p_payment, 'reservation', r.id, 'id', r.id, 'buyer', r.buyer, 'sale', r.sale,
                'code', p_refusal.code, 'metadata', r.metadata)]);
        end if;
    end if;
    return p_refusal;
end
$$;

-- Retention keeps the reservation of each.
create or replace view unmatched_rows as
select p.shop, p.payment, p.reservation,
       (select r.buyer from reservations r where r.shop = p.shop and r.id = p.reservation) as buyer,
       p.refusal as code, p.created_at, p.settled_at, p.settled_by, p.note
from payments p where p.refusal is not null;

create or replace function earmark.settle_payment(payment text, note text default null, shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
    v_actor text := actor();
    v_outcome text;
    v unmatched_rows;
begin
    perform check_access(shop, 'admin');
    perform check_name('payment', payment), check_note('note', note);
    update payments p set settled_at = v_now, settled_by = v_actor, note = note
    where p.shop = shop and p.payment = payment and p.refusal is not null and p.settled_at is null;
    v_outcome := case when found then 'ok' else 'replayed' end;
    select * into v from unmatched_rows u where u.shop = shop and u.payment = payment;
    if not found then
        perform refuse('not_found', format('there is no unmatched payment %s', quoted(payment)));
    end if;
    return row(v_outcome, null::text, to_jsonb(v) - 'shop');
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.settle_payment is 'Marks an unmatched payment as dealt with. It stays refused for ever.';
