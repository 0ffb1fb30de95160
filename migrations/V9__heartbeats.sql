set local search_path = earmark_core, pg_temp;

-- When background work last looked for something to do, in seconds since 1970, for `earmark doctor`.
-- Setting an unlogged sequence writes no WAL, leaves no dead row and waits for nobody.
create unlogged sequence job_heartbeat minvalue 0;
create unlogged sequence delivery_heartbeat minvalue 0;
