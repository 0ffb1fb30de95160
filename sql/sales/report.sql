-- What a sale has sold, and what became of that, from the ledger.

-- The sale that an entry is of. 0.1.0 did not note that of a shipment or a return, but its order has it.
create or replace view ledger_rows as
select e.*, coalesce(e.sale, nullif(e.order_sale, ''), case
           when e.kind in ('fulfill', 'return') and e.order_sale is null
           then (select r.sale from reservations r
                 where r.shop = e.shop and r.id = e.reservations[1] and r.created_at <= e.at and r.outside_sale is null)
       end) as of_sale
from ledger e;

-- A lower cart counts as released, and a higher one as held. A confirm that came late, or an order that was adopted as
-- paid, took its units straight from stock.
create or replace view sale_movements as
select e.shop, e.of_sale as sale, e.sku, date_trunc('hour', e.at, 'UTC') as hour, e.at,
       case when e.target = 'held' then e.quantity else 0 end as held,
       case when e.kind = 'expire' then e.quantity else 0 end as expired,
       case when e.kind in ('release', 'amend') and e.source = 'held' then e.quantity else 0 end as released,
       case when e.kind in ('confirm', 'adopt') and e.target = 'committed' then e.quantity else 0 end as confirmed,
       case when e.kind in ('confirm', 'adopt') and e.target = 'committed' and e.source <> 'held' then e.quantity
            else 0 end as confirmed_late,
       case when e.kind = 'fulfill' and e.target = 'outside' then e.quantity else 0 end as fulfilled,
       case when e.kind = 'refund' then e.quantity else 0 end as refunded,
       case when e.kind = 'return' then coalesce(e.unmoved, e.quantity) else 0 end as returned,
       case when e.kind = 'exchange' and e.target = 'committed' then e.quantity else 0 end as exchanged_in,
       case when e.kind = 'exchange' and e.source = 'committed' then e.quantity else 0 end as exchanged_out
from ledger_rows e where e.reservations is not null and e.of_sale is not null;

create or replace function earmark.sale_report(sale text, by text default 'item', shop text default 'default')
returns table (
    sku text, hour timestamptz, held bigint, expired bigint, released bigint, confirmed bigint, confirmed_late bigint,
    fulfilled bigint, refunded bigint, returned bigint, exchanged_in bigint, exchanged_out bigint
) language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_by text[] := string_to_array(replace(coalesce("by", 'item'), 'both', 'item,hour'), ',');
    v_by_item boolean := 'item' = any (v_by);
    v_by_hour boolean := 'hour' = any (v_by);
    v_earliest timestamptz;
begin
    perform check_access(shop, 'read');
    if not v_by <@ '{item,hour}' or v_by = '{}' then
        perform refuse('invalid_request', 'by must be item, hour or item,hour');
    end if;
    v_earliest := (find_sale(shop, sale)).created_at - clock_slack();
    return query
    select case when v_by_item then k.sku end, case when v_by_hour then m.hour end, coalesce(sum(m.held), 0)::bigint,
           coalesce(sum(m.expired), 0)::bigint, coalesce(sum(m.released), 0)::bigint,
           coalesce(sum(m.confirmed), 0)::bigint, coalesce(sum(m.confirmed_late), 0)::bigint,
           coalesce(sum(m.fulfilled), 0)::bigint, coalesce(sum(m.refunded), 0)::bigint,
           coalesce(sum(m.returned), 0)::bigint, coalesce(sum(m.exchanged_in), 0)::bigint,
           coalesce(sum(m.exchanged_out), 0)::bigint
    from (select distinct i.shop, i.sku from sale_items i where i.shop = shop and i.sale = sale) k
    left join lateral (select * from sale_movements m
                       where m.shop = k.shop and m.sku = k.sku and m.at >= v_earliest
                         and m.sale = sale offset 0) m on true
    where m.hour is not null or not v_by_hour
    group by 1, 2 order by 2, min(k.sku collate "C");
end
$$;
comment on function earmark.sale_report is
    'The units that a sale has held, sold, shipped and taken back, with all that came after its end: '
    'a row for each item, each hour in UTC, or with by => ''item,hour'' both.';
