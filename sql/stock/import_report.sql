-- What an import answers.

create or replace function max_remarks() returns integer language sql immutable return 1000;

create or replace function first_remarks(p_remarks remark[]) returns jsonb language sql stable as $$
    select coalesce(jsonb_agg(to_jsonb(r) order by r.line, r.detail), '[]')
    from (select * from unnest(p_remarks) u order by u.line, u.detail limit max_remarks()) r
$$;

create or replace function refuse_file(p_errors remark[]) returns void language plpgsql as $$
declare
    v_listed jsonb := first_remarks(p_errors) || coalesce((
        select jsonb_build_object('line', e.line, 'detail',
                                  'errors not listed, from this line on: ' || cardinality(p_errors) - max_remarks())
        from unnest(p_errors) e order by e.line offset max_remarks() limit 1), '[]');
begin
    perform refuse('invalid_file',
                   format('the file was not imported; line %s: %s', v_listed #>> '{0,line}', v_listed #>> '{0,detail}'),
                   jsonb_build_object('errors', v_listed));
end
$$;

create or replace function unedited_notes(p_rows import_row[]) returns remark[] language sql stable as $$
    select array_agg(row(r.line, format(
               'the row says %s, as it did when it was exported, so the stock stays at %s; to count it, clear its '
               'exported_at', r.quantity, coalesce(r.before, 0)))::remark)
               filter (where r.quantity <> coalesce(r.before, 0))
        || array_agg(row(r.line, 'the name or threshold in this row replaces the one that the item has now')::remark)
               filter (where r.is_described)
    from unnest(p_rows) r where not r.is_count
$$;

create or replace function import_report(
    p_shop text, p_rows import_row[], p_new_locations text[], p_notes remark[], p_stale import_row[]
) returns jsonb language sql as $$
    select jsonb_build_object(
        'created', count(*) filter (where r.is_new), 'updated', count(*) filter (where r.differs and not r.is_new),
        'unchanged', count(*) filter (where not r.differs),
        'new_locations', array(select l from unnest(p_new_locations) l order by l collate "C"),
        'notes', first_remarks(p_notes), 'note_count', coalesce(cardinality(p_notes), 0),
        'skipped', array(
            select jsonb_build_object('line', s.line, 'reason',
                                      later_count(p_shop, row(s.sku, s.location, 0)::stock_line))
            from (select * from unnest(p_stale) s order by s.line limit max_remarks()) s),
        'skipped_count', coalesce(cardinality(p_stale), 0))
    from unnest(p_rows) r
$$;

-- For a dry run: the first rows that differ, with what they would take of the units that are set aside or promised.
create or replace function import_changes(p_shop text, p_rows import_row[]) returns jsonb language plpgsql as $$
begin
    return (
        select coalesce(jsonb_agg(
            jsonb_build_object('sku', r.sku, 'location', r.location, 'name', r.name, 'from', r.before,
                               'to', coalesce(r.before, 0) + r.delta)
            || jsonb_strip_nulls(jsonb_build_object(
                   'lost_to_sales', nullif(least(s.past_available, s.in_sales), 0),
                   'shortfall', nullif(greatest(s.past_available - s.in_sales, 0), 0))) order by r.rank), '[]')
        from (select u.*, row_number() over () as rank from unnest(p_rows) u where u.differs) r
        left join lateral (select s.in_sales, greatest(-r.delta - s.available, 0) as past_available from stock s
                           where s.shop = p_shop and s.sku = r.sku and s.location = r.location limit 1) s on true
        where r.rank <= 10000);
end
$$;
