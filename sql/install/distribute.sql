create or replace function is_distributed(p_table regclass) returns boolean language plpgsql stable as $$
declare
    v_found boolean := false;
begin
    if to_regclass('pg_dist_partition') is not null then
        execute format('select exists (select from %I where logicalrelid = $1)', 'pg_dist_partition') into v_found
            using p_table;
    end if;
    return v_found;
end
$$;

-- Distributes whatever is not yet distributed, so it also takes in the tables of later migrations.
-- The statements are dynamic because Citus's functions exist only where Citus does.
create or replace function spread_tables(p_shards integer) returns void language plpgsql as $$
declare
    v_table regclass;
begin
    -- The ledger's triggers read no table, so they are safe on a shard.
    perform set_config('citus.enable_unsafe_triggers', 'on', true);
    foreach v_table in array '{api_keys,grants,installation}'::regclass[] || array(select shop_tables()) loop
        continue when is_distributed(v_table);
        execute format(case when v_table not in (select shop_tables()) then 'select create_reference_table(%L)'
                            when v_table = 'shops'::regclass
                            then 'select create_distributed_table(%L, ''shop'', shard_count => %s)'
                            else 'select create_distributed_table(%L, ''shop'', colocate_with => ''shops'')' end,
                       v_table, p_shards);
        -- The coordinator's own copy of the rows is of no more use.
        if v_table = 'ledger'::regclass then
            alter table ledger disable trigger never_truncated;
        end if;
        execute format('select truncate_local_data_after_distributing_table(%L)', v_table);
        if v_table = 'ledger'::regclass then
            alter table ledger enable trigger never_truncated;
        end if;
    end loop;
end
$$;

create or replace function spread_functions() returns void language plpgsql as $$
declare
    v_function regprocedure;
begin
    -- Citus sends a type along only with a signature that names it, and a node checks each body at once.
    execute format('create function carry_types(%s) returns void language plpgsql as %L', (
        select string_agg(format_type(t.oid, null), ', ') from pg_type t left join pg_class c on c.oid = t.typrelid
        where t.typnamespace in ('earmark'::regnamespace, 'earmark_core'::regnamespace)
          and (t.typtype = 'e' or c.relkind = 'c')
    ), 'begin end');
    execute format('select create_distributed_function(%L::regproc::oid)', 'carry_types');
    execute 'drop function carry_types';

    -- PL/pgSQL bodies hide what they call, so every function goes to every node. The batches and the
    -- background steps are also delegated: a call of one runs wholly on its shop's node.
    for v_function in
        select p.oid from pg_proc p
        where p.pronamespace in ('earmark'::regnamespace, 'earmark_core'::regnamespace) order by p.oid
    loop
        execute format(case when v_function::oid::regproc::text in ('reserve_batch', 'confirm_batch', 'release_batch',
                                                                    'release_own_batch', 'settle_batch', 'spend_proofs',
                                                                    'look_up', 'may_be_stuck', 'work', 'warm',
                                                                    'drop_shop')
                            then 'select create_distributed_function(%L, ''p_shop'', colocate_with => ''shops'')'
                            else 'select create_distributed_function(%L)' end, v_function);
    end loop;
end
$$;

create or replace function distribute(p_shards integer) returns void language plpgsql as $$
begin
    -- Citus makes some types over connections of their own, which must see the schema committed.
    execute format('select run_command_on_workers(%L)',
                   'do $do$ begin set local citus.enable_ddl_propagation = off; create schema if not exists earmark; '
                   'end $do$');
    update installation set distributed = true;
    perform spread_tables(p_shards), spread_functions();
    perform finish_install();
end
$$;

-- The nodes have the public views, which can therefore read no table that the nodes lack.
select spread_tables(null) where is_distributed('shops');
