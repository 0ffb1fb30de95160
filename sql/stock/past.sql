-- Stock as it was at a past time, summed from the ledger.

-- What each entry adds to the figures of its item and location.
create or replace view ledger_flows as
select e.shop, e.sku, e.location, e.sale, e.at, -flow('outside', e.source, e.target, e.quantity) as on_hand,
       flow('available', e.source, e.target, e.quantity) as available,
       flow('in_sales', e.source, e.target, e.quantity) as in_sales,
       flow('held', e.source, e.target, e.quantity) as held,
       flow('committed', e.source, e.target, e.quantity) as committed,
       -flow('shortfall', e.source, e.target, e.quantity) as shortfall
from ledger e;

create or replace function figures_at(p_shop text, p_sku text, p_at timestamptz) returns table (
    location text, on_hand bigint, available bigint, in_sales bigint, held bigint, committed bigint, shortfall bigint
) language plpgsql as $$
begin
    return query
    select e.location collate "default", sum(e.on_hand)::bigint, sum(e.available)::bigint, sum(e.in_sales)::bigint,
           sum(e.held)::bigint, sum(e.committed)::bigint, sum(e.shortfall)::bigint
    from ledger_flows e where e.shop = p_shop and e.sku = p_sku and e.at <= p_at group by e.location;
end
$$;

-- The SKUs after p_after, and up to any p_until, of the items that had units at that time and have been deleted since.
create or replace function deleted_since(p_shop text, p_at timestamptz, p_after text, p_until text) returns text[]
language plpgsql set enable_sort = off as $$
declare
    v_sku text collate "C" := p_after;
    v_skus text[] := '{}'::text[];
begin
    while p_at is not null loop
        select e.sku into v_sku from ledger e where e.shop = p_shop and e.sku > v_sku order by e.sku limit 1;
        exit when not found or v_sku > p_until;
        continue when exists (select from items i where i.shop = p_shop and i.sku = v_sku);
        if exists (select from figures_at(p_shop, v_sku, p_at) s where s.on_hand + s.shortfall > 0) then
            v_skus := v_skus || v_sku;
        end if;
    end loop;
    return v_skus;
end
$$;

-- With a null time, as it is now.
create or replace function item_result_at(p_shop text, p_sku text, p_at timestamptz) returns earmark.item_result
language plpgsql as $$
declare
    v earmark.item_result := item_result(p_shop, p_sku);
begin
    if p_at is null then
        return v;
    elsif v.components is not null then
        v.available := (select min((item_result_at(p_shop, c.sku, p_at)).available / c.quantity)
                        from jsonb_populate_recordset(null::component, v.components) c);
        return v;
    end if;
    v.outcome := 'ok';
    v.sku := p_sku;
    v.stopped := coalesce(v.stopped, false);
    select coalesce(sum(s.on_hand), 0), coalesce(sum(s.available), 0), coalesce(sum(s.in_sales), 0),
           coalesce(sum(s.held), 0), coalesce(sum(s.committed), 0), coalesce(sum(s.shortfall), 0),
           coalesce(jsonb_agg(to_jsonb(s) order by s.location collate "C"), '[]')
    into v.on_hand, v.available, v.in_sales, v.held, v.committed, v.shortfall, v.locations
    from figures_at(p_shop, p_sku, p_at) s;
    return v;
end
$$;

-- A deleted item keeps its history.
create or replace function check_item_has_history(p_shop text, p_sku text) returns void language plpgsql as $$
begin
    if not exists (select from ledger e where e.shop = p_shop and e.sku = p_sku) then
        perform check_item_exists(p_shop, p_sku);
    end if;
end
$$;

create or replace function earmark.item_at(sku text, at timestamptz, shop text default 'default')
returns earmark.item_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform check_access(shop, 'read');
    perform check_item_has_history(shop, check_name('sku', sku));
    return item_result_at(shop, sku, coalesce(at, 'infinity'));
exception when sqlstate 'EM000' then
    return refused(null::earmark.item_result, sqlerrm);
end
$$;
comment on function earmark.item_at is 'An item''s figures at a past time, summed from the ledger.';
