-- Runs before the migrations, so that they and sql/ may change whatever is private. It drops the private
-- views and functions, and never by a cascade.

-- A migration could not keep a user's object working, so one that uses something private stops the upgrade.
do $$
declare
    v_uses text;
begin
    select string_agg(distinct format('%s uses %s', replace(pg_describe_object(d.classid, d.objid, 0),
                                                            'rule _RETURN on ', ''), used.identity), '; ')
    into v_uses
    from pg_depend d, pg_identify_object(d.refclassid, d.refobjid, 0) used
    where d.deptype = 'n' and used.schema = 'earmark_core' and used.identity <> 'earmark_core.captured_events'
      -- An address begins with the schema, even that of a rule or a trigger.
      and (pg_identify_object_as_address(d.classid, d.objid, 0)).object_names[1] !~ '^earmark(_core)?([.]|$)';
    if v_uses is not null then
        raise 'these objects depend on the private schema earmark_core: %', v_uses
        using hint = 'Drop them, or base them on the schema earmark.';
    end if;
end
$$;

-- A public view stays, with its grants and the users' views on it, but lets go of all that it reads.
do $$
declare
    v_view record;
begin
    for v_view in
        select c.oid::regclass as name,
               string_agg(format('null::%s %s as %I', format_type(a.atttypid, a.atttypmod),
                                 'collate ' || nullif(a.attcollation, 0)::regcollation, a.attname),
                          ', ' order by a.attnum) as columns
        from pg_class c join pg_attribute a on a.attrelid = c.oid
        where c.relnamespace = 'earmark'::regnamespace and c.relkind = 'v'
        group by c.oid
    loop
        execute format('create or replace view %s as select %s where false', v_view.name, v_view.columns);
    end loop;
end
$$;

-- No SQL caller may write while a migration copies rows. Calls start at `shops`, so taking it first makes
-- deadlocks rare. A starting process locks `installation` before `migrations`, and so must an upgrade.
do $$
begin
    execute 'lock table ' || (
        select string_agg(c.oid::regclass::text, ', ' order by c.relname <> 'shops', c.relname = 'migrations', c.oid)
        from pg_class c
        -- A name that ends in a number is that of a Citus shard.
        where c.relnamespace = 'earmark_core'::regnamespace and c.relkind = 'r' and c.relname !~ '_[0-9]+$');
end
$$;

-- Each round drops what nothing uses any more. What a trigger or a public function's default needs is left.
do $$
declare
    v_views text;
    v_functions text;
begin
    loop
        select string_agg(c.oid::regclass::text, ', ') into v_views
        from pg_class c join pg_type t on t.oid = c.reltype join pg_rewrite own on own.ev_class = c.oid
        where c.relnamespace = 'earmark_core'::regnamespace and c.relkind = 'v'
          and not exists (
              select from pg_depend d
              where (d.refclassid, d.refobjid) in (('pg_class'::regclass, c.oid), ('pg_type'::regclass, t.oid),
                                                   ('pg_type'::regclass, t.typarray))
                and d.deptype = 'n' and (d.classid, d.objid) <> ('pg_rewrite'::regclass, own.oid));
        select string_agg(p.oid::regprocedure::text, ', ') into v_functions
        from pg_proc p
        where p.pronamespace = 'earmark_core'::regnamespace
          and not exists (select from pg_depend d where d.refclassid = 'pg_proc'::regclass and d.refobjid = p.oid);
        exit when v_views is null and v_functions is null;

        if v_views is not null then
            execute 'drop view ' || v_views;
        end if;
        if v_functions is not null then
            execute 'drop function ' || v_functions;
        end if;
    end loop;
end
$$;
