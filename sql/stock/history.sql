-- A ledger row holds the entries of a whole batch. This gives them one by one, as changes of the six figures.
create or replace view ledger_entries as
select e.shop, e.at, e.sku, e.location, e.kind, coalesce(r.quantity, e.quantity) as quantity,
       -flow('outside', e.source, e.target, coalesce(r.quantity, e.quantity)) as on_hand,
       flow('available', e.source, e.target, coalesce(r.quantity, e.quantity)) as available,
       flow('in_sales', e.source, e.target, coalesce(r.quantity, e.quantity)) as in_sales,
       flow('held', e.source, e.target, coalesce(r.quantity, e.quantity)) as held,
       flow('committed', e.source, e.target, coalesce(r.quantity, e.quantity)) as committed,
       -flow('shortfall', e.source, e.target, coalesce(r.quantity, e.quantity)) as shortfall,
       coalesce(e.sale, nullif(e.order_sale, '')) as sale, r.id as reservation, e.actor, e.reason, e.reference,
       e.id as row_id, coalesce(r.n, 1) as part, e.reservations, e.unmoved, e.occurred_at
from ledger e
left join lateral unnest(e.reservations, e.quantities) with ordinality r (id, quantity, n) on true;

-- The clock may go back, so an entry can be dated this long before its order or sale was created, or after their last
-- change. That reaches no former order with the same id, since retention keeps an order for a day at least.
create or replace function clock_slack() returns interval language sql immutable
return interval '1 hour';

drop function if exists earmark.explain(text, text, text, bigint, boolean, text);
create or replace function earmark.explain(
    item text default null, id text default null, after text default null, max_rows bigint default 100,
    newest_first boolean default false, shop text default 'default'
) returns table (
    at timestamptz, sku text, location text, kind text, quantity bigint, on_hand bigint, available bigint,
    in_sales bigint, held bigint, committed bigint, shortfall bigint, sale text, reservation text, actor text,
    reason text, reference text, cursor text, unmoved bigint, occurred_at timestamptz
) language plpgsql security definer set search_path = earmark_core, pg_temp set enable_sort = off as $$
#variable_conflict use_variable
declare
    v_reservation reservations;
    v_skus text[] := array[item];
    v_after bigint[];
    v_cursor_at timestamptz;
    v_earliest timestamptz := '-infinity'::timestamptz;
    v_sign integer := case when newest_first then -1 else 1 end;
begin
    perform check_access(shop, 'read');
    perform check_name('item', item, id is null), check_name('id', id, false),
            check_number('max_rows', max_rows, 1, 10000);
    if after !~ '^[0-9]{1,16}-[0-9]{1,19}-[0-9]{1,9}$' or split_part(after, '-', 2)::numeric > 9223372036854775807 then
        perform refuse('invalid_request', 'after must be a cursor from this list');
    end if;
    v_after := coalesce(string_to_array(after, '-'), '{0,0,0}')::bigint[];
    v_cursor_at := case when newest_first and after is null then 'infinity'
                        else timestamptz 'epoch' + (v_after[1] || ' microseconds')::interval end;
    if id is null then
        perform check_item_has_history(shop, item);
    else
        v_reservation := find_reservation(shop, id);
        v_earliest := v_reservation.created_at - clock_slack();
        v_skus := array(select distinct k.sku
                        from unnest(skus_of(v_reservation) || v_reservation.former_skus) k (sku)
                        where k.sku = coalesce(item, k.sku));
    end if;

    return query
    select e.at, e.sku::text collate "default", e.location::text collate "default", e.kind, e.quantity, e.on_hand,
           e.available, e.in_sales, e.held, e.committed, e.shortfall, e.sale::text collate "default",
           e.reservation::text collate "default", e.actor, e.reason,
           e.reference::text collate "default",
           concat_ws('-', (extract(epoch from e.at) * 1000000)::bigint, e.row_id, e.part), e.unmoved, e.occurred_at
    from unnest(v_skus) k (sku),
    -- A branch for each direction, so that either reads the index in its own order. With sorts
    -- enabled, a plan made on a short ledger reads all of an item's rows instead.
    lateral ((select * from ledger_entries e
              where v_sign = 1 and e.shop = shop and e.sku = k.sku
                and e.at >= greatest(v_cursor_at, v_earliest)
                and (e.at, e.row_id, e.part) > (v_cursor_at, v_after[2], v_after[3])
                and (id is null or id = any (e.reservations)) and (id is null or e.reservation = id)
              order by e.at, e.row_id, e.part limit max_rows)
             union all
             (select * from ledger_entries e
              where v_sign = -1 and e.shop = shop and e.sku = k.sku
                and e.at between v_earliest and v_cursor_at
                and (e.at, e.row_id, e.part) < (v_cursor_at, v_after[2], v_after[3])
                and (id is null or id = any (e.reservations)) and (id is null or e.reservation = id)
              order by e.at desc, e.row_id desc, e.part desc limit max_rows)) e
    order by extract(epoch from e.at) * v_sign, e.row_id * v_sign, e.part * v_sign limit max_rows;
end
$$;
comment on function earmark.explain is
    'The ledger of an item (item => SKU) or of a reservation (id => ID), oldest first unless newest_first: '
    'what moved, who moved it, why and under what reference. Pass the last cursor as after for more.';
