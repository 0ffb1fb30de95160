-- The record of a sale's changes.

create or replace function only_keys(p_object jsonb, p_keys text[]) returns jsonb language sql stable
return (select jsonb_object_agg(k, p_object -> k) from unnest(p_keys) k);

-- What put_sale() sets, with the items and the kits' terms by SKU.
create or replace function settings_of(v earmark.sale_result) returns jsonb language sql stable
return to_jsonb(v) - '{outcome,detail,sale,state,ended_at,created,waiting,draw,kit_terms}'::text[]
  || jsonb_build_object(
    'starts_at', rfc3339(v.starts_at), 'ends_at', rfc3339(v.ends_at), 'draws_at', rfc3339(v.draws_at),
    'allocate_at', rfc3339(v.allocate_at), 'presale_at', rfc3339(v.presale_at),
    'items', (select jsonb_object_agg(i ->> 'sku', jsonb_strip_nulls(
                  only_keys(i, '{quantity,limit_per_buyer,group,component_only,withdrawn}')
                  || jsonb_build_object('locations', (
                      select jsonb_object_agg(l ->> 'location', l -> 'quantity')
                      from jsonb_array_elements(i -> 'locations') l where l -> 'quantity' <> '0')))
                  || only_keys(i, '{metadata}'))
              from jsonb_array_elements(v.items || v.kit_terms) i));

create or replace function changed_keys(p_before jsonb, p_after jsonb) returns text[] language sql immutable
return array(select k from jsonb_object_keys(p_before || p_after) k where p_before -> k is distinct from p_after -> k
             order by k collate "C");

-- Emits sale.changed where the settings differ. Of the items, it has only those that do.
create or replace function emit_change(p_shop text, p_sale text, p_before jsonb, p_after jsonb) returns void
language plpgsql as $$
declare
    v_fields text[] := changed_keys(p_before, p_after);
    v_skus text[] := changed_keys(p_before -> 'items', p_after -> 'items');
begin
    if cardinality(v_fields) > 0 then
        perform emit_sale(p_shop, p_sale, 'sale.changed', jsonb_build_object(
            'actor', actor(), 'fields', v_fields,
            'before', only_keys(p_before || jsonb_build_object('items', only_keys(p_before -> 'items', v_skus)),
                                v_fields),
            'after', only_keys(p_after || jsonb_build_object('items', only_keys(p_after -> 'items', v_skus)),
                               v_fields)));
    end if;
end
$$;
