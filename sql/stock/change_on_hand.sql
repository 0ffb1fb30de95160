-- A new row keeps its location from being deleted until the commit.
create or replace function add_stock_rows(p_shop text, p_lines stock_line[]) returns void language plpgsql as $$
declare
    v_new stock_line[] := array(
        select distinct row(l.sku, l.location, 0)::stock_line from unnest(p_lines) l
        where (select 1 from stock s where s.shop = p_shop and s.sku = l.sku and s.location = l.location) is null);
    v_location text;
begin
    for v_location in select distinct l.location from unnest(v_new) l loop
        perform from locations k where k.shop = p_shop and k.location = v_location for key share;
        perform raise_refusal(unknown_location(p_shop, v_location)) where not found;
    end loop;
    insert into stock (shop, sku, location) select p_shop, l.sku, l.location from unnest(v_new) l;
end
$$;

create or replace function overfull(p_sku text) returns outcome language sql stable
return case when p_sku is not null then refusal(
    'invalid_request', format('%s would have more than %s units at one location', quoted(p_sku), max_quantity())) end;

create or replace function too_few_available(p_sku text, p_location text, p_available bigint, p_wanted bigint)
returns outcome language sql stable
return refusal('insufficient_stock', format('%s has %s available at %s, and this takes %s', quoted(p_sku), p_available,
                                            quoted(p_location), p_wanted));

-- Applies changes of on_hand, each line's quantity being its signed change, and emits
-- stock.adjusted for each. The items are locked, and no item and location comes twice.
create or replace function change_on_hand(
    p_shop text, p_kind text, p_changes stock_line[], p_reason text, p_reference text,
    p_occurred_at timestamptz default null
) returns void language plpgsql as $$
declare
    v_actor text := actor();
    v_subjects text[];
    v_data jsonb[];
    v_overfull text;
    v_added movement[];
    v_moves movement[];
begin
    perform raise_refusal(unstockable(p_shop, skus_in(p_changes)));
    perform add_stock_rows(p_shop, p_changes);
    select array_agg(c.sku), min(c.sku) filter (where c.on_hand > max_quantity()),
           array_agg(jsonb_build_object('sku', c.sku, 'location', c.location, 'delta', c.quantity, 'on_hand', c.on_hand,
                                        'kind', p_kind, 'reason', p_reason, 'reference', p_reference))
    into v_subjects, v_overfull, v_data
    from (select l.*, l.quantity + (
        select s.on_hand from stock s where s.shop = p_shop and s.sku = l.sku and s.location = l.location) as on_hand
          from unnest(p_changes) l where l.quantity <> 0 offset 0) c;
    perform raise_refusal(overfull(v_overfull));

    perform emit(p_shop, 'stock.adjusted', v_subjects, v_data);
    v_added := route(p_shop, array(select movement(l.sku, l.location, null, 'outside', null, l.quantity)
                                   from unnest(p_changes) l where l.quantity > 0));
    v_moves := drain(p_shop, array(select row(l.sku, l.location, -l.quantity)::stock_line from unnest(p_changes) l
                                   where l.quantity < 0))
        -- A transfer brings no new units: they were available, and stay so.
        || case p_kind when 'transfer' then v_added else make_good(p_shop, v_added) end;
    for n in 1 .. case when p_occurred_at is null then 0 else cardinality(v_moves) end loop
        v_moves[n].occurred_at := p_occurred_at;
    end loop;
    perform move(p_shop, p_kind, v_actor, v_moves, p_reason, p_reference);
end
$$;

-- Refuses changes that take more than is available.
create or replace function check_available(p_shop text, p_changes stock_line[]) returns void language plpgsql as $$
declare
    v_short record;
begin
    select * into v_short
    from (select l.sku, l.location, -l.quantity as wanted,
                 coalesce((select s.available from stock s
                           where s.shop = p_shop and s.sku = l.sku and s.location = l.location), 0) as available
          from unnest(p_changes) l where l.quantity < 0) c
    where c.wanted > c.available limit 1;
    if found then
        perform raise_refusal(too_few_available(v_short.sku, v_short.location, v_short.available, v_short.wanted));
    end if;
end
$$;

-- Locks the items, and first takes back what overdue holds and ended sales still have of them.
create or replace function lock_and_reclaim(p_shop text, p_skus text[]) returns void language plpgsql as $$
begin
    perform lock_items(p_shop, p_skus);
    perform reclaim(p_shop, p_skus, clock_timestamp());
end
$$;
