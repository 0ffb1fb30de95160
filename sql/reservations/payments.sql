-- What became of each payment, for each reservation that it was named for. Without a `refusal` it bought that one.
-- With `not_found` it is stray: nobody knows what it was for. With any other it is unmatched, and money is owed.

create or replace function record_payments(p_shop text, p_confirmed reservations[]) returns void language plpgsql as $$
begin
    insert into payments (shop, payment, reservation, created_at)
    select p_shop, r.payment, r.id, r.changed_at from unnest(p_confirmed) r where r.payment is not null;
end
$$;

-- Side by side with some confirms: true where a refusal is on file for the payment, or for the reservation if no
-- payment is named. The others, nearly all, need no further look.
create or replace function have_history(p_shop text, p_ids text[], p_payments text[]) returns boolean[]
language plpgsql as $$
declare
    v_any_pending boolean := array_position(p_payments, null) is not null and any_pending_payment(p_shop);
begin
    return array(
        select case when k.payment is not null
                    then (select true from payments p
                          where p.shop = p_shop and p.payment = k.payment and p.refusal is not null limit 1)
                    else coalesce((select true from payments p
                                   where p.shop = p_shop collate "POSIX" and p.reservation = k.id collate "POSIX"
                                     and coalesce(p.refusal, '') <> '' limit 1),
                                  (select true from pending_payments p
                                   where v_any_pending and p.shop = p_shop and p.reservation = k.id limit 1)) end
        from (select unnest(p_ids) as id, unnest(p_payments) as payment) k);
end
$$;

-- A lock, so that a stray payment cannot be settled and spent at the same time.
create or replace function lock_stray_payment(p_shop text, p_payment text) returns void language plpgsql as $$
begin
    perform from payments p where p.shop = p_shop and p.payment = p_payment and p.refusal = 'not_found'
    order by p.reservation for update;
end
$$;

-- The code that a payment gets where it may have been refunded, else null.
create or replace function earlier_refusal(p_shop text, p_payment text, p_id text) returns text language plpgsql as $$
begin
    perform lock_stray_payment(p_shop, p_payment);
    return (select case p.refusal when 'not_found' then 'wrong_state' else p.refusal end from payments p
            where p.shop = p_shop and p.payment = p_payment and p.refusal is not null
              and (p.refusal <> 'not_found' or p.settled_at is not null)
            order by p.reservation <> p_id, p.created_at limit 1);
end
$$;

create or replace function refused_before(p_payment text, p_code text) returns outcome language sql stable
return refusal(p_code, format('the payment %s was refused before, and confirms nothing', quoted(p_payment)),
               case p_code when 'forbidden' then (buyer_blocked(null)).fields end);

-- The payment that a confirm which names none stands for: the first that was named for the hold and can still be
-- spent. Failing that it is one that cannot, so that no order ships while its payment is refunded.
create or replace function implied_payment(r reservations) returns text language plpgsql as $$
declare
    v_shop text := r.shop;
    v_id text := r.id;
    v_named text[];
    v_payment text;
begin
    if r.state in ('held', 'expired') then
        v_named := array(
            select k.payment
            from (select p.payment, p.created_at from pending_payments p where p.shop = v_shop and p.reservation = v_id
                  union all
                  select p.payment, p.created_at from payments p
                  where p.shop = v_shop collate "POSIX" and p.reservation = v_id collate "POSIX"
                    and coalesce(p.refusal, '') <> '') k
            order by k.created_at, k.payment);
        foreach v_payment in array v_named loop
            if earlier_refusal(v_shop, v_payment, v_id) is null then
                return v_payment;
            end if;
        end loop;
    end if;
    return v_named[1];
end
$$;

-- A caller whose snapshot lacks what was just filed about the reservation, which is locked, then cannot change it.
create or replace function touch_reservation(p_shop text, p_id text) returns void language plpgsql as $$
begin
    update reservations r set version = r.version where r.shop = p_shop and r.id = p_id;
end
$$;

-- `r` is null where a restore has lost the reservation.
create or replace function emit_unmatched(p payments, r reservations) returns void language plpgsql as $$
begin
    perform emit(p.shop, 'payment.unmatched', array[p.reservation], array[jsonb_build_object(
        'payment', p.payment, 'reservation', p.reservation, 'id', p.reservation, 'buyer', p.buyer, 'sale', r.sale,
        'code', p.refusal, 'metadata', r.metadata)]);
end
$$;

-- Records, once, that a payment did not buy this reservation. One that was settled as stray is owed no more.
create or replace function record_unmatched(r reservations, p_payment text, p_code text) returns void
language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_shop text := r.shop;
    v payments;
begin
    select * into v from payments p
    where p.shop = v_shop and p.payment = p_payment and p.refusal = 'not_found' and p.settled_at is not null limit 1;
    insert into payments as p (shop, payment, reservation, refusal, created_at, buyer, settled_at, settled_by, note)
    values (r.shop, p_payment, r.id, p_code, v_now, r.buyer, v.settled_at, v.settled_by, v.note)
    on conflict (shop, payment, reservation) do update
    set refusal = excluded.refusal, created_at = excluded.created_at, buyer = excluded.buyer,
        settled_at = excluded.settled_at, settled_by = excluded.settled_by, note = excluded.note
    where p.refusal = 'not_found' and p.settled_at is null
    returning p.* into v;
    if found then
        perform touch_reservation(r.shop, r.id);
        if v.settled_at is null then
            perform emit_unmatched(v, r);
        end if;
    end if;
end
$$;

-- The same for the refusal of a confirm, which it passes on.
create or replace function unmatched(r reservations, p_payment text, p_refusal outcome) returns outcome
language plpgsql as $$
begin
    if p_payment is not null then
        perform record_unmatched(r, p_payment, p_refusal.code);
    end if;
    return p_refusal;
end
$$;

create or replace function record_stray(p_shop text, p_payment text, p_id text) returns void language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
begin
    if not exists (select from payments p where p.shop = p_shop and p.payment = p_payment and p.refusal is null) then
        insert into payments (shop, payment, reservation, refusal, created_at)
        values (p_shop, p_payment, p_id, 'not_found', v_now) on conflict do nothing;
    end if;
    perform await_standby(p_shop);
end
$$;

-- For a payment that is about to confirm something.
create or replace function forget_stray(p_shop text, p_payment text) returns void language plpgsql as $$
begin
    delete from payments p where p.shop = p_shop and p.payment = p_payment and p.refusal = 'not_found';
end
$$;
