-- Postgres shows a commit that its synchronous standby lacks, once that commit's wait was cut short or
-- the server has restarted. A promotion would lose it, so no answer may rest on it. This makes the
-- caller's own commit wait for the standby, which then has everything that the caller saw.
-- Only a transaction that has written WAL waits, and a row lock is the least such write.
create or replace function await_standby(p_shop text) returns void language plpgsql as $$
begin
    if current_setting('synchronous_standby_names') <> '' and not current_setting('transaction_read_only')::boolean then
        perform from shops s where s.shop = p_shop for key share;
    end if;
end
$$;
