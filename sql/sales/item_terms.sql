-- What a sale says of each item and kit, besides quantities. See the table `sale_terms`.

create or replace function item_term_names() returns text[] language sql immutable
return '{limit_per_buyer,group,metadata,component_only,withdrawn}'::text[];

create or replace function terms_of(p_shop text, p_sale text, p_sku text) returns sale_terms language plpgsql as $$
declare
    t sale_terms;
begin
    select * into t from sale_terms k where k.shop = p_shop and k.sale = p_sale and k.sku = p_sku;
    return case when found then t
                else row(p_shop, p_sale, p_sku, null, null, null, false, false, false)::sale_terms end;
end
$$;

create or replace function save_terms(t sale_terms) returns void language plpgsql as $$
begin
    delete from sale_terms k where k.shop = t.shop and k.sale = t.sale and k.sku = t.sku;
    if num_nonnulls(t.limit_per_buyer, t.item_group, t.metadata) > 0 or t.is_kit or t.component_only or t.withdrawn then
        insert into sale_terms values (t.*);
    end if;
end
$$;

create or replace function put_sale_metadata(p_shop text, p_sale text, p_metadata jsonb) returns void
language plpgsql as $$
declare
    t sale_terms := terms_of(p_shop, p_sale, '');
begin
    t.metadata := check_metadata(p_metadata);
    perform save_terms(t);
end
$$;

-- Makes these the kits that the sale lists.
create or replace function put_sale_kits(p_shop text, p_sale text, p_kits text[]) returns void language plpgsql as $$
declare
    v_skus text[] := skus_of_sale(p_shop, p_sale);
    v_components component[];
    v_missing text;
    v_kit text;
    t sale_terms;
begin
    perform check_number('the number of kits', cardinality(p_kits), 0, max_lines());
    delete from sale_terms k where k.shop = p_shop and k.sale = p_sale and k.is_kit and k.sku <> all (p_kits);
    foreach v_kit in array p_kits loop
        select i.components into v_components from items i where i.shop = p_shop and i.sku = v_kit;
        if not found then
            perform raise_refusal(unknown_item(check_name('kits', v_kit)));
        elsif v_components is null or v_kit = any (v_skus) then
            perform refuse('invalid_request', format('kits: %s is not a kit', quoted(v_kit)));
        end if;
        v_missing := (select min(c.sku) from unnest(v_components) c where c.sku <> all (v_skus));
        if v_missing is not null then
            perform refuse('invalid_request', format('kits: %s is made of %s, which is not among the sale''s items',
                                                     quoted(v_kit), quoted(v_missing)));
        end if;
        t := terms_of(p_shop, p_sale, v_kit);
        t.is_kit := true;
        perform save_terms(t);
    end loop;
end
$$;

-- Changes the terms that the entries of `items` name.
create or replace function put_item_terms(p_shop text, p_sale text, p_items jsonb) returns void language plpgsql as $$
declare
    v_skus text[] := skus_of_sale(p_shop, p_sale);
    v_entry jsonb;
    t sale_terms;
begin
    for v_entry in select i from jsonb_array_elements(p_items) i where i ?| item_term_names() loop
        t := terms_of(p_shop, p_sale, v_entry ->> 'sku');
        if not t.is_kit and t.sku <> all (v_skus) then
            perform refuse('invalid_request', format(
                case when kit_among(p_shop, array[t.sku]) is null
                     then 'items: quantity is required for %s, which is new to the sale'
                     else 'items: %s is a kit that the sale does not list in kits' end, quoted(t.sku)));
        end if;
        if v_entry ? 'limit_per_buyer' then
            t.limit_per_buyer := number_field('items', v_entry, 'limit_per_buyer', 1, max_quantity(), false);
        end if;
        if v_entry ? 'group' then
            t.item_group := name_field('items', v_entry, 'group', false);
        end if;
        if v_entry ? 'metadata' then
            t.metadata := check_metadata(v_entry -> 'metadata', 'items: metadata', 4096);
        end if;
        t.component_only := coalesce(boolean_field('items', v_entry, 'component_only'), t.component_only);
        t.withdrawn := coalesce(boolean_field('items', v_entry, 'withdrawn'), t.withdrawn);
        if t.is_kit and (t.component_only or t.withdrawn) then
            perform refuse('invalid_request', format(
                'items: %s is a kit, and cannot be component_only or withdrawn: take it out of kits', quoted(t.sku)));
        end if;
        perform save_terms(t);
    end loop;
    -- Each of the sale's events has all of it.
    if jsonb_path_exists(p_items, '$[*].metadata') and (
        select sum(octet_length(k.metadata::text)) from sale_terms k
        where k.shop = p_shop and k.sale = p_sale) > 2097152
    then
        perform refuse('invalid_request',
                       'the metadata of a sale and its items must be at most 2097152 bytes together');
    end if;
end
$$;
