-- The ways in, and the rules that hold for each. All else is the same for them.
--
--   reserve   a new reservation, which is held or joins a queue
--   amend     new lines for a hold. Only a line that needs more than the hold's own units meets a rule
--   late      a confirm past the deadline. The buyer has paid, so neither a pause nor the end stops it
--   serve     a waiter's turn. Its limits were taken when it joined
create or replace function applies(p_rule text, p_way text) returns boolean language sql immutable
return case p_rule
    when 'block'         then p_way in ('reserve', 'amend', 'late', 'serve')
    when 'window'        then p_way in ('reserve', 'amend',         'serve')
    when 'stop'          then p_way in ('reserve', 'amend', 'late', 'serve')
    when 'unit limits'   then p_way in ('reserve', 'amend', 'late'         )
    when 'hold limit'    then p_way in ('reserve'                          )
    when 'queue'         then p_way in ('reserve'                          )
    when 'waiters first' then p_way in (           'amend', 'late'         )
end;

-- A request to give a stored reservation this cart.
create or replace function request_for(r reservations, p_cart cart_line[]) returns request language sql immutable
return row(r.id, r.buyer, r.sale, p_cart, r.asked_seconds, null, false, r.identities, r, null, null)::request;

-- The reservation as it is once the request has these lines, or with a ticket waits for them.
create or replace function admitted(
    p_shop text, p_way text, q request, p_lines reservation_line[], p_terms sales, p_now timestamptz,
    p_queue queue_size default null
) returns reservations language plpgsql immutable as $$
declare
    r reservations;
begin
    if p_way = 'reserve' then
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
    else
        r := next_version(q.stored, case p_way when 'late' then 'confirmed' else 'held' end::state, p_now);
    end if;
    r.lines := p_lines;
    if r.state = 'held' and r.expires_at is null then
        r.expires_at := deadline(p_now, q.hold_seconds, p_terms.hold_seconds);
    end if;
    return r;
end
$$;
