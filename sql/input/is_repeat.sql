-- Claims an idempotency key, or finds that this request was carried out before. A twin that is
-- still running is waited for. A refusal undoes the claim, so refusals are not remembered.
create or replace function is_repeat(p_shop text, p_key text, p_meaning jsonb) returns boolean
language plpgsql as $$
declare
    v_fingerprint bytea := sha256(convert_to(p_meaning::text, 'UTF8'));
    v_now timestamptz := clock_timestamp();
begin
    if p_key is null then
        perform refuse('idempotency_key_required', 'this call needs an idempotency key, so that it is safe to send again');
    end if;
    perform check_name('the idempotency key', p_key);

    insert into request_keys (shop, key, fingerprint, created_at) values (p_shop, p_key, v_fingerprint, v_now)
    on conflict do nothing;
    if found then
        return false;
    end if;
    if v_fingerprint <> (select k.fingerprint from request_keys k where k.shop = p_shop and k.key = p_key) then
        perform refuse('idempotency_conflict', format('the key %s was used for a different request', quoted(p_key)));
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
