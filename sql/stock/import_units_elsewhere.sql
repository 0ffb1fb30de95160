-- An import leaves alone what it does not list. So a row that counts an item's units under another location than
-- they are booked at would put them on sale twice. That is an error where the location is new or was not named, and
-- otherwise a note, since it may be a second warehouse.
create or replace function units_elsewhere(p_shop text, p_rows import_row[], out errors remark[], out notes remark[])
language plpgsql as $$
begin
    select array_agg(row(r.line, r.units || case
               when r.is_new_location then format(
                   ', and %s is a new location. If these are the same units, transfer them, list %s at 0, or name it '
                   'in this row; for a second warehouse, make %s first',
                   quoted(r.location), quoted(r.elsewhere), quoted(r.location))
               else ', and none at "main"; the row names no location, so name the location in it or with the '
                    '`location` option' end)::remark) filter (where r.is_new_location or not r.names_location),
           array_agg(row(r.line, format('%s; those at %s are added to them', r.units, quoted(r.location)))::remark)
               filter (where r.names_location and not r.is_new_location)
    into errors, notes
    from (select (i.suspect).line, (i.suspect).location, (i.suspect).is_new_location, (i.suspect).names_location,
                 s.location as elsewhere,
                 format('%s has %s at %s, which the file leaves out', quoted(i.sku), counted(s.on_hand, 'unit'),
                        quoted(s.location)) as units
          from (select u.sku, array_agg(u.location) as listed,
                       (array_agg(u order by u.is_new_location desc, u.names_location, u.line)
                            filter (where u.is_new_location or (coalesce(u.before, 0) = 0 and u.delta > 0)
                                          or (not u.names_location and coalesce(u.before, 0) = 0)))[1] as suspect
                from unnest(p_rows) u where not u.is_new group by u.sku offset 0) i,
          lateral (select s.location, s.on_hand from stock s
                   where s.shop = p_shop and s.sku = i.sku and s.on_hand > 0 and s.location <> all (i.listed)
                   order by s.location limit 1) s
          where (i.suspect).line is not null) r;
end
$$;
