create or replace function save_sale(v sales) returns void language plpgsql as $$
declare
    v_has_item_terms boolean := exists (select from sale_terms t
                                        where t.shop = v.shop and t.sale = v.sale and t.sku > '');
begin
    update sales s
    set starts_at = v.starts_at, ends_at = v.ends_at, hold_seconds = v.hold_seconds,
        limit_per_buyer = v.limit_per_buyer,
        holds_per_buyer = v.holds_per_buyer, max_waiting = v.max_waiting, max_wait_seconds = v.max_wait_seconds,
        mode = v.mode, draws_at = v.draws_at, seed = v.seed, proof_of_work = v.proof_of_work, drawn_at = v.drawn_at,
        drawn_entries = v.drawn_entries, opened_at = v.opened_at, limit_per_group = v.limit_per_group,
        limits = v.limits, admit_per_second = v.admit_per_second, wait_for_refunds = v.wait_for_refunds,
        allocate_at = v.allocate_at, allocated_at = v.allocated_at, public = v.public,
        has_item_terms = v_has_item_terms, presale_at = v.presale_at, code_required = v.code_required
    where s.shop = v.shop and s.sale = v.sale;
end
$$;

-- Does what the new terms of a sale, which is locked with its items, have made due.
create or replace function catch_up_sale(p_new sales, p_old sales, p_now timestamptz) returns void
language plpgsql as $$
begin
    if is_due_to_allocate(p_new, p_now) then
        perform allocate_sale(p_new.shop, p_new.sale);
    end if;
    perform announce_opening(p_new.shop, p_new.sale);
    if p_new.ends_at <= p_now then
        perform close_sale(p_new.shop, p_new.sale, actor());
    elsif awaits_draw(p_new) and p_new.draws_at <= p_now and p_new.ended_at is null
        and not (p_new.paused and p_new.draws_at is not distinct from p_old.draws_at) then
        -- A draw whose time is moved into the past includes everyone who has entered, whatever the clock says now.
        perform draw(p_new, case when p_new.draws_at = p_old.draws_at then p_new.draws_at else 'infinity' end);
    end if;
end
$$;

drop function if exists earmark.put_sale(
    text, jsonb, timestamptz, timestamptz, bigint, bigint, text, timestamptz, bigint, bigint, bigint, bigint, text);
create or replace function earmark.put_sale(
    sale text, items jsonb default null, starts_at timestamptz default keep_time(),
    ends_at timestamptz default keep_time(), hold_seconds bigint default null,
    limit_per_buyer bigint default keep_number(), mode text default null,
    draws_at timestamptz default null, max_waiting bigint default null, max_wait_seconds bigint default null,
    holds_per_buyer bigint default keep_number(), proof_of_work bigint default keep_number(),
    shop text default 'default', limit_per_group bigint default keep_number(), limits text[] default null,
    admit_per_second bigint default keep_number(), wait_for_refunds boolean default null,
    allocate_at timestamptz default keep_time(), metadata jsonb default keep_json(), public boolean default null,
    kits text[] default null, presale_at timestamptz default keep_time(), code_required boolean default null
) returns earmark.sale_result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v_now timestamptz := clock_timestamp();
    v_lines stock_line[];
    v_former stock_line[];
    v_locked text[];
    v_created boolean;
    v_before jsonb;
    v_after jsonb;
    v_old sales;
    v_new sales;
    v_ended boolean;
    v_result earmark.sale_result;
begin
    perform check_access(shop, 'admin');
    perform check_name('sale', sale), check_time('starts_at', given(starts_at, null)),
            check_time('ends_at', given(ends_at, null)), check_time('draws_at', draws_at),
            check_time('allocate_at', given(allocate_at, null)), check_time('presale_at', given(presale_at, null)),
            check_number('hold_seconds', hold_seconds, 1, max_hold_seconds(), false),
            check_number('limit_per_buyer', given(limit_per_buyer, null), 1, max_quantity(), false),
            check_number('limit_per_group', given(limit_per_group, null), 1, max_quantity(), false),
            check_number('max_waiting', max_waiting, 1, longest_queue(), false),
            check_number('max_wait_seconds', max_wait_seconds, 1, max_hold_seconds(), false),
            check_number('holds_per_buyer', given(holds_per_buyer, null), 1, 1000, false),
            check_number('admit_per_second', given(admit_per_second, null), 1, 100000, false),
            check_number('proof_of_work', given(proof_of_work, null), 1, max_proof_of_work(), false);
    if mode not in ('instant', 'queue', 'draw') then
        perform refuse('invalid_request', 'mode must be instant, queue or draw');
    end if;
    if items is not null then
        v_lines := read_sale_items(items);
    end if;

    insert into sales (shop, sale, hold_seconds, limit_per_buyer, mode, paused, created_at, max_waiting,
                       max_wait_seconds)
    values (shop, sale, default_hold_seconds(), 1, 'instant', false, v_now, longest_queue(), default_wait_seconds())
    on conflict do nothing;
    v_created := found;
    if v_created and items is null then
        perform refuse('invalid_request', 'items is required for a new sale');
    end if;
    v_old := lock_sale(shop, sale);
    starts_at := given(starts_at, v_old.starts_at);
    presale_at := given(presale_at, v_old.presale_at);
    ends_at := given(ends_at, v_old.ends_at);
    if is_dormant(v_old, case when starts_at is not null then least(starts_at, presale_at) end)
       and jsonb_path_exists(items, '$[*].withdrawn') is not true and not awaits_allocation(v_old)
       and given(allocate_at, v_old.allocate_at) is not distinct from v_old.allocate_at
    then
        v_locked := skus_in(array(select l from unnest(v_lines) l where change_of(shop, sale, l) <> 0));
        perform lock_items(shop, v_locked);
    else
        v_locked := lock_sale_items(shop, sale, skus_in(v_lines));
    end if;
    perform check_known(shop, v_lines);
    v_now := clock_timestamp();
    if is_due_to_allocate(v_old, v_now) then
        perform allocate_sale(shop, sale);
    end if;
    v_before := case when not v_created then settings_of(sale_result(shop, sale)) end;
    if coalesce(ends_at, 'infinity') > v_now and has_timed_out(v_old, v_now) and is_untouched(shop, sale) then
        v_former := reopen_sale(shop, sale);
        -- They may have been deleted since.
        limits := coalesce(limits, array(select name_of_limit(shop, unnest(v_old.limits))));
    end if;
    v_old := find_sale(shop, sale);
    v_ended := sale_state(v_old, v_now) = 'ended' and not awaits_resume(v_old);

    v_new := case when draws_at <> v_old.draws_at and is_untouched(shop, sale) then undrawn(v_old, draws_at)
                  else v_old end;
    v_new.starts_at := starts_at;
    v_new.presale_at := presale_at;
    v_new.ends_at := ends_at;
    v_new.opened_at := case when starts_at > v_now and not v_ended then null else v_old.opened_at end;
    v_new.hold_seconds := coalesce(hold_seconds, v_old.hold_seconds);
    v_new.limit_per_buyer := given(limit_per_buyer, v_old.limit_per_buyer);
    v_new.limit_per_group := given(limit_per_group, v_old.limit_per_group);
    v_new.holds_per_buyer := given(holds_per_buyer, v_old.holds_per_buyer);
    v_new.max_waiting := coalesce(max_waiting, v_old.max_waiting);
    v_new.max_wait_seconds := coalesce(max_wait_seconds, v_old.max_wait_seconds);
    v_new.admit_per_second := given(admit_per_second, v_old.admit_per_second);
    v_new.proof_of_work := given(proof_of_work, v_old.proof_of_work);
    v_new.wait_for_refunds := coalesce(wait_for_refunds, v_old.wait_for_refunds);
    v_new.code_required := coalesce(code_required, v_old.code_required);
    v_new.public := coalesce(public, v_old.public);
    v_new.mode := coalesce(mode, v_old.mode);
    perform check_terms(v_new, v_old, not (v_created or v_ended));
    v_new.mode := v_old.mode;
    v_new := with_mode(v_new, coalesce(mode, v_old.mode), draws_at, v_now);
    if limits is not null then
        v_new.limits := join_limits(v_old, limits);
    end if;

    perform reclaim(shop, array(select unnest(skus_in(v_lines || v_former)) intersect select unnest(v_locked)), v_now);
    v_new := with_allocation(v_new, allocation_time(v_new, v_old, allocate_at, v_now), v_created, v_now);
    if awaits_allocation(v_new) <> awaits_allocation(v_old) and not v_ended then
        v_former := v_former || give_up_units(v_old);
    end if;
    perform offer_again(shop, sale, items);
    if put_quantities(v_new, v_lines, v_ended) and v_ended then
        perform raise_refusal(sale_refusal(v_old, v_now));
    end if;
    perform set_aside_again(v_new, v_former, v_lines);
    perform check_number('the number of items in a sale', cardinality(skus_of_sale(shop, sale)), 1, 10000);
    perform put_sale_kits(shop, sale, kits) where kits is not null;
    perform put_sale_metadata(shop, sale, metadata) where metadata is distinct from keep_json();
    perform put_item_terms(shop, sale, items), save_sale(v_new), withdraw(shop, sale, v_locked);
    perform note_allocations(shop, v_locked) where coalesce(v_new.allocate_at, v_old.allocate_at) is not null;

    if not v_created then
        v_after := settings_of(sale_result(shop, sale));
        -- What the crowd is shown of it may change after its end.
        if v_ended and not changed_keys(v_before, v_after) <@ '{public,metadata}' then
            perform raise_refusal(sale_refusal(v_old, v_now));
        end if;
        perform emit_change(shop, sale, v_before, v_after);
    end if;
    perform catch_up_sale(v_new, v_old, v_now), serve_queues(shop, v_locked);
    v_result := sale_result(shop, sale);
    v_result.created := v_created;
    return v_result;
exception when sqlstate 'EM000' then
    return refused(null::earmark.sale_result, sqlerrm);
end
$$;
comment on function earmark.put_sale is
    'Creates a sale, or changes the fields and items that are named: items => ''[{"sku": …, "quantity": …}]''. '
    'A quantity is the total, taken units included. An item may also have limit_per_buyer, group, metadata, '
    'component_only and withdrawn. limit_per_buyer => null lifts the limit. limits and kits each replace the list. '
    'A sale that has never taken a request can be given a new ends_at or draws_at after that time has passed.';
