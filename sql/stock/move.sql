create or replace function flow(p_account account, p_source account, p_target account, p_quantity bigint)
returns bigint language sql immutable
return case p_account when p_target then p_quantity when p_source then -p_quantity else 0 end;

create or replace function pool_of(p_sale text) returns account language sql immutable
return case when p_sale is null then 'available'::account else 'in_sales'::account end;

create or replace function movement(
    p_sku text, p_location text, p_sale text, p_source account, p_target account, p_quantity bigint,
    p_reservation text default null
) returns movement language sql immutable
return row(p_sku, p_location, p_sale, p_source, p_target, p_quantity,
           case when p_reservation is not null then array[p_reservation] end,
           case when p_reservation is not null then array[p_quantity::integer] end, null, null, null, null,
           null)::movement;

-- Whether an item's level may have crossed a threshold that has an event. announce_levels() settles it.
create or replace function ran_out_or_came_back(p_level bigint, p_change bigint) returns boolean language sql immutable
return p_change <> 0 and p_level in (0, p_change);

create or replace function highest_threshold(p_shop text) returns bigint language plpgsql as $$
begin
    return (select i.low_stock_threshold from items i where i.shop = p_shop and i.low_stock_threshold is not null
            order by i.low_stock_threshold desc limit 1);
end
$$;

-- Moves units, gives the items' waiters what has come free, and emits the events of the levels that
-- result. The caller holds the items' locks. put_sale advances the queues itself, after its last step.
create or replace function move(
    p_shop text, p_kind text, p_actor text, p_moves movement[], p_reason text default null,
    p_reference text default null
) returns void language plpgsql as $$
declare
    v_notable text[] := book(p_shop, p_kind, p_actor, p_moves, p_reason, p_reference);
    v_served movement[];
begin
    if p_kind not in ('hold', 'set_aside')
       and (p_kind <> 'confirm' or cardinality(p_moves) > 1 or v_notable is not null) then
        v_served := advance_queues(p_shop, array(select m.sku from unnest(p_moves) m));
    end if;
    if v_served is not null then
        perform announce_levels(
            p_shop, p_kind, p_moves || v_served, v_notable || array(select m.sku from unnest(v_served) m));
    elsif v_notable is not null then
        perform announce_levels(p_shop, p_kind, p_moves, v_notable);
    end if;
end
$$;

create or replace function write_ledger(
    p_shop text, p_kind text, p_actor text, p_moves movement[], p_reason text, p_reference text
) returns void language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
begin
    insert into ledger (shop, sku, at, quantity, source, target, location, sale, kind, actor, reason, reference,
                        reservations, quantities, order_sale, unmoved, occurred_at)
    select p_shop, m.sku, v_now, m.quantity, m.source, m.target, m.location, m.sale, p_kind, p_actor,
           coalesce(m.reason, p_reason), coalesce(m.reference, p_reference), m.reservations, m.quantities,
           m.order_sale, m.unmoved, m.occurred_at
    from unnest(p_moves) m;
end
$$;

-- Changes the figures: stock, the sales' own and the ledger, together. Only take_units(), repair and the import of new
-- items write them otherwise. Updates are relative, so the CHECKs refuse what is not there. Answers the items whose
-- level may call for an event, or that may be all sold.
create or replace function book(
    p_shop text, p_kind text, p_actor text, p_moves movement[], p_reason text, p_reference text
) returns text[] language plpgsql as $$
declare
    m movement := p_moves[1];
    v_notable text[];
begin
    if cardinality(p_moves) = 1 and m.source in (pool_of(m.sale), 'held') and m.target in ('held', 'committed') then
        v_notable := apply_purchase(p_shop, m);
    elsif cardinality(p_moves) > 0 then
        v_notable := apply_movements(p_shop, p_moves, p_kind = 'set_aside');
    end if;
    perform write_ledger(p_shop, p_kind, p_actor, p_moves, p_reason, p_reference);
    return v_notable;
end
$$;
