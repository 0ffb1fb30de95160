-- An import that is sent again is not counted again.

-- The order of the rows is no part of an import's meaning.
create or replace function import_digest(p_counts stock_line[], p_names text[], p_thresholds bigint[]) returns text
language sql stable as $$
    select '\x' || encode(sha256(string_agg(sha256(convert_to(r::text, 'UTF8')), ''::bytea
                                            order by r.sku collate "C", r.location collate "C")), 'hex')
    from unnest(p_counts, p_names, p_thresholds) r (sku, location, quantity, name, threshold)
$$;

-- Its hash is stored, so the times of an export are added only where there are any.
create or replace function import_meaning(
    p_counts stock_line[], p_names text[], p_thresholds bigint[], p_as_of timestamptz, p_exported_at timestamptz[]
) returns jsonb language plpgsql stable as $$
declare
    v_meaning jsonb := jsonb_build_array('import', import_digest(p_counts, p_names, p_thresholds), rfc3339(p_as_of));
begin
    if not exists (select from unnest(p_exported_at) t where t is not null) then
        return v_meaning;
    end if;
    return v_meaning || to_jsonb(import_digest(p_counts, array(select rfc3339(t) from unnest(p_exported_at) t), null));
end
$$;

-- Waits for the shop's import that is under way, which may be a duplicate of this one, or be making the same new names.
create or replace function lock_imports(p_shop text) returns void language plpgsql as $$
begin
    insert into last_imports as l (shop) values (p_shop) on conflict (shop) do update set applied_at = l.applied_at;
end
$$;

-- The answer of the shop's latest import, if that was this one and lies within the past hour.
create or replace function recent_import(p_shop text, p_meaning jsonb) returns jsonb language plpgsql as $$
declare
    v_fingerprint bytea := fingerprint(p_meaning);
    v_since timestamptz := clock_timestamp() - interval '1 hour';
begin
    return (select l.answer from last_imports l
            where l.shop = p_shop and l.fingerprint = v_fingerprint and l.applied_at > v_since);
end
$$;

create or replace function remember_import(p_shop text, p_meaning jsonb, p_answer jsonb) returns void
language plpgsql as $$
declare
    v_fingerprint bytea := fingerprint(p_meaning);
    v_now timestamptz := clock_timestamp();
begin
    update last_imports l set fingerprint = v_fingerprint, applied_at = v_now, answer = p_answer where l.shop = p_shop;
end
$$;
