-- A draw orders the entries by the SHA-256 of `seed:id`. The seed is secret until then, so nobody
-- can choose an id that does well; its hash is public from the start, so the shop cannot swap it.

create or replace function new_seed() returns text language sql
return encode(sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())), 'hex');

create or replace function seed_hash(p_seed text) returns text language sql stable
return encode(sha256(convert_to(p_seed, 'UTF8')), 'hex');

create or replace function lot(p_seed text, p_id text) returns bytea language sql stable
return sha256(convert_to(p_seed || ':' || p_id, 'UTF8'));

create or replace function draw_json(p_sale sales) returns jsonb language sql stable
return case when p_sale.mode = 'draw' or p_sale.drawn_at is not null then jsonb_build_object(
    'seed_hash', seed_hash(p_sale.seed), 'seed', case when p_sale.drawn_at is not null then p_sale.seed end,
    'drawn_at', rfc3339(p_sale.drawn_at), 'entries', p_sale.drawn_entries) end;

-- The waiters of a queue up to a place.
create or replace function entrants_of(q queues, p_through bigint, p_seed text) returns entrant[] language plpgsql as $$
declare
    v_gone varbit := q.gone || B'';
    v_entrants entrant[] := array(
        select row(e.id, q.sku, e.place, e.quantity, e.location, null)::entrant
        from (select generate_series(k.last_place - k.size + 1, k.last_place) as place, unnest(k.ids) as id,
                     unnest(k.quantities) as quantity, unnest(k.locations) as location
              from queue_entries k where k.shop = q.shop and k.sku = q.sku and k.sale = q.sale
                and k.last_place between q.head and p_through) e);
begin
    return array(select row(e.id, e.sku, e.ticket, e.quantity, e.location, lot(p_seed, e.id))::entrant
                 from unnest(v_entrants) e
                 where not has_gone(v_gone, e.ticket - q.head) order by lot(p_seed, e.id));
end
$$;

-- Shuffles those who entered one queue before p_cutoff. They take the last of their own places, so
-- that later entrants keep theirs. Answers them in the drawn order.
create or replace function draw_queue(q queues, p_seed text, p_cutoff timestamptz, p_now timestamptz)
returns entrant[] language plpgsql as $$
declare
    v_through bigint := (select max(e.last_place) from queue_entries e
                         where e.shop = q.shop and e.sku = q.sku and e.sale = q.sale and e.last_place >= q.head
                           and e.since < p_cutoff);
    v_entrants entrant[];
    v_before bigint;
    v_block bigint := tickets_per_block();
begin
    if v_through is null then
        return null;
    end if;
    v_entrants := entrants_of(q, v_through, p_seed);
    v_before := v_through - cardinality(v_entrants);

    delete from queue_entries e
    where e.shop = q.shop and e.sku = q.sku and e.sale = q.sale and e.last_place > q.cut_through
      and e.last_place <= v_through;
    insert into queue_entries (shop, sku, sale, last_place, size, since, smallest, ids, quantities, locations)
    select q.shop, q.sku, q.sale, v_before + max(e.n), count(*), p_now, min(e.quantity), array_agg(e.id order by e.n),
           array_agg(e.quantity order by e.n), array_agg(e.location order by e.n)
    from unnest(v_entrants) with ordinality e (id, sku, ticket, quantity, location, lot, n) group by e.n / v_block;

    -- A block has a slot for each of its tickets, whether or not that took part.
    insert into drawn_places (shop, sku, sale, block, places)
    select q.shop, q.sku, q.sale, t.ticket / v_block, array_agg(t.place order by t.ticket)
    from (select u.ticket, max(u.place) as place
          from (select e.ticket, v_before + e.n as place
                from unnest(v_entrants) with ordinality e (id, sku, ticket, quantity, location, lot, n)
                union all
                select generate_series(q.head / v_block * v_block, v_through), null) u
          group by u.ticket) t
    group by t.ticket / v_block;

    q.gone := repeat('0', cardinality(v_entrants))::varbit || substring(q.gone from (v_through - q.head + 2)::integer);
    q.head := v_before + 1;
    q.drawn_through := v_through;
    perform save_queue(with_head_at(q, q.head));
    return v_entrants;
end
$$;

-- Draws among those who entered before p_cutoff, and serves the winners. The sale and its items are locked.
create or replace function draw(p_sale sales, p_cutoff timestamptz)
returns void language plpgsql set work_mem = '128MB' as $$
declare
    v_now timestamptz := clock_timestamp();
    v_skus text[] := skus_of_sale(p_sale.shop, p_sale.sale);
    v_entrants entrant[] := '{}'::entrant[];
    v_sku text;
begin
    foreach v_sku in array v_skus loop
        v_entrants := v_entrants
            || draw_queue(lock_queue(p_sale.shop, v_sku, p_sale.sale), p_sale.seed, p_cutoff, v_now);
    end loop;
    insert into draw_results (shop, sale, last_rank, ids, skus)
    select p_sale.shop, p_sale.sale, max(e.rank), array_agg(e.id order by e.rank), array_agg(e.sku order by e.rank)
    from (select e.id, e.sku, row_number() over (order by e.lot) as rank from unnest(v_entrants) e) e
    group by (e.rank - 1) / 1000;

    update sales s set drawn_at = v_now, drawn_entries = cardinality(v_entrants)
    where s.shop = p_sale.shop and s.sale = p_sale.sale;
    perform emit_sale(p_sale.shop, p_sale.sale, 'sale.drawn');
    perform serve_queues(p_sale.shop, v_skus);
end
$$;

create or replace function earmark.draw_entries(
    sale text, after bigint default 0, max_rows bigint default 100, shop text default 'default'
) returns table (rank bigint, id text, sku text)
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
begin
    perform check_access(shop, 'read'), await_standby(shop);
    perform check_number('after', after, 0, max_quantity()), check_number('max_rows', max_rows, 1, 10000);
    if (find_sale(shop, sale)).drawn_at is null then
        perform refuse('wrong_state', format('the sale %s has not been drawn', quoted(sale)));
    end if;
    return query
    select e.n::bigint, e.entry collate "default", e.item collate "default"
    from (select generate_series(d.last_rank - cardinality(d.ids) + 1, d.last_rank) as n, unnest(d.ids) as entry,
                 unnest(d.skus) as item
          from draw_results d
          where d.shop = shop and d.sale = sale and d.last_rank > after and d.last_rank < after + max_rows + 1000) e
    where e.n > after order by e.n limit max_rows;
end
$$;
comment on function earmark.draw_entries is
    'The entries of a sale that has been drawn, in the drawn order. Pass the last rank as after for more.';
