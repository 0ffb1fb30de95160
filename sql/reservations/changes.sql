-- The record of what happens to reservations and moves no units.

create or replace function note_changes(p_shop text, p_kind text, p_actor text, p_rows reservations[], p_reason text)
returns void language plpgsql as $$
begin
    insert into reservation_changes (shop, id, version, at, kind, actor, reason, expires_at)
    select p_shop, r.id, r.version, r.changed_at, p_kind, p_actor, p_reason,
           case when p_kind = 'extend' then r.expires_at end
    from unnest(p_rows) r;
end
$$;

create or replace function forget_changes(p_shop text, p_rows reservations[]) returns void language plpgsql as $$
declare
    v_tids tid[] := array(select c.tid from unnest(p_rows) r, lateral (
        select c.ctid as tid from reservation_changes c where c.shop = p_shop and c.id = r.id offset 0) c);
begin
    delete from reservation_changes c where c.ctid = any (v_tids) and c.shop = p_shop collate "POSIX";
end
$$;

create or replace function earmark.find_changes(
    id text, after bigint default 0, max_rows bigint default 100, shop text default 'default'
) returns table (version integer, at timestamptz, kind text, actor text, reason text, expires_at timestamptz)
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
begin
    perform check_access(shop, 'read');
    perform check_number('max_rows', max_rows, 1, 10000), find_reservation(shop, check_name('id', id));
    return query select c.version, c.at, c.kind, c.actor, c.reason, c.expires_at from reservation_changes c
                 where c.shop = shop and c.id = id and c.version > coalesce(after, 0) order by c.version limit max_rows;
end
$$;
comment on function earmark.find_changes is
    'What explain() leaves out of a reservation, since it moved no units: its extensions, a release while it waited or '
    'after it had expired, and restoring its limit. Pass the last version as after for more.';
