-- The common batch alone: new ids, new buyers, one unit each. It reads and writes what a real hold must.

create table sales (shop text, sale text, paused bool, ends_at timestamptz, hold interval, primary key (shop, sale));
create table items (shop text, sku text, primary key (shop, sku));
create table stock (shop text, sku text, in_sales bigint, held bigint, primary key (shop, sku),
                    check (least(in_sales, held) >= 0)) with (fillfactor = 50);
create table sale_items (shop text, sale text, sku text, available bigint, held bigint, primary key (shop, sale, sku),
                         check (least(available, held) >= 0)) with (fillfactor = 50);

-- A row for each hold. With a hash first, most comparisons in the index are of one integer.
create table orders (shop text collate "C", id text collate "C", state smallint, version integer,
                           created_at timestamptz, expires_at timestamptz, buyer text, sale text,
                           skus text[], locations text[], quantities integer[]) with (fillfactor = 45);
create unique index on orders (hashtext(id), id, shop);
create table buyers (shop text collate "C", sale text collate "C", buyer text collate "C", first_id text,
                     used bigint, cap bigint, check (used between 0 and cap)) with (fillfactor = 50);
create unique index on buyers (hashtext(buyer), buyer, sale, shop);

-- A row for each batch.
create table deadlines (shop text, due timestamptz, id bigserial, ids text[] compression lz4,
                        primary key (shop, due, id)) with (toast_tuple_target = 8160);
create table ledger (shop text, sku text, at timestamptz, id bigserial, sale text, quantity bigint,
                     ids text[] compression lz4, primary key (shop, sku, at, id)) with (toast_tuple_target = 8160);
create table outbox (shop text, id bigserial, at timestamptz, sale text, sku text, due timestamptz,
                     ids text[] compression lz4, buyers text[] compression lz4,
                     primary key (shop, id)) with (toast_tuple_target = 8160);
create table events (like outbox including all) with (toast_tuple_target = 8160);

create function open_sale(p_sale text, p_sku text, p_units integer) returns void language sql as $$
    insert into sales values ('default', p_sale, false, null, '15 min');
    insert into items values ('default', p_sku);
    insert into stock values ('default', p_sku, p_units, 0);
    insert into sale_items values ('default', p_sale, p_sku, p_units, 0);
$$;

create function admit(p_shop text, p_sale text, p_sku text, p_ids text[], p_buyers text[], p_lock_first boolean)
returns integer language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_winners integer;
    v_due timestamptz;
begin
    if p_lock_first then
        perform from items i where i.shop = p_shop and i.sku = p_sku for no key update;
    end if;
    select least(i.available, cardinality(p_ids)),
           (select v_now + s.hold from sales s where s.shop = p_shop and s.sale = p_sale and not s.paused)
    into v_winners, v_due from sale_items i where i.shop = p_shop and i.sale = p_sale and i.sku = p_sku;
    if exists (select from unnest(p_ids) k where (select true from orders r
                   where hashtext(r.id) = hashtext(k) and r.id = k and r.shop = p_shop))
       or exists (select from unnest(p_buyers) k where (select true from buyers b
                   where hashtext(b.buyer) = hashtext(k) and b.buyer = k and b.sale = p_sale and b.shop = p_shop)) then
        raise 'a replay or a repeat buyer, which this design does not take';
    elsif v_winners = 0 then
        return 0;
    end if;

    p_ids := p_ids[:v_winners];
    p_buyers := p_buyers[:v_winners];
    insert into orders
    select p_shop, unnest(p_ids), 1, 1, v_now, v_due, unnest(p_buyers), p_sale, array[p_sku], '{main}', '{1}';
    insert into buyers select p_shop, p_sale, unnest(p_buyers), unnest(p_ids), 1, 1;

    -- Only from here to the commit do batches take turns.
    perform from items i where i.shop = p_shop and i.sku = p_sku for no key update;
    update sale_items i set available = available - v_winners, held = held + v_winners
    where i.shop = p_shop and i.sale = p_sale and i.sku = p_sku and i.available >= v_winners
      and (select not s.paused from sales s where s.shop = p_shop and s.sale = p_sale);
    if not found then
        raise serialization_failure using message = 'what was read has changed: run again, with the lock first';
    end if;
    update stock s set in_sales = in_sales - v_winners, held = held + v_winners where s.shop = p_shop and s.sku = p_sku;
    insert into deadlines (shop, due, ids) values (p_shop, v_due, p_ids);
    insert into ledger (shop, sku, at, sale, quantity, ids) values (p_shop, p_sku, v_now, p_sale, v_winners, p_ids);
    insert into outbox (shop, at, sale, sku, due, ids, buyers) values (p_shop, v_now, p_sale, p_sku, v_due, p_ids, p_buyers);
    return v_winners;
end
$$;
