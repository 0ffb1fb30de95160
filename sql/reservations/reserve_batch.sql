-- Decides many reservations of one sale (or of ordinary stock) in arrival order, in one transaction.
--
-- Request i is p_ids[i], by the buyer p_buyers[p_buyer_of[i]]. Its lines end at p_line_ends[i], and
-- line l wants p_quantities[l] of p_skus[p_items[l]]. No id, buyer or SKU comes twice in its list.
-- p_waitlist and p_identities are null where no request has any.
-- outcomes[i] is 'ok', 'queued', 'replayed', 'blocked' (try again) or a refusal. `answers` has the
-- reservations of the first three kinds, kind by kind. See begin_batch for p_wait_ms and p_traces, and
-- lock_items for `stuck`.
--
-- The loop over the requests runs no SQL statement for a plain winner or a plain loser, and calls no
-- function, which is why it is long. decide() has the rules in full.
create or replace function reserve_batch(
    p_shop text, p_actor text, p_sale text, p_skus text[], p_buyers text[],
    p_ids text[], p_buyer_of integer[], p_hold_seconds integer[], p_metadata jsonb[], p_waitlist boolean[], p_identities text[],
    p_line_ends integer[], p_items integer[], p_locations text[], p_quantities integer[], p_wait_ms integer, p_traces jsonb,
    inout stuck text[], out outcomes text[], out answers reservations[]
) language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_wanted text[];
    v_locked boolean[];
    v_now timestamptz;
    v_due_by timestamptz;
    v_sale sales;
    v_supply supply;
    v_existing reservations[];
    v_stored bigint[];
    v_blocks_anyone boolean;
    v_last_uses jsonb;
    v_watched boolean[];
    v_cap bigint;
    v_deadline timestamptz;
    -- By slot, and by item.
    v_free bigint[];
    v_places text[];
    v_ready integer[];
    v_last_refusal text[];
    v_last_quantity integer[];
    -- By buyer.
    v_used bigint[];
    v_first_ids text[];
    -- The request in hand.
    v_from integer;
    v_to integer;
    v_buyer integer;
    v_slot integer;
    v_units bigint;
    v_cart record;
    v_placed placement;
    v_skus text[];
    v_locations text[];
    v_quantities integer[];
    v_asked cart_line[];
    -- What the batch has come to so far.
    v_won_ids text[];
    v_taken_slots integer[];
    v_taken_ids text[];
    v_taken_units integer[];
    v_replays reservations[];
    v_overdue_buyers text[];
    v_overdue_identities text[];
    v_still_overdue text[];
    v_line record;
    v_waiters reservations[];
begin
    perform begin_batch(p_wait_ms, p_traces);
    for pass in 1 .. 2 loop
        -- Only items with something to sell are locked, so losers neither write nor wait.
        v_wanted := on_offer(p_shop, p_sale, p_skus, p_waitlist is not null);
        stuck := lock_items(p_shop, v_wanted, case when pass = 1 then stuck end);
        v_locked := locked_flags(p_skus, v_wanted, stuck);
        v_now := clock_timestamp();
        v_due_by := coalesce(v_due_by, v_now);

        -- Stock is read before ids. A winner who has taken the last unit is then sure to be seen.
        v_supply := read_supply(p_shop, p_sale, p_skus, v_due_by);
        if p_sale is not null then
            select * into v_sale from sales s where s.shop = p_shop and s.sale = p_sale;
        end if;
        if v_supply.awaited and not queues_everyone(v_sale.mode) then
            v_locked := after_waiters(p_shop, p_sale, p_skus, v_locked);
            v_supply := read_supply(p_shop, p_sale, p_skus, v_due_by);
        end if;
        if pass = 2 then
            v_supply.overdue := v_still_overdue;
        end if;
        -- Order numbers mostly rise, and one past the greatest that is stored needs no probe.
        select array(select case when cardinality(p_ids) < 4 or
                                   k.id collate "C" <= (select r.id from reservations r where r.shop = p_shop order by r.id desc limit 1)
                                 then (select row(r.*)::reservations from reservations r where r.shop = p_shop and r.id = k.id) end
                     from (select unnest(p_ids) as id) k),
               array(select (select b.used from buyers b where b.shop = p_shop and b.sale = p_sale and b.buyer = k.buyer)
                     from (select unnest(p_buyers) as buyer where p_sale is not null) k),
               exists (select from blocked_buyers b where b.shop = p_shop)
        into v_existing, v_stored, v_blocks_anyone;

        v_free := v_supply.free;
        if queues_everyone(v_sale.mode) then
            -- Everyone finds no units here, and goes on to line_up.
            p_waitlist := array_fill(true, array[cardinality(p_ids)]);
            v_free := array_fill(0, array[cardinality(v_free)]);
            v_supply.overdue := null;
        end if;
        if v_blocks_anyone or p_waitlist is not null or p_identities is not null or v_sale.holds_per_buyer is not null then
            v_last_uses := case when p_sale is not null and p_identities is not null
                                then last_uses(p_shop, p_sale, split_identities(array_to_string(p_identities, chr(1)))) end;
            v_watched := watched_requests(p_shop, v_sale, p_buyers, v_stored, v_last_uses, p_buyer_of, p_waitlist, p_identities, p_line_ends);
        end if;
        v_places := v_supply.locations;
        v_ready := ready_slots(v_supply, v_locked, p_sale is null or sale_state(v_sale, v_now) = 'open');
        v_used := v_stored;
        v_cap := cap_of(v_sale);
        v_deadline := v_now + make_interval(secs => coalesce(v_sale.hold_seconds, default_hold_seconds()));
        outcomes := array_fill('ok'::text, array[cardinality(p_ids)]);
        v_first_ids := array_fill(null::text, array[cardinality(p_buyers)]);
        v_to := 0;

        for i in 1 .. cardinality(p_ids) loop
            v_from := v_to + 1;
            v_to := p_line_ends[i];
            v_buyer := p_buyer_of[i];

            -- A plain loser: the same one-line cart was just refused to another buyer who has nothing.
            if p_quantities[v_to] = v_last_quantity[p_items[v_to]] and v_from = v_to and p_locations[v_to] is null
               and (v_existing[i]).id is null and coalesce(v_used[v_buyer], 0) = 0 and v_watched[i] is not true then
                outcomes[i] := v_last_refusal[p_items[v_to]];
                continue;
            end if;

            -- A plain winner: each line is for an item of its own, whose best location has the units.
            v_units := 0;
            for l in v_from .. v_to loop
                v_units := v_units + case when p_quantities[l] <= v_free[v_ready[p_items[l]]] and p_locations[l] is null
                                           and (l = v_from or p_items[l] <> p_items[l - 1]) then p_quantities[l] end;
            end loop;
            if coalesce(v_used[v_buyer], 0) + v_units <= v_cap and (v_existing[i]).id is null and v_watched[i] is not true then
                for l in v_from .. v_to loop
                    v_slot := v_ready[p_items[l]];
                    v_free[v_slot] := v_free[v_slot] - p_quantities[l];
                    v_taken_slots := array_append(v_taken_slots, v_slot);
                    v_taken_ids := array_append(v_taken_ids, p_ids[i]);
                    v_taken_units := array_append(v_taken_units, p_quantities[l]);
                    continue when v_from = v_to;
                    v_skus := array_append(v_skus, p_skus[p_items[l]]);
                    v_locations := array_append(v_locations, v_places[v_slot]);
                    v_quantities := array_append(v_quantities, p_quantities[l]);
                end loop;
            else
                v_cart := unpack_cart(p_skus, p_items, p_locations, p_quantities, v_from, v_to);
                if (v_existing[i]).id is not null then
                    outcomes[i] := replay_outcome(v_existing[i], p_buyers[v_buyer], p_sale, p_hold_seconds[i], p_metadata[i], v_cart.cart);
                    if outcomes[i] = 'replayed' then
                        v_replays := array_append(v_replays, v_existing[i]);
                    end if;
                    continue;
                end if;

                v_placed := decide(p_shop, p_sale, v_sale, v_supply, v_free, v_locked, v_now, p_buyers[v_buyer],
                                   case when v_watched[i] then split_identities(p_identities[i]) end, v_used[v_buyer],
                                   case when v_first_ids[v_buyer] is not null or v_watched[i] then answers end,
                                   v_cart.cart, v_cart.items, p_waitlist[i], v_watched[i]);
                if v_placed.refusal is not null then
                    outcomes[i] := coalesce(nullif(v_placed.refusal, 'overdue'), 'blocked');
                    if v_placed.refusal = 'overdue' then
                        v_overdue_buyers := array_append(v_overdue_buyers, case when v_used[v_buyer] > 0 then p_buyers[v_buyer] end);
                        v_overdue_identities := v_overdue_identities || case when v_watched[i] then split_identities(p_identities[i]) end;
                    end if;
                    if v_from = v_to and p_locations[v_to] is null and coalesce(v_used[v_buyer], 0) = 0 and v_watched[i] is not true then
                        v_last_quantity[p_items[v_to]] := p_quantities[v_to];
                        v_last_refusal[p_items[v_to]] := outcomes[i];
                    end if;
                    continue;
                end if;

                v_skus := v_placed.skus;
                v_locations := v_placed.locations;
                v_quantities := v_placed.quantities;
                v_asked := if_located(v_cart.cart);
                v_units := 0;
                for l in 1 .. cardinality(v_quantities) loop
                    v_slot := v_placed.slots[l];
                    v_free[v_slot] := v_free[v_slot] - v_quantities[l];
                    v_taken_slots := array_append(v_taken_slots, v_slot);
                    v_taken_ids := array_append(v_taken_ids, p_ids[i]);
                    v_taken_units := array_append(v_taken_units, v_quantities[l]);
                    v_units := v_units + v_quantities[l];
                end loop;
            end if;

            answers := array_append(answers, new_reservation(
                p_shop, p_ids[i], 'held', v_now, coalesce(seconds_after(v_now, p_hold_seconds[i]), v_deadline), p_buyers[v_buyer], p_sale,
                coalesce(v_skus, array[p_skus[p_items[v_to]]]), coalesce(v_locations, array[v_places[v_slot]]),
                coalesce(v_quantities, array[p_quantities[v_to]]), p_metadata[i], null, null, p_sale is not null and v_used[v_buyer] is null,
                p_hold_seconds[i], v_asked, split_identities(p_identities[i])));
            v_won_ids := array_append(v_won_ids, p_ids[i]);
            if p_sale is not null then
                v_first_ids[v_buyer] := coalesce(v_first_ids[v_buyer], p_ids[i]);
                v_used[v_buyer] := coalesce(v_used[v_buyer], 0) + v_units;
            end if;
            if v_skus is not null then
                v_skus := null; v_locations := null; v_quantities := null; v_asked := null; v_last_quantity := null;
            elsif v_last_quantity is not null then
                v_last_quantity[p_items[v_to]] := null;
            end if;
        end loop;

        -- A lapsed hold must not cause a refusal: expire what is in the way, and decide afresh.
        exit when v_overdue_buyers is null or pass = 2;
        v_still_overdue := reclaim(p_shop, p_skus, v_due_by);
        perform clear_lapsed(p_shop, p_sale, v_overdue_buyers, v_overdue_identities, v_now);
        answers := null; v_replays := null; v_won_ids := null; v_last_quantity := null;
        v_taken_slots := null; v_taken_ids := null; v_taken_units := null;
    end loop;

    if p_waitlist is not null then
        v_line := line_up(p_shop, v_sale, v_supply, v_locked, v_now, answers, v_watched, p_buyers, p_ids, p_buyer_of, p_hold_seconds, p_metadata,
                          p_waitlist, p_identities, p_line_ends, p_items, p_locations, p_quantities, outcomes, v_used, v_first_ids);
        outcomes := v_line.outcomes; v_used := v_line.used; v_first_ids := v_line.first_ids; v_waiters := v_line.waiters;
    end if;
    if answers is not null then
        perform store_holds(p_shop, answers, v_won_ids, p_skus,
                            case when cardinality(array_remove(p_hold_seconds, p_hold_seconds[1])) = 0 then (answers[1]).expires_at end),
                move_taken(p_shop, p_actor, v_supply, v_free, p_sale, v_taken_slots, v_taken_ids, v_taken_units);
    end if;
    if v_waiters is not null then
        perform store_waiters(p_shop, v_sale, v_supply, v_waiters, v_now);
        answers := answers || v_waiters;
    end if;
    if answers is not null and p_sale is not null then
        perform store_buyers(v_sale, p_buyers, v_first_ids, v_stored, v_used),
                case when v_last_uses is not null then record_uses(p_shop, p_sale, answers, v_last_uses) end;
    end if;
    if v_replays is not null then
        perform await_standby(p_shop);
        answers := answers || standing(v_replays);
    end if;
    if stuck <> '{}' then
        stuck := still_stuck(p_shop, stuck);
    end if;
end
$$;
