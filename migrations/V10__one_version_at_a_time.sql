set local search_path = earmark_core, pg_temp;

-- Earmark 0.1.0 would serve from a newer database. At its start it reads this column as plain integers, so
-- it now fails there, before it writes anything. Its error quotes the name of the type.
create domain "this database needs Earmark 0.2.0 or later" as integer;
alter table migrations alter version type "this database needs Earmark 0.2.0 or later";
