-- Looks about once a millisecond whether the item's row is locked, without locking it: a row's xmax
-- names its last locker, and pg_xact_status follows a subtransaction to its parent.
create procedure pg_temp.sample_lock(p_sku text, p_seconds float8, inout samples bigint, inout locked bigint)
language plpgsql as $$
declare
    v_until timestamptz := clock_timestamp() + make_interval(secs => p_seconds);
    v_locker xid;
begin
    while clock_timestamp() < v_until loop
        -- Sleeps are rounded up to whole milliseconds, and 0.001 would often become two.
        perform pg_sleep(0.0009);
        select i.xmax into strict v_locker from earmark_core.items i where i.shop = 'default' and i.sku = p_sku;
        -- The cluster is new, so its xids are in the first epoch and its multixacts count from 1.
        if pg_xact_status(v_locker::text::xid8) = 'in progress' then
            locked := locked + 1;
        elsif v_locker::text::bigint between 1 and mxid_age('1') then
            raise 'the row''s xmax may be a multixact, which this cannot follow';
        end if;
        samples := samples + 1;
        -- One long snapshot would keep the hot rows from being pruned, and so slow what is measured.
        commit;
    end loop;
end
$$;
