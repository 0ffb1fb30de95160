create or replace function audit_interval() returns interval language sql immutable return interval '1 hour';

create or replace function earmark.audit(shop text default null)
returns table (shop_name text, kind text, subject text, expected bigint, found bigint, detail text)
language plpgsql security definer set search_path = earmark_core, pg_temp as $$
#variable_conflict use_variable
begin
    if shop is not null then
        perform check_access(shop, 'read');
    end if;
    foreach shop_name in array array(select s.shop from shops s where s.shop = coalesce(shop, s.shop) order by 1) loop
        if may(shop_name, 'read') then
            return query select shop_name, f.* from findings(shop_name) f;
        end if;
    end loop;
end
$$;
comment on function earmark.audit is
    'Compares counters, reservations, limits and the ledger, in one shop or in all. No rows where all is well. '
    'It takes no locks.';

-- One step of the job `audit`. It claims its turn in one transaction and audits in the next, so
-- that no write stays open during the long read.
create or replace function scheduled_audit(p_shop text, p_progress jsonb) returns jsonb language plpgsql as $$
declare
    v_now timestamptz := clock_timestamp();
    v_next timestamptz := v_now + audit_interval();
    v_count integer;
    v_sample jsonb;
begin
    if p_progress = '{}' then
        perform from shops s where s.shop = p_shop and s.audit_due <= v_now for no key update skip locked;
        if not found then
            return null;
        end if;
        update shops s set audit_due = v_next where s.shop = p_shop;
        return jsonb_build_object('claimed', true);
    end if;

    select count(*), jsonb_agg(to_jsonb(f) - 'n') filter (where f.n <= 100) into v_count, v_sample
    from findings(p_shop) with ordinality f (kind, subject, expected, found, detail, n);
    update shops s set audited_at = v_now, findings = v_count where s.shop = p_shop;
    if v_count > 0 then
        perform emit(p_shop, 'audit.failed', array[p_shop],
                     array[jsonb_build_object('count', v_count, 'findings', v_sample)]);
    end if;
    return null;
end
$$;
