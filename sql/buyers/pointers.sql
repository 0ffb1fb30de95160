-- Finding a holder's reservations in a sale.
--
-- A buyer's are found by one_first_per_buyer, which has only a cart's own sale. So for each other sale the cart leaves
-- a pointer there: a row of `reservations` without lines, with the cart's id in `reason`. The pointer of a buyer's
-- first takes the unique key, as a first reservation would. An identity's are found by `identity_uses`, in any sale.

-- No name begins with a space or a control character.
create or replace function is_pointer(p_id text) returns boolean language sql immutable
return p_id collate "C" < ' ';

create or replace function pointer_id(p_sale text, p_id text) returns text language sql stable
return chr(1) || left(encode(sha256(convert_to(pair(p_sale, p_id), 'UTF8')), 'hex'), 32);

-- Files reservation p_ids[n] under the holder and the sale of p_counters[n], whose version is null for a first.
create or replace function add_pointers(p_shop text, p_ids text[], p_counters quotas[]) returns void
language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
begin
    insert into reservations (created_at, state, version, sale, lines, shop, id, buyer, reason, is_first)
    select v_now, 'released', 1, (k.u).scope, '{}', p_shop, pointer_id((k.u).scope, k.id), (k.u).holder, k.id,
           nullif((k.u).version is null, false)
    from (select unnest(p_ids) as id, unnest(p_counters) as u) k where (k.u).kind = 'buyer' order by (k.u).holder;

    if exists (select from unnest(p_counters) u where u.kind = 'identity') then
        insert into identity_uses (shop, sale, identity, n, id)
        select p_shop, k.scope, k.holder, case when k.version is null then 1 else
                   row_number() over (partition by k.scope, k.holder) + coalesce((
                       select i.n from identity_uses i
                       where i.shop = p_shop and i.sale = k.scope and i.identity = k.holder
                       order by i.n desc limit 1), 1) end, k.id
        from (select unnest(p_ids) as id, (unnest(p_counters)).*) k where k.kind = 'identity';
    end if;
end
$$;

create or replace function forget_pointers(p_shop text, p_rows reservations[]) returns void language plpgsql as $$
declare
    v_ids text[] := array(select pointer_id(s.sale, r.id) from unnest(p_rows) r, unnest(r.scopes) s
                          where s.kind = 'sale');
begin
    delete from reservations r using (select unnest(v_ids) as id) n
    where r.ctid = (select k.ctid from reservations k where k.shop = p_shop and k.id = n.id)
      and r.shop = p_shop collate "POSIX";
end
$$;

-- The holder's reservations in a sale, or in those of a named limit: the ones that have units or wait for them, or
-- with p_all those that have ended too.
create or replace function reservations_of(u quotas, p_all boolean) returns reservations[] language plpgsql as $$
declare
    v_shop text := u.shop;
    v_scope text := u.scope;
    v_sales text[] := array[u.scope];
    v_holder text := u.holder;
    v_states state[] := case when p_all then enum_range(null::state) else '{held,confirmed,queued}' end;
    v_ids text[];
begin
    if not is_of_sale(u.kind) then
        select l.sales into v_sales from limits l where l.shop = v_shop and l.id = v_scope;
    end if;
    if is_of_identity(u.kind) then
        v_ids := array(select distinct i.id from unnest(v_sales) k (sale), lateral (
            select i.id from identity_uses i
            where i.shop = v_shop and i.sale = k.sale and i.identity = v_holder offset 0) i);
    else
        v_ids := array(select distinct r.id from unnest(v_sales) k (sale), lateral (
            select case when is_pointer(r.id) then r.reason collate "C" else r.id end as id from reservations r
            where r.buyer = v_holder and r.shop = v_shop collate "POSIX" and r.sale = k.sale
              and (r.state = any (v_states) or is_pointer(r.id)) offset 0) r);
    end if;
    return array_remove(array(
        select (select row(r.*)::reservations from reservations r
                where r.shop = v_shop and r.id = k.id and r.state = any (v_states))
        from (select unnest(v_ids) as id) k), null);
end
$$;
