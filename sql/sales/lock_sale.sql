-- A change of a sale locks the sale, and then the items that it concerns.

create or replace function lock_sale(p_shop text, p_sale text) returns sales language plpgsql as $$
declare
    v sales;
begin
    select * into v from sales s where s.shop = p_shop and s.sale = p_sale for no key update;
    if not found then
        perform refuse('not_found', format('there is no sale %s', quoted(p_sale)));
    end if;
    return v;
end
$$;

-- Keeps every reservation in the sale out until the commit, and with them all others of its items. Answers the items.
create or replace function lock_sale_items(p_shop text, p_sale text, p_more_skus text[] default '{}') returns text[]
language plpgsql as $$
declare
    v_skus text[] := skus_of_sale(p_shop, p_sale);
begin
    perform lock_items(p_shop, v_skus || p_more_skus);
    perform revise_items(p_shop, v_skus);
    return array(select distinct unnest(v_skus || p_more_skus));
end
$$;

-- Whether there is no reservation to keep out: it has had none, and its opening is not near, nor is p_opens_at.
create or replace function is_dormant(p_sale sales, p_opens_at timestamptz) returns boolean language plpgsql as $$
declare
    v_soon timestamptz := clock_timestamp() + interval '1 minute';
begin
    return (opens_at(p_sale) > v_soon and p_opens_at > v_soon) is true and p_sale.ended_at is null
       and is_untouched(p_sale.shop, p_sale.sale);
end
$$;
