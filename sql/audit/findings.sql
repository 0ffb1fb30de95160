-- What the ledger and the reservations each say that the figures should be.
create or replace view ledger_sums as
select e.shop, e.sku, e.location, e.sale, sum(e.on_hand) as on_hand, sum(e.available) as available,
       sum(e.in_sales) as in_sales, sum(e.held) as held, sum(e.committed) as committed, sum(e.shortfall) as shortfall
from ledger_flows e group by e.shop, e.sku, e.location, e.sale;

-- An account may have two rows: its reservations, and those that retention has removed. An order counts in the sale
-- that it was made in, wherever its units came from.
create or replace view reservation_sums as
select l.shop, l.sku, l.location, l.sale, coalesce(sum(l.quantity) filter (where l.state = 'held'), 0) as held,
       coalesce(sum(l.quantity - coalesce(l.fulfilled, 0) - coalesce(l.refunded, 0))
                filter (where l.state = 'confirmed'), 0) as committed,
       coalesce(sum(l.quantity - coalesce(l.refunded, 0)) filter (where l.state = 'confirmed'), 0) as sold
from (select r.shop, r.state, case when r.outside_sale is null then (r.l).sale end as sale, (r.l).sku, (r.l).location,
             (r.l).quantity, (r.l).fulfilled, (r.l).refunded
      from (select r.shop, r.state, r.outside_sale, unnest(r.lines) as l
            from reservations r where r.state in ('held', 'confirmed')) r) l
group by l.shop, l.sku, l.location, l.sale
union all
select m.shop, m.sku, m.location, m.sale, 0, 0, m.sold from removed_sales m;

-- Summed over a counter's units, it tells whether they are of the same items, on which groups' and items' limits rest.
create or replace function sku_weight(p_sku text) returns numeric language sql immutable return hashtext(p_sku);

-- What the reservations take of each counter: in all, and in those that its row includes.
create or replace view holder_sums as
select r.shop, coalesce(r.limit_id, r.sale) as scope,
       case when r.limit_id is not null then 'limit ' || h.kind else h.kind end collate "C" as kind, h.holder,
       sum(r.units) as units, coalesce(sum(r.units) filter (where h.is_counted or not r.is_own), 0) as counted_units,
       count(*) filter (where (h.is_counted or not r.is_own) and r.is_hold and r.kind = 'sale') as counted_holds,
       coalesce(sum(r.weight) filter (where h.is_counted or not r.is_own), 0) as counted_weight
from (select r.shop, s.kind, s.sale, s.limit_id, r.buyer, r.is_first,
             s.kind = 'sale' and s.sale is not distinct from r.sale as is_own,
             r.identities, r.counted_identities, r.code, r.expires_at is not null or r.state = 'queued' as is_hold,
             case when r.state not in ('held', 'confirmed', 'queued') then 0
                  when s.kind = 'code' then 1
                  when s.kind = 'kept' then s.units
                  when cardinality(r.lines) = 1 and (r.lines[1]).kit is null and (r.lines[1]).sale = s.sale
                  then (r.lines[1]).quantity - coalesce((r.lines[1]).restored, 0)
                  else (select coalesce(sum(l.quantity - l.restored), 0) from bought_lines(r.lines) l
                        where l.sale = s.sale) end as units,
             case when r.state not in ('held', 'confirmed', 'queued') or s.kind <> 'sale'
                    or r.is_first and r.identities is null and s.sale = r.sale then 0
                  else (select sum(sku_weight(l.sku) * (l.quantity - l.restored)) from bought_lines(r.lines) l
                        where l.sale = s.sale) end as weight
      from reservations r,
      lateral (select 'sale' collate "C", r.sale, null collate "C", null::integer where r.sale is not null
               union all select (unnest(r.scopes)).*) s (kind, sale, limit_id, units)) r,
lateral (select 'code', r.code, true where r.kind = 'code'
         union all
         select 'buyer', r.buyer, r.is_first is null where r.kind <> 'code'
         union all
         select 'identity', i.name, coalesce(i.name = any (r.counted_identities), false)
         from (select unnest(r.identities) as name) i where r.kind <> 'code') h (kind, holder, is_counted)
group by 1, 2, 3, 4;

-- Kits of a reservation whose components do not add up to whole kits, or not all to the same number.
create or replace view broken_kits as
select k.shop, k.id, k.kit
from (select r.shop, r.id, l.kit, l.sale,
             array[sum(l.quantity), sum(coalesce(l.fulfilled, 0)), sum(coalesce(l.refunded, 0)),
                   sum(coalesce(l.returned, 0))] as units, min(l.per_kit)::numeric as per_kit
      from reservations r, lateral (select (unnest(r.lines)).*) l where l.kit is not null
      group by r.shop, r.id, l.kit, l.sale, l.sku) k, generate_series(1, 4) n
group by k.shop, k.id, k.kit, k.sale, n
having min(k.units[n] / k.per_kit) <> max(k.units[n] / k.per_kit) or max(k.units[n] % k.per_kit) > 0;

-- Holds that no deadline would ever expire.
create or replace view stranded_holds as
select h.shop, h.id
from (select r.shop, r.id, r.expires_at, true as is_hold from reservations r where r.state = 'held'
      union all
      select d.shop, unnest(d.ids), d.due_at, false from deadlines d) h
group by h.shop, h.id, h.expires_at having bool_and(h.is_hold);

-- Each check is one statement, so it sees one moment, takes no lock and raises no false alarm.
create or replace function findings(p_shop text)
returns table (kind text, subject text, expected bigint, found bigint, detail text)
language plpgsql stable set search_path = earmark_core, pg_temp set work_mem = '64MB' set jit = off
set enable_seqscan = on set enable_hashjoin = on set enable_mergejoin = on set plan_cache_mode = force_custom_plan as $$
begin
    -- Every source states its view of a figure; an account is a stock row, or a sale's item.
    return query
    with reserved as materialized (select * from reservation_sums r where r.shop = p_shop),
    booked as materialized (select * from ledger_sums e where e.shop = p_shop),
    claims as (
        select s.sku, s.location, null::text collate "C" as sale, f.*
        from stock s, lateral (values
            ('ledger', 'on_hand', 0::numeric, s.on_hand::numeric), ('ledger', 'available', 0, s.available),
            ('ledger', 'in_sales', 0, s.in_sales), ('ledger', 'held', 0, s.held),
            ('ledger', 'committed', 0, s.committed), ('ledger', 'shortfall', 0, s.shortfall),
            ('reservations', 'held', 0, s.held), ('reservations', 'committed', 0, s.committed),
            ('sales', 'in_sales', 0, s.in_sales)
        ) f (witness, figure, said, stored) where s.shop = p_shop
        union all
        select i.sku, i.location, f.* from sale_items i, lateral (values
            (null, 'sales', 'in_sales', i.available, 0), (i.sale, 'ledger', 'available', 0, i.available),
            (i.sale, 'ledger', 'held', 0, i.held), (i.sale, 'ledger', 'sold', 0, i.sold),
            (i.sale, 'reservations', 'held', 0, i.held), (i.sale, 'reservations', 'sold', 0, i.sold)
        ) f where i.shop = p_shop
        union all
        select e.sku, e.location, f.* from booked e, lateral (values
            (null, 'ledger', 'on_hand', e.on_hand, 0), (null, 'ledger', 'available', e.available, 0),
            (null, 'ledger', 'in_sales', e.in_sales, 0), (null, 'ledger', 'held', e.held, 0),
            (null, 'ledger', 'committed', e.committed, 0), (null, 'ledger', 'shortfall', e.shortfall, 0)) f
        union all
        select e.sku, e.location, e.sale, f.* from booked e, lateral (values
            ('ledger', 'available', e.in_sales, 0), ('ledger', 'held', e.held, 0), ('ledger', 'sold', e.committed, 0)) f
        where e.sale is not null
        union all
        select r.sku, r.location, null, f.* from reserved r, lateral (values
            ('reservations', 'held', r.held, 0), ('reservations', 'committed', r.committed, 0)) f
        union all
        select r.sku, r.location, r.sale, f.* from reserved r, lateral (values
            ('reservations', 'held', r.held, 0), ('reservations', 'sold', r.sold, 0)) f where r.sale is not null)
    select case when c.sale is null then 'stock_vs_' else 'sale_vs_' end || c.witness, c.sku collate "default",
           sum(c.said)::bigint, sum(c.stored)::bigint,
           format('%s of %s at %s%s is %s; by the %s it should be %s', c.figure, quoted(c.sku), quoted(c.location),
                  ' in the sale ' || quoted(c.sale), sum(c.stored), c.witness, sum(c.said)) collate "default"
    from claims c group by c.sku, c.location, c.sale, c.witness, c.figure having sum(c.said) <> sum(c.stored)
    order by c.sku, c.location, c.sale nulls first, c.witness, c.figure limit 10000;

    return query
    select case when c.agrees then 'over_limit' else 'buyer_vs_reservations' end, c.holder collate "default",
           (case when c.agrees then c.cap else c.units end)::bigint, (c.units - c.said + c.stored)::bigint,
           format('the %s %s has used %s in the %s, in %s; '
                  'the reservations add up to %s in %s%s, and the limit was %s',
                  replace(c.kind, 'limit ', ''), quoted(c.holder), c.units - c.said + c.stored,
                  case when c.kind like 'limit %' then 'limit ' || quoted(
                           (select l.name from limits l where l.shop = p_shop and l.id = c.scope))
                       else 'sale ' || quoted(c.scope) end,
                  counted(c.stored_holds::bigint, 'further hold'), c.units, c.said_holds,
                  case when c.weight <> 0 and c.said = c.stored then ', of other items' end,
                  coalesce(c.cap::text, 'none')) collate "default"
    from (select u.scope, u.kind, u.holder, sum(u.units) as units, sum(u.said) as said, sum(u.stored) as stored,
                 sum(u.said_holds) as said_holds, sum(u.stored_holds) as stored_holds, min(u.cap) as cap,
                 sum(u.weight) as weight,
                 (sum(u.said), sum(u.said_holds), 0) = (sum(u.stored), sum(u.stored_holds), sum(u.weight)) as agrees
          from (select k.scope, k.kind, k.holder, 0 as units, 0 as said, k.units as stored, 0 as said_holds,
                       k.holds as stored_holds, k.cap,
                       (select -coalesce(sum(sku_weight(i.sku) * i.units), 0)
                        from unnest(k.skus, k.quantities) i (sku, units)) as weight
                from quotas k where k.shop = p_shop
                union all
                select s.scope, s.kind, s.holder, s.units, s.counted_units, 0, s.counted_holds, 0, null,
                       s.counted_weight
                from holder_sums s where s.shop = p_shop) u
          group by u.scope, u.kind, u.holder) c
    where not c.agrees or c.units > c.cap limit 10000;

    if has_kits(p_shop) then
        return query
        select distinct 'broken_kit', k.id collate "default", 0::bigint, 1::bigint,
               format('the components of %s in the reservation %s do not make whole kits', quoted(k.kit),
                      quoted(k.id)) collate "default"
        from broken_kits k where k.shop = p_shop limit 10000;
    end if;

    return query
    select 'stranded_hold', h.id collate "default", 1::bigint, 0::bigint,
           format('the hold %s has no deadline on file, and would never expire', quoted(h.id)) collate "default"
    from stranded_holds h where h.shop = p_shop limit 10000;

    return query
    select 'stranded_payment', p.reservation collate "default", 0::bigint, 1::bigint,
           format('the payment %s still waits for the hold %s, which is over', quoted(p.payment),
                  quoted(p.reservation)) collate "default"
    from pending_payments p
    where p.shop = p_shop
      and (select r.state <> 'held' from reservations r where r.shop = p.shop and r.id = p.reservation) limit 10000;

    -- While a queue is being swept, its rejected waiters still count as queued.
    return query
    select 'queue_vs_reservations', c.sku collate "default", c.said::bigint, c.stored::bigint,
           format('the queue for %s%s has %s waiting; by the reservations it should have %s', quoted(c.sku),
                  ' in the sale ' || quoted(nullif(c.sale, '')), c.stored, c.said) collate "default"
    from (select u.sku, u.sale, sum(u.said) as said, sum(u.stored) as stored, bool_or(u.sweeping) as sweeping
          from (select q.sku, q.sale, 0 as said, q.waiting as stored, q.sweeping from queues q where q.shop = p_shop
                union all
                select (r.lines[1]).sku, coalesce((r.lines[1]).sale, ''), 1, 0, false
                from reservations r where r.shop = p_shop and r.state = 'queued') u
          group by u.sku, u.sale) c
    where c.said < c.stored or (c.said > c.stored and not c.sweeping) limit 10000;

    return query
    select 'event_gap', g.position::text, g.position, g.next,
           format('the events after position %s do not follow on: the next is %s', g.position, g.next + 1)
    from (select p.last_position as position, lead(p.before) over (order by p.last_position, p.is_end) as next
          from (select e.last_position, e.last_position - e.size as before, false as is_end from events e
                where e.shop = p_shop
                union all
                select f.last_position, f.last_position, true from feeds f where f.shop = p_shop) p) g
    where g.position <> g.next
      and not exists (select from restores r
                      where r.shop = p_shop and r.skipped_through = g.next and r.kept_through = g.position)
    limit 10000;
end
$$;
