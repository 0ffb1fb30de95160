set local search_path = earmark_core, pg_temp;

-- How the API has answered requests to reserve in each sale. A refusal writes nothing of its own,
-- so each process counts in memory and adds its counts here.
create table sale_outcomes (
    shop     text collate "C",
    sale     text collate "C",
    outcome  text collate "C",
    requests bigint not null,
    primary key (shop, sale, outcome)
) with (fillfactor = 50);
