-- A line that names no location looks at every location that has its item.
create or replace function max_locations() returns integer language sql immutable return 10000;

-- Those of the names that are not locations yet. Refuses where the shop has no room for them.
create or replace function new_locations(p_shop text, p_names text[]) returns text[] language plpgsql as $$
declare
    v_new text[] := array(select k.name from (select distinct unnest(p_names) as name) k
                          where k.name is not null and (
                              select 1 from locations l where l.shop = p_shop and l.location = k.name) is null);
begin
    if cardinality(v_new) > 0 then
        if cardinality(v_new) + (select count(*) from locations l where l.shop = p_shop) > max_locations() then
            perform refuse('invalid_request', format('a shop may have at most %s locations', max_locations()));
        end if;
    end if;
    return v_new;
end
$$;

-- Answers whether any was new. The row of `main` is the lock under which they are counted.
create or replace function add_locations(p_shop text, p_names text[]) returns boolean language plpgsql as $$
declare
    v_new text[] := new_locations(p_shop, p_names);
begin
    if cardinality(v_new) = 0 then
        return false;
    end if;
    perform from locations l where l.shop = p_shop and l.location = 'main' for no key update;
    v_new := new_locations(p_shop, v_new);
    insert into locations (shop, location) select p_shop, unnest(v_new) on conflict do nothing;
    return cardinality(v_new) > 0;
end
$$;
