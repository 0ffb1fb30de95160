create or replace function earmark.at_risk(sku text, after text default null, max_rows bigint default 100, shop text default 'default')
returns table (id text, state text, buyer text, location text, quantity bigint, cursor text)
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_short record;
    v_account account;
    v_reservation reservations;
    v_rank bigint := 0;
    v_skipped bigint;
begin
    perform admit(shop, 'read');
    perform check_item_exists(shop, check_name('sku', sku)), check_number('max_rows', max_rows, 1, 10000);
    if after !~ '^[0-9]{1,15}$' then
        perform refuse('invalid_request', 'after must be a cursor from this list');
    end if;
    v_skipped := coalesce(after::bigint, 0);

    for v_short in
        select s.location, s.shortfall from stock s where s.shop = shop and s.sku = sku and s.shortfall > 0 order by s.location
    loop
        foreach v_account in array '{held,committed}'::account[] loop
            exit when v_short.shortfall = 0;
            -- Reservations have no index by item, but the ledger knows whose units are still in the account.
            for id in
                select e.reservation
                from (select e.reservation, case v_account when 'held' then e.held else e.committed end as change, array[e.row_id, e.part] as entry
                      from ledger_entries e where e.shop = shop and e.sku = sku and e.location = v_short.location) e
                where e.change <> 0 group by e.reservation having sum(e.change) > 0
                order by max(e.entry) filter (where e.change > 0) desc
            loop
                exit when v_short.shortfall = 0;
                select * into v_reservation from reservations r where r.shop = shop and r.id = id;
                continue when not found or account_of(v_reservation.state) is distinct from v_account;
                quantity := (select least(sum(l.quantity), v_short.shortfall) from unnest(open_lines(v_reservation)) l
                             where l.sku = sku and l.location = v_short.location having count(*) > 0);
                continue when quantity is null;

                v_short.shortfall := v_short.shortfall - quantity;
                v_rank := v_rank + 1;
                continue when v_rank <= v_skipped;
                state := v_reservation.state::text;
                buyer := v_reservation.buyer;
                location := v_short.location;
                cursor := v_rank::text;
                return next;
                if v_rank = v_skipped + max_rows then
                    return;
                end if;
            end loop;
        end loop;
    end loop;
end
$$;
comment on function earmark.at_risk is
    'The orders that an item''s shortfall leaves without units: unpaid holds first, then paid orders, the newest first. Pass the last cursor as after for more.';
