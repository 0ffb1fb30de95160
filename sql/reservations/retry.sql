-- For the public functions, which try again by themselves where the API's batches would.

-- Between tries of a call that found a lock held or a twin under way. False once it is time to give up.
create or replace function pause_before_retry(p_try integer) returns boolean language plpgsql as $$
begin
    if p_try >= 30 then
        return false;
    end if;
    perform pg_sleep(0.002 * (p_try - 1));
    return true;
end
$$;

create or replace function busy() returns text language sql stable
return refusal('busy', 'another transaction holds a lock on what this call needs; try again');

-- Whether an error came of a twin: a transaction that stored the same id, buyer or identity first.
-- Citus loses the error's code where it copies rows to a node.
create or replace function met_twin(p_sqlstate text, p_message text) returns boolean language sql immutable
return p_sqlstate in ('23505', '23514') or p_message ~ '_pkey_[0-9]+';
