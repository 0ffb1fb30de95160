set local search_path = earmark_core, pg_temp;

-- A shop's latest applied import, by which one that is sent again without a key is known. The row is also the lock
-- under which a shop's imports run one at a time.
create table last_imports (
    shop        text collate "C" primary key,
    fingerprint bytea,
    applied_at  timestamptz,
    answer      jsonb
);

-- Rows that wait for the rest of their import. After a crash it is sent again, so they need no log.
create unlogged table import_parts (
    shop        text collate "C",
    part        text collate "C",
    created_at  timestamptz not null,
    size        integer not null,
    skus        text[],
    on_hand     bigint[],
    locations   text[],
    names       text[],
    thresholds  bigint[],
    exported_at timestamptz[],
    lines       bigint[],
    primary key (shop, part)
);

-- Each is read once, and soon: neither compression nor statistics would pay.
do $$
declare
    v_column text;
begin
    foreach v_column in array '{skus,on_hand,locations,names,thresholds,exported_at,lines}'::text[] loop
        execute format('alter table import_parts alter %1$I set storage external, alter %1$I set statistics 0',
                       v_column);
    end loop;
end
$$;
