-- An exchange after a sale's end gives ordinary stock. What the old units counted against a named limit goes on
-- counting, as after a refund, or a change of size would let the buyer buy again.

-- What a reservation with these scopes counts against a named limit besides its lines.
create or replace function kept_units(u quotas, p_scopes scope[]) returns bigint language plpgsql immutable as $$
declare
    v_units bigint := 0;
    s scope;
begin
    foreach s in array coalesce(p_scopes, '{}') loop
        v_units := v_units + case when s.limit_id = u.scope then coalesce(s.units, 0) else 0 end;
    end loop;
    return v_units;
end
$$;

-- The order's scopes, once p_out has gone for p_asked.
create or replace function with_kept_shares(r reservations, p_out reservation_line[], p_asked cart_line[])
returns scope[] language plpgsql as $$
declare
    v_asked cart_line[] := array(select c from unnest(p_asked) c
                                 where (without_ended_sales(r, array[c]))[1].sale is distinct from c.sale);
begin
    return nullif(array(
        select s from unnest(r.scopes) s where s.kind <> 'kept'
        union all
        select row('kept', k.sale, k.limit_id, sum(k.units))::scope
        from (select s.sale, s.limit_id, case s.kind when 'kept' then s.units else least(
                  (select coalesce(sum(l.quantity), 0) from unnest(bought(p_out)) l where l.sale = s.sale),
                  (select coalesce(sum(c.quantity), 0) from unnest(v_asked) c where sale_of(c, r.sale) = s.sale)) end
              from unnest(r.scopes) s where s.limit_id is not null) k (sale, limit_id, units)
        group by k.sale, k.limit_id having sum(k.units) > 0), '{}');
end
$$;

-- The order after the limit has been restored for some of its units. Those of ordinary stock come off what it has kept
-- of each named limit.
create or replace function with_less_kept(p_before reservations, r reservations) returns reservations
language plpgsql stable as $$
declare
    v_restored bigint;
begin
    if r.scopes is not null then
        v_restored := (select coalesce(sum(l.restored), 0) from bought_lines(r.lines) l where l.sale is null)
            - (select coalesce(sum(l.restored), 0) from bought_lines(p_before.lines) l where l.sale is null);
        r.scopes := array(
            select row(k.kind, k.sale, k.limit_id,
                       case when k.units > 0 then least(k.units, k.so_far - v_restored) end)::scope
            from (select s.*, sum(s.units) over (partition by s.limit_id order by s.sale) as so_far
                  from unnest(r.scopes) s) k
            where k.units is null or k.so_far > v_restored);
    end if;
    return r;
end
$$;
