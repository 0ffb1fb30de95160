-- Idempotency keys. Requests' hashes are stored, so the text that is hashed must stay the same from version to version.

create or replace function fingerprint(p_meaning jsonb) returns bytea language sql stable
return sha256(convert_to(p_meaning::text, 'UTF8'));

-- For an argument that a call has gained: without it, the call hashes as it did before.
create or replace function if_given(p_value text) returns jsonb language sql stable
return to_jsonb(array_remove(array[p_value], null));

create or replace function key_required() returns outcome language sql immutable
return refusal('idempotency_key_required', 'this call needs an idempotency key, so that it is safe to send again');

create or replace function key_conflict(p_key text) returns outcome language sql stable
return refusal('idempotency_conflict', format('the key %s was used for a different request', quoted(p_key)));

-- Claims keys, and waits for a duplicate request that is still running. This comes before every other lock. Answers the
-- fingerprints of earlier requests side by side with the keys: null for a key that it has claimed.
create or replace function claim_keys(p_shop text, p_keys text[], p_fingerprints bytea[]) returns bytea[]
language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_claimed text[] := '{}'::text[];
    v_key text;
begin
    for v_key in
        insert into request_keys as r (shop, key, fingerprint, created_at)
        select p_shop, k.key, k.fingerprint, v_now
        from unnest(p_keys, p_fingerprints) with ordinality k (key, fingerprint, n)
        where k.key is not null order by k.key collate "C", k.n
        on conflict do nothing returning r.key
    loop
        v_claimed := array_append(v_claimed, v_key);
    end loop;
    if cardinality(v_claimed) = cardinality(p_keys) then
        return null;
    end if;
    -- A key that retention has removed this instant still counts as a repeat.
    return array(select case when k.key is not null and k.key <> all (v_claimed) then coalesce(
                     (select r.fingerprint from request_keys r where r.shop = p_shop and r.key = k.key), k.own) end
                 from (select unnest(p_keys) as key, unnest(p_fingerprints) as own) k);
end
$$;

-- Refusals are not remembered. One that is raised undoes its claim by itself.
create or replace function give_up_keys(p_shop text, p_keys text[]) returns void language plpgsql as $$
begin
    delete from request_keys r using (select unnest(p_keys) as key) n
    where r.ctid = (select k.ctid from request_keys k where k.shop = p_shop and k.key = n.key)
      and r.shop = p_shop collate "POSIX";
end
$$;

-- Claims a key, or finds that this request was carried out before.
create or replace function is_repeat(p_shop text, p_key text, p_meaning jsonb) returns boolean
language plpgsql as $$
declare
    v_fingerprint bytea := fingerprint(p_meaning);
    v_known bytea;
begin
    if check_name('the idempotency key', p_key, false) is null then
        perform raise_refusal(key_required());
    end if;
    v_known := (claim_keys(p_shop, array[p_key], array[v_fingerprint]))[1];
    if v_known <> v_fingerprint then
        perform raise_refusal(key_conflict(p_key));
    end if;
    return v_known is not null;
end
$$;

-- For calls whose answer is a report, which cannot be read again from the thing as it is now.
create or replace function keep_answer(p_shop text, p_key text, p_answer jsonb) returns earmark.result
language plpgsql as $$
begin
    update request_keys k set answer = p_answer where k.shop = p_shop and k.key = p_key;
    return row('ok'::text, null::text, p_answer);
end
$$;

create or replace function kept_answer(p_shop text, p_key text) returns earmark.result language plpgsql as $$
begin
    return row('replayed'::text, null::text,
               (select k.answer from request_keys k where k.shop = p_shop and k.key = p_key));
end
$$;
