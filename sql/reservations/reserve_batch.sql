-- Decides many reservations of one sale (or of ordinary stock) in arrival order, in one transaction.
--
-- Request i is p_ids[i], by the buyer p_buyers[p_buyer_of[i]]. Its lines end at p_line_ends[i], and
-- line l wants p_quantities[l] of p_skus[p_items[l]]. No id, buyer or SKU comes twice in its list.
-- outcomes[i] is 'ok', 'replayed', 'blocked' (try again) or a refusal. `answers` has the reservations
-- of the ok requests, then those of the replayed ones. See bound_waits for p_wait_ms, and lock_items for `stuck`.
create or replace function reserve_batch(
    p_shop text, p_actor text, p_sale text, p_skus text[], p_buyers text[],
    p_ids text[], p_buyer_of integer[], p_hold_seconds integer[], p_metadata jsonb[], p_line_ends integer[],
    p_items integer[], p_locations text[], p_quantities integer[], p_wait_ms integer,
    inout stuck text[], out outcomes text[], out answers reservations[]
) language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_wanted text[];
    v_locked boolean[];
    v_now timestamptz;
    v_due_by timestamptz;
    v_sale sales;
    v_supply supply;
    v_free bigint[];
    v_ready integer[];
    v_existing reservations[];
    v_stored bigint[];
    v_used bigint[];
    v_first_ids text[];
    v_cap bigint;
    v_usual_deadline timestamptz;
    v_deadline timestamptz;
    v_to integer;
    v_from integer;
    v_item integer;
    v_slot integer;
    v_buyer integer;
    v_units bigint;
    v_cart cart_line[];
    v_cart_items integer[];
    v_placed placement;
    v_last_refusal text[];
    v_last_quantity integer[];
    v_replays reservations[];
    v_overdue_buyers text[];
    v_taken_slots integer[];
    v_taken_ids text[];
    v_taken_units integer[];
begin
    perform bound_waits(p_wait_ms);
    for pass in 1 .. 2 loop
        -- Only items with something to sell are locked, so losers neither write nor wait.
        v_wanted := on_offer(p_shop, p_sale, p_skus);
        if cardinality(v_wanted) > 0 then
            stuck := lock_items(p_shop, v_wanted, case when pass = 1 then stuck end);
        end if;
        v_locked := locked_flags(p_skus, v_wanted, stuck);
        v_now := clock_timestamp();
        v_due_by := coalesce(v_due_by, v_now);

        -- Stock is read before ids. A winner who has taken the last unit is then sure to be seen.
        v_supply := read_supply(p_shop, p_sale, p_skus, v_due_by);
        if p_sale is not null then
            select * into v_sale from sales s where s.shop = p_shop and s.sale = p_sale;
        end if;
        select array(select (select row(r.*)::reservations from reservations r where r.shop = p_shop and r.id = k.id)
                     from (select unnest(p_ids) as id) k),
               array(select (select b.used from buyers b where b.shop = p_shop and b.sale = p_sale and b.buyer = k.buyer)
                     from (select unnest(p_buyers) as buyer where p_sale is not null) k)
        into v_existing, v_stored;

        v_free := v_supply.free;
        v_ready := ready_slots(v_supply, v_locked, p_sale is null or sale_state(v_sale, v_now) = 'open');
        v_used := v_stored;
        v_cap := cap_of(v_sale);
        v_usual_deadline := v_now + make_interval(secs => coalesce(v_sale.hold_seconds, 900));
        outcomes := array_fill('ok'::text, array[cardinality(p_ids)]);
        v_first_ids := array_fill(null::text, array[cardinality(p_buyers)]);
        answers := '{}';
        v_replays := '{}';
        v_taken_slots := '{}';
        v_taken_ids := '{}';
        v_taken_units := '{}';
        v_last_quantity := null;
        v_overdue_buyers := null;
        v_to := 0;

        for i in 1 .. cardinality(p_ids) loop
            v_from := v_to + 1;
            v_to := p_line_ends[i];
            v_buyer := p_buyer_of[i];
            v_item := p_items[v_to];
            v_units := p_quantities[v_to];
            v_deadline := v_usual_deadline;
            if p_hold_seconds[i] is not null then
                v_deadline := v_now + make_interval(secs => p_hold_seconds[i]);
            end if;

            -- Two shortcuts for a new one-line cart, which give what decide() would: its best location
            -- has the units, or the same cart was just refused to another buyer who has nothing.
            if v_from = v_to and p_locations[v_to] is null and (v_existing[i]).id is null then
                v_slot := v_ready[v_item];
                if v_units <= v_free[v_slot] and coalesce(v_used[v_buyer], 0) + v_units <= v_cap then
                    answers := array_append(answers, new_hold(
                        p_shop, p_ids[i], v_now, v_deadline, p_buyers[v_buyer], p_sale, array[p_skus[v_item]], array[v_supply.locations[v_slot]],
                        array[p_quantities[v_to]], p_metadata[i], p_sale is not null and v_used[v_buyer] is null, p_hold_seconds[i], null));
                    v_free[v_slot] := v_free[v_slot] - v_units;
                    v_taken_slots := array_append(v_taken_slots, v_slot);
                    v_taken_ids := array_append(v_taken_ids, p_ids[i]);
                    v_taken_units := array_append(v_taken_units, p_quantities[v_to]);
                    v_first_ids[v_buyer] := coalesce(v_first_ids[v_buyer], p_ids[i]);
                    v_used[v_buyer] := case when p_sale is not null then coalesce(v_used[v_buyer], 0) + v_units end;
                    v_last_quantity[v_item] := null;
                    continue;
                elsif v_units = v_last_quantity[v_item] and coalesce(v_used[v_buyer], 0) = 0 then
                    outcomes[i] := v_last_refusal[v_item];
                    continue;
                end if;
            end if;

            select c.cart, c.items into v_cart, v_cart_items from unpack_cart(p_skus, p_items, p_locations, p_quantities, v_from, v_to) c;
            if (v_existing[i]).id is not null then
                outcomes[i] := replay_outcome(v_existing[i], p_buyers[v_buyer], p_sale, p_hold_seconds[i], p_metadata[i], v_cart);
                if outcomes[i] = 'replayed' then
                    v_replays := array_append(v_replays, v_existing[i]);
                end if;
                continue;
            end if;

            v_placed := decide(p_shop, p_sale, v_sale, v_supply, v_free, v_locked, v_now, p_buyers[v_buyer], v_used[v_buyer],
                               case when v_first_ids[v_buyer] is not null then answers end, v_cart, v_cart_items);
            if v_placed.refusal is not null then
                outcomes[i] := v_placed.refusal;
                if v_placed.refusal = 'overdue' then
                    outcomes[i] := 'blocked';
                    v_overdue_buyers := array_append(v_overdue_buyers, case when v_used[v_buyer] > 0 then p_buyers[v_buyer] end);
                end if;
                if v_from = v_to and p_locations[v_to] is null and coalesce(v_used[v_buyer], 0) = 0 then
                    v_last_quantity[v_item] := v_units;
                    v_last_refusal[v_item] := outcomes[i];
                end if;
                continue;
            end if;

            answers := array_append(answers, new_hold(
                p_shop, p_ids[i], v_now, v_deadline, p_buyers[v_buyer], p_sale, v_placed.skus, v_placed.locations, v_placed.quantities,
                p_metadata[i], p_sale is not null and v_used[v_buyer] is null, p_hold_seconds[i], if_located(v_cart)));
            v_units := 0;
            for l in 1 .. cardinality(v_placed.slots) loop
                v_slot := v_placed.slots[l];
                v_free[v_slot] := v_free[v_slot] - v_placed.quantities[l];
                v_units := v_units + v_placed.quantities[l];
                v_taken_slots := array_append(v_taken_slots, v_slot);
                v_taken_ids := array_append(v_taken_ids, p_ids[i]);
                v_taken_units := array_append(v_taken_units, v_placed.quantities[l]);
            end loop;
            v_first_ids[v_buyer] := coalesce(v_first_ids[v_buyer], p_ids[i]);
            v_used[v_buyer] := case when p_sale is not null then coalesce(v_used[v_buyer], 0) + v_units end;
            v_last_quantity := null;
        end loop;

        -- A lapsed hold must not cause a refusal: expire what is in the way, and decide afresh.
        exit when v_overdue_buyers is null or pass = 2;
        perform reclaim(p_shop, p_skus, v_due_by), expire_holds_of(p_shop, p_sale, v_overdue_buyers, v_now);
    end loop;

    if cardinality(answers) > 0 then
        perform store_holds(p_shop, answers, v_supply.skus);
        if p_sale is not null then
            perform store_buyers(v_sale, p_buyers, v_first_ids, v_stored, v_used);
        end if;
        perform move(p_shop, 'hold', p_actor, taken(v_supply, p_sale, v_taken_slots, v_taken_ids, v_taken_units));
    end if;
    if cardinality(v_replays) > 0 then
        answers := answers || v_replays;
    end if;
end
$$;
