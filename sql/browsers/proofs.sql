create or replace function max_proof_of_work() returns integer language sql immutable return 1000000;

-- Spends solved challenges, each on one reservation's id. The API has checked the solutions, and
-- passes a null nonce for a request that has no good one. For each request it answers:
--   'replayed'  the reservation exists, and a replay needs no proof;
--   'ok'        the proof is spent on this id, now or by an earlier try;
--   'unproven', 'expired' or 'used'.
create or replace function spend_proofs(
    p_shop text, p_ids text[], p_nonces text[], p_expiries timestamptz[], p_wait_ms integer
) returns text[] language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_now timestamptz := clock_timestamp();
    v_outcomes text[];
begin
    perform bound_waits(p_wait_ms);
    -- The reservation commits later, and its flush takes this record to disk with it.
    perform set_config('synchronous_commit', 'off', true);
    v_outcomes := array(
        select case when (select true from reservations r where r.shop = p_shop and r.id = k.id) then 'replayed'
                    when k.nonce is null then 'unproven'
                    when k.expires_at <= v_now then 'expired' end
        from (select unnest(p_ids) as id, unnest(p_nonces) as nonce, unnest(p_expiries) as expires_at) k);

    insert into spent_proofs (shop, expires_at, nonce, reservation)
    select p_shop, k.expires_at, k.nonce, k.id
    from unnest(p_ids, p_nonces, p_expiries, v_outcomes) k (id, nonce, expires_at, outcome)
    where k.outcome is null order by k.expires_at, k.nonce collate "C"
    on conflict do nothing;

    return array(
        select coalesce(k.outcome, case when k.id = (select p.reservation from spent_proofs p
                                                     where p.shop = p_shop and p.expires_at = k.expires_at
                                                       and p.nonce = k.nonce)
                                        then 'ok' else 'used' end)
        from (select unnest(p_ids) as id, unnest(p_nonces) as nonce, unnest(p_expiries) as expires_at,
                     unnest(v_outcomes) as outcome) k);
end
$$;

-- A step of retention. The margin is for a batch that has read the clock and not yet inserted.
-- True where more may be due.
create or replace function prune_proofs(p_shop text, p_now timestamptz) returns boolean language plpgsql as $$
declare
    v_before timestamptz := p_now - interval '1 minute';
    v_tids tid[] := array(select p.ctid from spent_proofs p where p.shop = p_shop and p.expires_at < v_before
                          order by p.expires_at limit 5000 for update skip locked);
begin
    delete from spent_proofs p where p.ctid = any (v_tids) and p.shop = p_shop collate "POSIX";
    return cardinality(v_tids) = 5000;
end
$$;
