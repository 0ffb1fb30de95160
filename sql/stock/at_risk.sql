create or replace function earmark.at_risk(sku text, shop text default 'default')
returns table (id text, state text, buyer text, location text, quantity bigint)
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_short record;
    v_account account;
    v_id text;
    v_reservation reservations;
    v_listed jsonb;
begin
    perform admit(shop, 'read');
    perform check_item_exists(shop, check_name('sku', sku));
    for v_short in
        select s.location, s.shortfall, s.held from stock s where s.shop = shop and s.sku = sku and s.shortfall > 0 order by s.location
    loop
        v_listed := '{}';
        foreach v_account in array '{held,committed}'::account[] loop
            for v_id in
                select e.reservation from ledger_entries e
                where e.shop = shop and e.sku = sku and e.location = v_short.location
                  and case v_account when 'held' then e.held else e.committed end > 0
                order by e.at desc, e.row_id desc, e.part desc
            loop
                exit when v_short.shortfall = 0 or (v_account = 'held' and v_short.held <= 0);
                select * into v_reservation from reservations r where r.shop = shop and r.id = v_id;
                continue when not found or v_listed ? v_id or account_of(v_reservation.state) is distinct from v_account;
                quantity := (select least(sum(l.quantity), v_short.shortfall) from unnest(open_lines(v_reservation)) l
                             where l.sku = sku and l.location = v_short.location having count(*) > 0);
                continue when quantity is null;

                v_listed := v_listed || jsonb_build_object(v_id, true);
                v_short.shortfall := v_short.shortfall - quantity;
                v_short.held := v_short.held - quantity;
                id := v_id;
                state := v_reservation.state::text;
                buyer := v_reservation.buyer;
                location := v_short.location;
                return next;
            end loop;
        end loop;
    end loop;
end
$$;
comment on function earmark.at_risk is
    'The orders that an item''s shortfall leaves without units: unpaid holds first, then paid orders, the newest first.';
