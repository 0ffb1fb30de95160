-- The pipeline's consumer stores a batch in one statement. A redelivered order changes nothing.
with stored as (
    insert into orders (id, buyer, sale, skus, quantities, created_at, expires_at)
    select id, buyer, sale, array[sku], array[quantity], now(), now() + make_interval(secs => seconds)
    from unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::int[], $6::int[])
        as batch (id, buyer, sale, sku, quantity, seconds)
    on conflict do nothing
    returning skus[1] as sku, quantities[1] as quantity
)
update stock set available = available - taken.quantity
from (select sku, sum(quantity) as quantity from stored group by sku) as taken
where stock.sku = taken.sku
