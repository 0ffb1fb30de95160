-- Idempotency keys. The hashes are stored, so what a request means must be put as it always was.

create or replace function fingerprint(p_meaning jsonb) returns bytea language sql stable
return sha256(convert_to(p_meaning::text, 'UTF8'));

create or replace function key_required() returns outcome language sql immutable
return refusal('idempotency_key_required', 'this call needs an idempotency key, so that it is safe to send again');

create or replace function key_conflict(p_key text) returns outcome language sql stable
return refusal('idempotency_conflict', format('the key %s was used for a different request', quoted(p_key)));

-- Side by side with the keys; null for one that is new.
create or replace function known_fingerprints(p_shop text, p_keys text[]) returns bytea[] language plpgsql as $$
begin
    return array(select (select r.fingerprint from request_keys r where r.shop = p_shop and r.key = k.key)
                 from (select unnest(p_keys) as key) k);
end
$$;

-- For a batch, which has found the keys new. Where one is no longer, it loses the race.
create or replace function claim_keys(p_shop text, p_keys text[], p_fingerprints bytea[]) returns void
language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
begin
    insert into request_keys (shop, key, fingerprint, created_at)
    select p_shop, unnest(p_keys) collate "C", unnest(p_fingerprints), v_now order by 2;
end
$$;

-- Claims a key, or finds that this request was carried out before. A twin that is still running is waited for.
-- A refusal undoes the claim, so refusals are not remembered.
create or replace function is_repeat(p_shop text, p_key text, p_meaning jsonb) returns boolean
language plpgsql as $$
declare
    v_fingerprint bytea := fingerprint(p_meaning);
    v_now timestamptz := clock_timestamp();
begin
    if check_name('the idempotency key', p_key, false) is null then
        perform raise_refusal(key_required());
    end if;
    insert into request_keys (shop, key, fingerprint, created_at) values (p_shop, p_key, v_fingerprint, v_now)
    on conflict do nothing;
    if found then
        return false;
    elsif v_fingerprint <> (known_fingerprints(p_shop, array[p_key]))[1] then
        perform raise_refusal(key_conflict(p_key));
    end if;
    return true;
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
    return row('replayed'::text, null::text, (select k.answer from request_keys k where k.shop = p_shop and k.key = p_key));
end
$$;
