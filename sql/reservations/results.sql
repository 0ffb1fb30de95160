-- What the calls about a reservation answer.

create or replace function reservation_result(o outcome) returns earmark.reservation_result
language plpgsql stable as $$
declare
    r reservations := o.reservation;
begin
    if o.code not in ('ok', 'replayed') then
        return refusal_row(null::earmark.reservation_result, or_busy(o));
    end if;
    return row(o.code, null, r.id, r.state::text, r.buyer, r.sale, r.version, answer_lines(r.lines), r.created_at,
               r.expires_at, r.payment, r.metadata, null, r.position, r.reason, null, null, null, null,
               r.estimated_wait, null, null, r.confirmed_at)::earmark.reservation_result;
end
$$;

create or replace function no_reservation(p_id text) returns outcome language sql stable
return refusal('not_found', format('there is no reservation %s', quoted(p_id)));

-- For a reservation that could not be locked.
create or replace function missing_or_contended(p_shop text, p_id text) returns outcome language plpgsql as $$
begin
    if exists (select from reservations r where r.shop = p_shop and r.id = p_id) then
        return contended();
    end if;
    return no_reservation(p_id);
end
$$;

create or replace function wrong_state(r reservations, p_verb text) returns outcome language sql stable as $$
    select refusal('wrong_state', format('the reservation %s is %s, so it cannot be %s', quoted(r.id), r.state, p_verb),
                   jsonb_build_object('state', r.state))
$$;

create or replace function expired_refusal(r reservations) returns outcome language sql stable as $$
    select refusal('expired', format('the hold %s expired at %s', quoted(r.id), rfc3339(r.expires_at)))
$$;

create or replace function stale_version(r reservations, p_expected bigint) returns outcome language sql stable as $$
    select case when p_expected not between coalesce(r.lines_version, 1) and r.version then refusal(
        'stale_version',
        format('the lines of %s are not those of version %s; it is now at version %s', quoted(r.id),
               p_expected, r.version),
        jsonb_build_object('version', r.version)) end
$$;
