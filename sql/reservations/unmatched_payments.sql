-- Listing and settling the payments that bought nothing.

-- A payment that was spent while it was being recorded as stray is left out.
create or replace view unmatched_rows as
select p.shop, p.payment, p.reservation, p.buyer, p.refusal as code, p.created_at, p.settled_at, p.settled_by, p.note
from payments p
where p.refusal is not null
  and (p.refusal <> 'not_found' or p.settled_at is not null
       or (select true from payments b where b.shop = p.shop and b.payment = p.payment and b.refusal is null
           limit 1) is null);

create or replace function earmark.find_unmatched_payments(
    settled boolean default null, code text default null, after text default '', max_rows bigint default 100,
    shop text default 'default', payment text default null, reservation text default null
) returns setof earmark.unmatched_payment
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_codes constant text[] := '{expired,wrong_state,duplicate_payment,forbidden,not_found}'::text[];
    v_payment text := split_part(coalesce(after, ''), chr(1), 1);
    v_reservation text := nullif(split_part(after, chr(1), 2), '');
begin
    perform check_access(shop, 'read'), await_standby(shop);
    perform check_number('max_rows', max_rows, 1, 10000), check_name('payment', payment, false),
            check_name('reservation', reservation, false);
    if code <> all (v_codes) then
        perform refuse('invalid_request', 'code must be one of ' || array_to_string(v_codes, ', '));
    end if;
    return query
    select u.payment, u.reservation, u.buyer, u.code, u.created_at, u.settled_at, u.settled_by, u.note,
           pair(u.payment, u.reservation)
    from (select * from unmatched_rows u
          where payment is null and reservation is null and u.shop = shop and u.payment >= v_payment
          union all
          select * from unmatched_rows u where u.shop = shop and u.payment = payment
          union all
          select * from unmatched_rows u
          where payment is null and u.shop = shop collate "POSIX" and u.reservation = reservation collate "POSIX"
            and coalesce(u.code, '') <> '') u
    where (u.reservation <> reservation) is not true and u.payment >= v_payment
      and (u.payment > v_payment or u.reservation > v_reservation)
      and coalesce(u.code = code, u.code <> 'not_found') and coalesce((u.settled_at is not null) = settled, true)
    order by u.payment, u.reservation limit max_rows;
end
$$;
comment on function earmark.find_unmatched_payments is
    'Payments that bought nothing, a row for each reservation. Those for a reservation that is not there are listed '
    'only with code => ''not_found''. Pass the last cursor as after for more.';

drop function if exists earmark.settle_payment(text, text, text);
create or replace function earmark.settle_payment(
    payment text, note text default null, shop text default 'default', reservation text default null
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
    v_actor text := actor();
    v_ids text[];
    v_open bigint;
    v_id text;
    v_outcome text;
    v unmatched_rows;
begin
    perform check_access(shop, 'admin');
    perform check_name('payment', payment), check_name('reservation', reservation, false), check_note('note', note);
    perform lock_stray_payment(shop, payment);
    select array_agg(u.reservation order by u.settled_at desc nulls first), count(*) - count(u.settled_at)
    into v_ids, v_open from unmatched_rows u
    where u.shop = shop and u.payment = payment and coalesce(u.reservation = reservation, true);
    if v_ids is null then
        perform refuse('not_found', format('there is no unmatched payment %s%s', quoted(payment),
                                           ' for the reservation ' || quoted(reservation)));
    elsif v_open > 1 then
        perform refuse('invalid_request', format('reservation is required: the payment %s is open for %s',
                                                 quoted(payment), counted(v_open, 'reservation')));
    end if;

    v_id := v_ids[1];
    update payments p set settled_at = v_now, settled_by = v_actor, note = note
    where p.shop = shop and p.payment = payment and p.reservation = v_id and p.settled_at is null;
    v_outcome := case when found then 'ok' else 'replayed' end;
    select * into v from unmatched_rows u where u.shop = shop and u.payment = payment and u.reservation = v_id;
    return row(v_outcome, null::text, to_jsonb(v) - 'shop');
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.settle_payment is
    'Marks an unmatched payment as dealt with for one reservation, which must be named where several are open. '
    'It stays refused for ever.';
