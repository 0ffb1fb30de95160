create or replace function new_reservation(
    p_shop text, p_id text, p_state state, p_now timestamptz, p_expires_at timestamptz, p_buyer text, p_sale text, p_skus text[],
    p_locations text[], p_quantities integer[], p_metadata jsonb, p_ticket bigint, p_position integer, p_is_first boolean,
    p_asked_seconds integer, p_asked_lines cart_line[], p_identities text[]
) returns reservations language sql immutable
return row(p_shop, p_id, p_state, 1, p_now, p_expires_at, p_buyer, p_sale, p_skus, p_locations, p_quantities, null, null, null, null,
           p_metadata, p_ticket, p_position, null, p_is_first, p_asked_seconds, p_asked_lines, null, null, null, null, null, null,
           p_identities)::reservations;

-- Immutable, unlike timestamptz + interval, so a PL/pgSQL expression with it takes no snapshot.
create or replace function seconds_after(p_time timestamptz, p_seconds integer) returns timestamptz language sql immutable
return case when p_seconds is not null then (p_time at time zone 'UTC' + make_interval(secs => p_seconds)) at time zone 'UTC' end;

-- The sale whose units a reservation has, or null for ordinary stock.
create or replace function pool_sale(r reservations) returns text language sql immutable
return case when r.outside_sale is null then r.sale end;

create or replace function account_of(p_state state) returns account language sql immutable
return case p_state when 'held' then 'held'::account when 'confirmed' then 'committed'::account end;

-- The units that are neither shipped nor refunded.
create or replace function open_lines(r reservations) returns cart_line[] language sql immutable
return array(select row(l.sku, l.location, l.quantity - coalesce(l.fulfilled, 0) - coalesce(l.refunded, 0))::cart_line
             from unnest(r.skus, r.locations, r.quantities, r.fulfilled, r.refunded) l (sku, location, quantity, fulfilled, refunded)
             where l.quantity > coalesce(l.fulfilled, 0) + coalesce(l.refunded, 0));

-- The cart as the caller put it, before locations were chosen.
create or replace function cart_of(r reservations) returns cart_line[] language plpgsql immutable as $$
begin
    if r.asked_lines is null and cardinality(r.skus) = 1 then
        return array[row(r.skus[1], null, r.quantities[1])::cart_line];
    end if;
    return coalesce(r.asked_lines, summed(array(select row(l.sku, null, l.quantity)::cart_line from unnest(r.skus, r.quantities) l (sku, quantity))));
end
$$;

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

-- r is a reservation: see sale_state() for why the type goes unnamed.
create or replace function lines_json(r anyelement) returns jsonb language sql stable as $$
    select jsonb_agg(jsonb_build_object('sku', r.skus[l], 'location', r.locations[l], 'quantity', r.quantities[l],
            'fulfilled', coalesce(r.fulfilled[l], 0), 'refunded', coalesce(r.refunded[l], 0), 'returned', coalesce(r.returned[l], 0)))
    from generate_series(1, cardinality(r.skus)) l
$$;

create or replace function reservation_result(r reservations, p_outcome text default 'ok')
returns earmark.reservation_result language plpgsql stable as $$
begin
    if p_outcome not in ('ok', 'replayed') then
        return refused(null::earmark.reservation_result, p_outcome);
    end if;
    return row(p_outcome, null, r.id, r.state::text, r.buyer, r.sale, r.version, lines_json(r), r.created_at, r.expires_at,
               r.payment, r.metadata, null, r.position, r.reason)::earmark.reservation_result;
end
$$;

create or replace function no_reservation(p_id text) returns text language sql stable
return refusal('not_found', format('there is no reservation %s', quoted(p_id)));

create or replace function wrong_state(r reservations, p_verb text) returns text language sql stable
return refusal('wrong_state', format('the reservation %s is %s, so it cannot be %s', quoted(r.id), r.state, p_verb),
               jsonb_build_object('state', r.state));

create or replace function lapsed(r reservations) returns text language sql stable
return refusal('expired', format('the hold %s lapsed at %s', quoted(r.id), rfc3339(r.expires_at)));

create or replace function stale_version(r reservations, p_expected bigint) returns text language sql stable
return case when p_expected not between coalesce(r.lines_version, 1) and r.version then
    refusal('stale_version', format('the lines of %s are not those of version %s; it is now at version %s', quoted(r.id), p_expected, r.version),
            jsonb_build_object('version', r.version)) end;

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

create or replace function lock_reservation(p_shop text, p_id text) returns reservations language plpgsql as $$
begin
    perform from reservations r where r.shop = p_shop and r.id = p_id for no key update;
    return find_reservation(p_shop, p_id);
end
$$;

-- The rows side by side with the ids; null for one that is missing.
create or replace function read_reservations(p_shop text, p_ids text[]) returns reservations[] language plpgsql as $$
begin
    return array(select (select row(r.*)::reservations from reservations r where r.shop = p_shop and r.id = k.id) from (select unnest(p_ids) as id) k);
end
$$;

-- The same, and null too for one that someone else has locked.
create or replace function try_lock_reservations(p_shop text, p_ids text[]) returns reservations[] language plpgsql as $$
begin
    return array(select (select row(r.*)::reservations from reservations r where r.shop = p_shop and r.id = k.id for no key update skip locked)
                 from (select unnest(p_ids) as id) k);
end
$$;

create or replace function missing_or_blocked(p_shop text, p_id text) returns text language plpgsql as $$
begin
    return case when exists (select from reservations r where r.shop = p_shop and r.id = p_id) then 'blocked' else no_reservation(p_id) end;
end
$$;

create or replace function next_version(r reservations, p_state state, p_now timestamptz) returns reservations language plpgsql immutable as $$
begin
    r.state := p_state;
    r.version := r.version + 1;
    r.changed_at := p_now;
    return r;
end
$$;

-- Writes changed reservations, which are locked, and emits an event for each.
create or replace function save(p_shop text, p_rows reservations[], p_event text, p_data jsonb[] default null) returns void
language plpgsql as $$
begin
    update reservations r
    set state = n.state, version = n.version, expires_at = n.expires_at, skus = n.skus, locations = n.locations, quantities = n.quantities,
        fulfilled = n.fulfilled, refunded = n.refunded, returned = n.returned, payment = n.payment, asked_lines = n.asked_lines,
        first_lines = n.first_lines, former_skus = n.former_skus, lines_version = n.lines_version, changed_at = n.changed_at,
        outside_sale = n.outside_sale, restored = n.restored, position = n.position, reason = n.reason
    from unnest(p_rows) n
    where r.ctid = (select k.ctid from reservations k where k.shop = p_shop and k.id = n.id) and r.shop = p_shop collate "POSIX";
    perform emit(p_shop, p_event, p_rows, null, p_data);
end
$$;

-- The units of whole reservations, gathered by item, location and sale.
create or replace function movements_of(p_rows reservations[], p_source account, p_target account) returns movement[]
language plpgsql immutable as $$
begin
    return array(
        select row(l.sku, l.location, l.sale, p_source, p_target, sum(l.quantity), array_agg(l.id), array_agg(l.quantity))::movement
        from (select r.id, case when r.outside_sale is null then r.sale end as sale,
                     unnest(r.skus) as sku, unnest(r.locations) as location, unnest(r.quantities) as quantity
              from unnest(p_rows) r) l
        group by l.sku, l.location, l.sale);
end
$$;

create or replace function held_skus(p_rows reservations[]) returns text[] language plpgsql immutable as $$
begin
    return array(select distinct unnest(r.skus) from unnest(p_rows) r where r.state = 'held');
end
$$;
