create or replace function retention_interval() returns interval language sql immutable return interval '1 hour';

-- What happened before this is old. With null days nothing is.
create or replace function days_before(p_now timestamptz, p_days integer) returns timestamptz language sql stable
return coalesce(p_now - p_days * interval '24 hours', '-infinity');

-- Only a consumer can be passed. A webhook or a broker keeps its events until it has sent them, or is removed.
create or replace function is_idle(p_kind text, p_moved_at timestamptz, p_before timestamptz) returns boolean
language sql immutable
return p_kind = 'consumer' and p_moved_at < p_before;

create or replace function lock_retention(p_shop text) returns void language plpgsql as $$
begin
    perform from retention k where k.shop = p_shop for no key update;
end
$$;

-- One step of the job `retention`. A round ends after a few steps, so that a large backlog does not
-- keep maintain() from its other jobs; the shop then stays due, and the next round goes on.
create or replace function apply_retention(p_shop text, p_progress jsonb) returns jsonb language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_next timestamptz := v_now + retention_interval();
    v_steps integer := coalesce((p_progress ->> 'steps')::integer, 0) + 1;
    v retention;
    v_swept_to text;
begin
    select * into v from retention k where k.shop = p_shop and k.due_at <= v_now for no key update skip locked;
    if not found then
        return null;
    end if;

    if not prune_events(p_shop, days_before(v_now, v.event_days), days_before(v_now, v.idle_follower_days))
       and not prune_keys(p_shop, days_before(v_now, v.key_days)) and not prune_proofs(p_shop, v_now) then
        if v.reservation_days is not null then
            v_swept_to := prune_reservations(p_shop, v.swept_to, days_before(v_now, v.reservation_days),
                                             days_before(v_now, v.key_days));
        end if;
        if v_swept_to is null then
            perform prune_receipts(p_shop, v_now);
            update retention k set swept_to = '', due_at = v_next, ran_at = v_now where k.shop = p_shop;
            return null;
        end if;
        update retention k set swept_to = v_swept_to where k.shop = p_shop;
    end if;
    return case when v_steps < 20 then jsonb_build_object('steps', v_steps) end;
end
$$;

create or replace function retention_result(p_shop text) returns earmark.result language plpgsql as $$
declare
    v retention;
    v_pruned bigint := pruned_through(p_shop);
    v_idle_before timestamptz;
begin
    select * into v from retention k where k.shop = p_shop;
    v_idle_before := days_before(clock_timestamp(), v.idle_follower_days);
    return row('ok'::text, null::text, to_jsonb(v) - '{shop,due_at,swept_to}'::text[] || jsonb_build_object(
        'pruned_through', v_pruned,
        'slowest_follower', (select jsonb_build_object('kind', c.kind, 'name', c.name, 'position', c.position)
                             from cursors c
                             where c.shop = p_shop
                               and (c.position >= v_pruned or not is_idle(c.kind, c.moved_at, v_idle_before))
                             order by c.position, c.kind, c.name limit 1)));
end
$$;

create or replace function earmark.get_retention(shop text default 'default')
returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    perform check_access(shop, 'read');
    return retention_result(shop);
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.get_retention is
    'How many days a shop keeps things, how far its feed is pruned, and the follower that is furthest behind.';

create or replace function chosen_days(p_field text, p_days bigint, p_current integer)
returns integer language plpgsql as $$
begin
    return case when p_days = keep_number() then p_current else check_number(p_field, p_days, 1, 36500, false) end;
end
$$;

create or replace function earmark.set_retention(
    event_days bigint default keep_number(), idle_follower_days bigint default keep_number(),
    key_days bigint default keep_number(), reservation_days bigint default keep_number(), shop text default 'default'
) returns earmark.result language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
declare
    v retention;
begin
    perform check_access(shop, 'admin');
    perform lock_retention(shop);
    select * into v from retention k where k.shop = shop;
    v.event_days := chosen_days('event_days', event_days, v.event_days);
    v.idle_follower_days := chosen_days('idle_follower_days', idle_follower_days, v.idle_follower_days);
    v.key_days := chosen_days('key_days', key_days, v.key_days);
    v.reservation_days := chosen_days('reservation_days', reservation_days, v.reservation_days);
    update retention k
    set event_days = v.event_days, idle_follower_days = v.idle_follower_days, key_days = v.key_days,
        reservation_days = v.reservation_days, due_at = '-infinity', swept_to = ''
    where k.shop = shop;
    return retention_result(shop);
exception when sqlstate 'EM000' then
    return refused(null::earmark.result, sqlerrm);
end
$$;
comment on function earmark.set_retention is
    'Changes how many days a shop keeps events, idempotency keys and finished reservations, and starts a pass. '
    'Null keeps for ever; what is left out stays.';
