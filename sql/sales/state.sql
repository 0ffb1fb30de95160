-- p_sale is a row of `sales`. Citus takes a function that a view calls for a part of the view's
-- tables, and finds a cycle if that function names their row type.
create or replace function sale_state(p_sale anyelement, p_now timestamptz) returns text language sql immutable as $$
    select case when p_sale.ended_at is not null or p_sale.ends_at <= p_now then 'ended'
                when p_sale.paused then 'paused'
                when p_sale.starts_at > p_now then 'scheduled'
                when p_sale.sale is not null then 'open' end
$$;

-- When it first takes a request, which in a presale needs a code.
create or replace function opens_at(p_sale sales) returns timestamptz language sql immutable
return least(p_sale.starts_at, p_sale.presale_at);

create or replace function is_open(p_sale sales, p_now timestamptz, p_has_code boolean) returns boolean
language sql immutable
return case sale_state(p_sale, p_now) when 'open' then true
            when 'scheduled' then (p_has_code and p_sale.presale_at <= p_now) is true else false end;

create or replace function awaits_draw(p_sale sales) returns boolean language sql immutable
return p_sale.mode is not distinct from 'draw' and p_sale.drawn_at is null;

create or replace function awaits_allocation(p_sale sales) returns boolean language sql immutable
return p_sale.allocate_at is not null and p_sale.allocated_at is null;

-- Why the sale takes no reservations at p_now, or null where it does.
create or replace function sale_refusal(p_sale sales, p_now timestamptz) returns outcome language plpgsql stable as $$
declare
    v_fields jsonb := jsonb_build_object('sale', p_sale.sale);
begin
    return case sale_state(p_sale, p_now)
        when 'ended' then refusal('sale_ended', format('the sale %s has ended', quoted(p_sale.sale)), v_fields)
        when 'paused' then refusal('sale_paused', format('the sale %s is paused', quoted(p_sale.sale)), v_fields)
        when 'scheduled' then refusal('sale_not_started',
            format('the sale %s starts at %s%s', quoted(p_sale.sale), rfc3339(p_sale.starts_at),
                   ', and with a code at ' || rfc3339(p_sale.presale_at)),
            v_fields || jsonb_build_object('starts_at', rfc3339(p_sale.starts_at)))
    end;
end
$$;

-- In a queue or a draw nobody gets units at once. False for ordinary stock, which has no mode.
create or replace function queues_everyone(p_mode text) returns boolean language sql immutable
return coalesce(p_mode <> 'instant', false);

create or replace function find_sale(p_shop text, p_sale text) returns sales language plpgsql as $$
declare
    v sales;
begin
    perform check_name('sale', p_sale);
    select * into v from sales s where s.shop = p_shop and s.sale = p_sale;
    if not found then
        perform refuse('not_found', format('there is no sale %s', quoted(p_sale)));
    end if;
    return v;
end
$$;
