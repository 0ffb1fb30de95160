-- A reservation's row: what follows from it, and reading, locking and saving it.

-- Immutable, unlike timestamptz + interval, so a PL/pgSQL expression with it takes no snapshot.
create or replace function seconds_after(p_time timestamptz, p_seconds integer) returns timestamptz
language sql immutable
return (p_time at time zone 'UTC' + make_interval(secs => p_seconds)) at time zone 'UTC';

create or replace function deadline(p_now timestamptz, p_asked_seconds integer, p_sale_seconds integer)
returns timestamptz language sql immutable
return seconds_after(p_now, coalesce(p_asked_seconds, p_sale_seconds, default_hold_seconds()));

create or replace function is_past_deadline(r reservations, p_now timestamptz) returns boolean language sql stable
return case when r.state = 'held' and r.expires_at <= p_now then not is_stopped(r.shop) else r.state = 'expired' end;

-- The reservation as it will be once a worker has caught up.
create or replace function as_of(r reservations, p_now timestamptz) returns reservations
language plpgsql stable as $$
begin
    if is_past_deadline(r, p_now) then
        r.state := 'expired';
    end if;
    return r;
end
$$;

create or replace function account_of(p_state state) returns account language sql immutable
return case p_state when 'held' then 'held'::account when 'confirmed' then 'committed'::account end;

create or replace function skus_of(r reservations) returns text[] language plpgsql immutable as $$
declare
    v_skus text[];
    l reservation_line;
begin
    foreach l in array coalesce(r.lines, '{}') loop
        v_skus := array_append(v_skus, l.sku);
    end loop;
    return v_skus;
end
$$;

-- The items of those of the reservations that are in one of the states.
create or replace function skus_among(p_rows reservations[], p_states state[]) returns text[]
language plpgsql immutable as $$
begin
    return array(select distinct (unnest(r.lines)).sku from unnest(p_rows) r where r.state = any (p_states));
end
$$;

create or replace function in_state(p_rows reservations[], p_state state) returns reservations[]
language plpgsql immutable as $$
begin
    return array(select r from unnest(p_rows) r where r.state = p_state);
end
$$;

-- The units that are neither shipped nor refunded.
create or replace function open_units(l reservation_line) returns integer language sql immutable
return l.quantity - coalesce(l.fulfilled, 0) - coalesce(l.refunded, 0);

-- The cart as the caller put it, before locations were chosen.
create or replace function cart_of(r reservations) returns cart_line[] language plpgsql stable as $$
begin
    if r.asked_lines is not null then
        return r.asked_lines;
    elsif cardinality(r.lines) = 1 and (r.lines[1]).kit is null then
        return array[row((r.lines[1]).sku, null, (r.lines[1]).quantity,
                         line_sale((r.lines[1]).sale, r.sale))::cart_line];
    end if;
    return summed(array(select row(l.sku, null, l.quantity, line_sale(l.sale, r.sale))::cart_line
                        from unnest(bought(r.lines)) l));
end
$$;

-- Its own sale, and every other in which it has had a line.
create or replace function sales_of(r reservations) returns text[] language sql immutable
return array_remove(r.sale || array(select s.sale from unnest(r.scopes) s where s.kind = 'sale'), null);

create or replace function if_located(p_cart cart_line[]) returns cart_line[] language plpgsql immutable as $$
begin
    for l in 1 .. cardinality(p_cart) loop
        if (p_cart[l]).location is not null then
            return p_cart;
        end if;
    end loop;
    return null;
end
$$;

-- The rows side by side with the ids; null for one that is missing.
create or replace function read_reservations(p_shop text, p_ids text[]) returns reservations[] language plpgsql as $$
begin
    return array(select (select row(r.*)::reservations from reservations r where r.shop = p_shop and r.id = k.id)
                 from (select unnest(p_ids) as id) k);
end
$$;

-- The same, and null too for one that someone else has locked.
create or replace function try_lock_reservations(p_shop text, p_ids text[]) returns reservations[]
language plpgsql as $$
begin
    return array(select (select row(r.*)::reservations from reservations r where r.shop = p_shop and r.id = k.id
                         for no key update skip locked)
                 from (select unnest(p_ids) as id) k);
end
$$;

create or replace function find_reservation(p_shop text, p_id text) returns reservations language plpgsql as $$
declare
    v reservations;
begin
    select * into v from reservations r where r.shop = p_shop and r.id = p_id;
    if not found then
        perform raise_refusal(no_reservation(p_id));
    end if;
    return v;
end
$$;

-- Locks the reservation, if there is one.
create or replace function await_reservation(p_shop text, p_id text) returns void language plpgsql as $$
begin
    perform from reservations r where r.shop = p_shop and r.id = p_id for no key update;
end
$$;

create or replace function lock_reservation(p_shop text, p_id text) returns reservations language plpgsql as $$
begin
    perform await_reservation(p_shop, p_id);
    return find_reservation(p_shop, p_id);
end
$$;

-- Only a waiter has a position, so every change clears it.
create or replace function next_version(r reservations, p_state state, p_now timestamptz) returns reservations
language plpgsql immutable as $$
begin
    r.confirmed_at := case when p_state = 'confirmed' then coalesce(r.confirmed_at, p_now) end;
    r.state := p_state;
    r.version := r.version + 1;
    r.changed_at := p_now;
    r.position := null;
    r.estimated_wait := null;
    return r;
end
$$;

-- Writes changed reservations, which are locked, and emits an event for each.
--
-- Why `collate "POSIX"`, here and elsewhere: Citus needs `shop = …` in each statement, to route it. But every primary
-- key begins with the shop, so the planner could use that condition to scan all of the shop's rows, and not go by ctid.
-- An index serves only comparisons in its own collation, which is "C". "POSIX" compares alike but counts as another
-- collation, so the condition filters rows and cannot use that index. Two indexes are built with "POSIX" for the same
-- reason, one_first_per_buyer and refused_payments_by_reservation: a query that names it can use only them.
create or replace function save(p_shop text, p_rows reservations[], p_event text, p_data jsonb[] default null)
returns reservation_set language plpgsql as $$
declare
    v_set reservation_set := set_of(p_rows);
begin
    update reservations r
    set state = n.state, version = n.version, expires_at = n.expires_at, lines = n.lines, payment = n.payment,
        position = n.position, reason = n.reason, asked_lines = n.asked_lines, first_lines = n.first_lines,
        former_skus = n.former_skus, lines_version = n.lines_version, changed_at = n.changed_at,
        scopes = n.scopes, code = n.code, estimated_wait = n.estimated_wait, confirmed_at = n.confirmed_at
    from unnest(p_rows) n
    where r.ctid = (select k.ctid from reservations k where k.shop = p_shop and k.id = n.id)
      and r.shop = p_shop collate "POSIX";
    perform emit_reservations(p_shop, p_event, v_set, p_data);
    return v_set;
end
$$;
