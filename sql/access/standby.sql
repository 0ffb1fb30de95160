-- Has the caller's commit wait for the disk and for any synchronous standby, whatever the session has inherited.
-- Postgres reports a commit whose wait for the standby was cancelled as a success, and only warns,
-- so warnings must show.
create or replace function commit_durably() returns void language plpgsql as $$
begin
    if current_setting('synchronous_commit') in ('off', 'local') then
        perform earmark_core.set_for_transaction('synchronous_commit', 'on');
    end if;
    if current_setting('client_min_messages') = 'error' then
        perform set_config('client_min_messages', 'warning', true);
    end if;
end
$$;

-- Postgres shows a commit that its synchronous standby lacks, once that commit's wait was cut short or
-- the server has restarted. A promotion would lose it, so no answer may rest on it. This makes the
-- caller's own commit wait for the standby, which then has everything that the caller saw.
-- Only a transaction that has written WAL waits. Setting a sequence does, and locks nothing.
create or replace function await_standby(p_shop text) returns void language plpgsql as $$
begin
    perform earmark_core.commit_durably();
    if current_setting('synchronous_standby_names') = '' or current_setting('transaction_read_only')::boolean then
        return;
    end if;
    if current_setting('citus.version', true) is null then
        perform setval('earmark_core.standby_probe', 1);
    else
        -- The write has to be on the shop's node.
        perform from earmark_core.shops s where s.shop = p_shop for key share;
    end if;
end
$$;
