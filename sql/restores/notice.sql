-- How Earmark finds out that its database has gone back: the data lies somewhere new, or a write is missing.

create or replace function database_oid() returns bigint language plpgsql stable as $$
begin
    return (select d.oid from pg_database d where d.datname = current_database());
end
$$;

-- A loaded dump has another mark, and a database made from a template another oid. The oid is noted only once a process
-- has served from the database, so that a template that was merely migrated stays one.
create or replace function is_copy()
returns boolean language plpgsql stable set search_path = earmark_core, pg_temp as $$
declare
    v installation;
begin
    select * into v from installation i;
    return (v.storage_mark <> (select m.mark from storage_mark m) or v.database_oid <> database_oid()) is true;
end
$$;

create or replace function note_home(p_is_served boolean) returns void language plpgsql as $$
declare
    v_mark uuid := (select m.mark from storage_mark m);
    v_oid bigint := case when p_is_served then database_oid() end;
begin
    update installation set storage_mark = v_mark, database_oid = v_oid;
end
$$;

-- Part of every install. `earmark restore` leaves its mark in place of the checksum, where every version has room.
create or replace function notice_restore() returns void language plpgsql as $$
begin
    if (select i.sql_checksum from installation i) = 'restored' then
        perform stop_every_shop('restore');
    elsif (select i.storage_mark from installation i) is null then
        perform note_home(false);
    end if;
end
$$;

-- Answers whether it found the database to be a copy, and stopped it.
create or replace function notice_copy() returns boolean
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
begin
    if current_setting('transaction_read_only')::boolean or not is_copy() then
        return false;
    end if;
    perform from installation i for no key update;
    if not is_copy() then
        return false;
    end if;
    perform stop_every_shop('restore');
    return true;
end
$$;

-- The last step of each of the API's writes. p_last is the connection's latest receipt in the shop, if it has one.
-- Answers the next, or null where the transaction has written nothing and p_always is not set.
create or replace function next_receipt(p_shop text, p_connection bigint, p_last bigint, p_always boolean default false)
returns bigint language plpgsql as $$
declare
    v_now timestamptz := statement_timestamp();
    v_number bigint;
begin
    if p_connection is null or (pg_current_xact_id_if_assigned() is null and not p_always) then
        return null;
    end if;
    update earmark_core.receipts r set number = r.number + 1, at = v_now
    where r.shop = p_shop and r.connection = p_connection and r.number >= coalesce(p_last, 0)
    returning r.number into v_number;
    if found then
        return v_number;
    elsif p_last is not null then
        -- Behind a pooler, a connection outlasts a failover.
        raise exception using errcode = 'EM003', message = 'the database lacks a write that was answered';
    end if;
    insert into earmark_core.receipts (shop, connection, number, at) values (p_shop, p_connection, 1, v_now);
    return 1;
end
$$;

-- A process forgets a receipt after a day. The rest of the time allows for clocks that jump.
create or replace function prune_receipts(p_shop text, p_now timestamptz) returns void language plpgsql as $$
declare
    v_before timestamptz := p_now - interval '30 days';
begin
    delete from receipts r where r.shop = p_shop and r.at < v_before;
end
$$;

-- Whether nobody has acted since p_answered_at on the loss of a write in this shop.
-- A shop that was deleted lost nothing.
create or replace function is_new_loss(p_shop text, p_answered_at timestamptz) returns boolean language plpgsql as $$
begin
    return exists (select from shops s where s.shop = p_shop and s.created_at <= p_answered_at)
       and not exists (select from restores r where r.shop = p_shop and r.at > p_answered_at);
end
$$;

-- Takes a process's latest receipts, each with its age. Commits reach a standby in order, so whatever was lost, the
-- latest is among it. Answers the numbers of those that are missing, and whether this call stopped the shops.
create or replace function check_receipts(
    p_shops text[], p_connections bigint[], p_numbers bigint[], p_seconds float8[],
    out missing integer[], out has_stopped boolean
) language plpgsql set search_path = earmark_core, pg_temp as $$
declare
    v_shop text;
    v_connection bigint;
    n integer;
begin
    missing := '{}';
    has_stopped := notice_copy();
    if current_setting('transaction_read_only')::boolean then
        return;
    elsif (select i.database_oid from installation i) is null then
        perform note_home(true);
    end if;
    for k in 1 .. cardinality(p_shops) loop
        v_shop := p_shops[k];
        v_connection := p_connections[k];
        if p_numbers[k] > coalesce((select r.number from receipts r
                                    where r.shop = v_shop and r.connection = v_connection), 0) then
            missing := array_append(missing, k);
        end if;
    end loop;
    if missing <> '{}' then
        -- Every process finds the loss, and the first acts on it.
        perform from installation i for no key update;
    end if;
    foreach n in array missing loop
        if is_new_loss(p_shops[n], statement_timestamp() - p_seconds[n] * interval '1 second') then
            perform stop_every_shop('lost_write');
            has_stopped := true;
        end if;
    end loop;
end
$$;
