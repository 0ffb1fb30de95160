-- Lost races, and trying again. The API's batches try again from outside; the public functions do it by themselves.

-- What was read has changed. Nothing of this try may stay.
create or replace function lose_race(p_cause text) returns void language plpgsql as $$
begin
    raise exception using errcode = 'EM002', message = p_cause;
end
$$;

-- Whether an error came of a transaction that got there first, so that another try will succeed. Any other is a
-- fault. Citus adds a shard's number to a constraint's name, and has only the message where it copies rows to a node.
create or replace function is_lost_race(p_sqlstate text, p_constraint text, p_message text) returns boolean
language sql immutable
return p_sqlstate = 'EM002' or (p_sqlstate in ('23505', 'XX000') and coalesce(nullif(p_constraint, ''), p_message)
    ~ '\m(reservations_pkey|one_first_per_buyer|identity_uses_pkey|quotas_pkey|payments_pkey)(_[0-9]+)?\M');

-- In the handler of a try that failed: whether to try again, after a pause. EM001 is a try that undid itself, so that
-- its locks are free during the pause. So items are locked within a try: pg_sleep goes by the wall clock, and lasts
-- as much longer as that goes back.
create or replace function may_retry(p_try integer, p_sqlstate text, p_constraint text, p_message text) returns boolean
language plpgsql as $$
begin
    if p_sqlstate <> 'EM001' and not is_lost_race(p_sqlstate, p_constraint, p_message) then
        return false;
    elsif p_sqlstate <> 'EM001' and current_setting('transaction_isolation') <> 'read committed' then
        -- Only READ COMMITTED can look again and see the winner.
        raise serialization_failure using message = 'could not serialize access: ' || p_message;
    elsif p_try >= max_tries() then
        perform raise_refusal(or_busy(contended()));
    end if;
    perform pg_sleep(0.002 * (p_try - 1));
    return true;
end
$$;

create or replace function max_tries() returns integer language sql immutable return 30;

create or replace function undo_if_contended(p_try integer, p_outcomes outcome[]) returns void language plpgsql as $$
begin
    if p_try < max_tries() and exists (select from unnest(p_outcomes) o where o.code = 'contended') then
        raise sqlstate 'EM001';
    end if;
end
$$;

create or replace function or_busy(o outcome) returns outcome language sql immutable
return case o.code when 'contended'
    then refusal('busy', 'another transaction holds a lock on what this call needs; try again') else o end;
