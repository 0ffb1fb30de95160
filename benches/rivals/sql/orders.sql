-- What every Postgres rival shares. Text compares bytewise, which is the cheapest.
create table stock (
    sku text collate "C",
    bucket int not null default 0,
    available int not null,
    version bigint not null default 0,
    primary key (sku, bucket)
) with (fillfactor = 50);

-- Where a request looks first, to see whether it may win.
create view supply as select sku, available from stock;

create table orders (
    id text collate "C" primary key,
    buyer text collate "C" not null,
    sale text collate "C",
    skus text[] not null,
    quantities int[] not null,
    state text not null default 'held',
    payment text,
    created_at timestamptz not null,
    expires_at timestamptz not null
);

create unique index one_per_buyer on orders (sale, buyer) where sale is not null;
create index deadlines on orders (expires_at) where state = 'held';
