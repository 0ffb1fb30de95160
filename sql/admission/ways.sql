-- The ways in, and the rules that hold for each. All else is the same for them.
--
--   reserve   a new reservation, which is held or joins a queue
--   amend     new lines for a hold. Only a line that needs more than the hold's own units meets a rule
--   exchange  the same for some units of a paid order
--   late      a confirm past the deadline. The buyer has paid, so neither a pause nor the end stops it
--   serve     a waiter's turn. Its limits were taken when it joined
--   adopt     an order that another system has taken. It is counted, and only stock can refuse it
create or replace function applies(p_rule text, p_way text) returns boolean language sql immutable
return case p_rule
    when 'block'         then p_way in ('reserve', 'amend', 'exchange', 'late', 'serve'         )
    when 'listing'       then p_way in ('reserve', 'amend', 'exchange',                  'adopt')
    when 'window'        then p_way in ('reserve', 'amend', 'exchange',         'serve'         )
    when 'stop'          then p_way in ('reserve', 'amend', 'exchange', 'late', 'serve'         )
    when 'code'          then p_way in ('reserve', 'amend', 'exchange', 'late'                  )
    when 'counted'       then p_way in ('reserve', 'amend', 'exchange', 'late',          'adopt')
    when 'unit limits'   then p_way in ('reserve', 'amend', 'exchange', 'late'                  )
    when 'hold limit'    then p_way in ('reserve', 'amend', 'exchange'                          )
    when 'queue'         then p_way in ('reserve'                                               )
    when 'own units'     then p_way in (           'amend', 'exchange'                          )
    when 'waiters first' then p_way in (           'amend', 'exchange', 'late'                  )
    when 'handed back'   then p_way in (                                'late',          'adopt')
end;

create or replace function is_new(p_way text) returns boolean language sql immutable
return p_way in ('reserve', 'adopt');

-- A request to give a stored reservation this cart.
create or replace function request_for(r reservations, p_cart cart_line[]) returns request language sql immutable
return row(r.id, r.buyer, r.sale, p_cart, r.asked_seconds, null, false, r.identities, r.code, r, null, null, r.scopes,
           null)::request;

-- The reservation as it is once the request has these lines, or with a ticket waits for them. A hold lasts no longer
-- than the shortest of its sales allows, counted from when it enters that sale.
create or replace function admitted(
    p_shop text, p_way text, q request, p_lines reservation_line[], p_offers offer[], p_now timestamptz,
    p_queue queue_size default null
) returns reservations language plpgsql immutable as $$
declare
    v_seconds integer;
    r reservations;
    k integer;
begin
    if is_new(p_way) then
        r.shop := p_shop;
        r.id := q.id;
        r.state := case when p_queue.tail is null then 'held' else 'queued' end::state;
        r.version := 1;
        r.created_at := p_now;
        r.buyer := q.buyer;
        r.sale := q.sale;
        r.metadata := q.metadata;
        r.identities := q.identities;
        r.asked_seconds := q.hold_seconds;
        r.asked_lines := if_located(q.cart);
        r.ticket := p_queue.tail + 1;
        r.position := p_queue.waiting + 1;
        r.lines := p_lines;
    else
        r := next_version(
            q.stored, case when p_way in ('late', 'exchange') then 'confirmed' else 'held' end::state, p_now);
        r.lines := with_former_terms(p_lines, r.lines, p_way = 'serve');
    end if;
    r.scopes := q.scopes;
    r.code := q.code;

    foreach k in array q.offer_of loop
        if r.expires_at is null or not has_line_in((q.stored).lines, (p_offers[k]).sale) then
            v_seconds := least(v_seconds, ((p_offers[k]).terms).hold_seconds);
        end if;
    end loop;
    if r.state = 'held' and (r.expires_at is null or (v_seconds is not null and q.hold_seconds is null)) then
        r.expires_at := least(r.expires_at, deadline(p_now, q.hold_seconds, v_seconds));
    end if;
    return r;
end
$$;
