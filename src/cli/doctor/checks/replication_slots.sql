select case when s.wal_status in ('unreserved', 'lost') or s.kept > 2 ^ 30 then 'fail' else 'warn' end,
       case when s.wal_status = 'lost' then format('%s has lost WAL that its reader needs', s.slot_name)
            else format('%s %s, and keeps %s of WAL', s.slot_name, case when s.active then 'is behind' else 'has no reader' end,
                        pg_size_pretty(s.kept)) end,
       format('A stalled slot can fill the disk. See to its reader, or run: select pg_drop_replication_slot(%L)', s.slot_name)
from (select r.slot_name, r.active, r.wal_status,
             coalesce(case when pg_is_in_recovery() then pg_last_wal_replay_lsn() else pg_current_wal_lsn() end - r.restart_lsn, 0) as kept
      from pg_replication_slots r) s
where not s.active or s.kept > 2 ^ 30
