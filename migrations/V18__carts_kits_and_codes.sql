set local search_path = earmark_core, pg_temp;

-- Null for the reservation's own sale, and empty for ordinary stock.
alter type cart_line add attribute sale text collate "C";

create type component as (sku text collate "C", quantity integer);
-- Of a kit, in the order of their SKUs.
alter table items add components component[];
create index kits on items (shop) where components is not null;

-- A kit is stored as the lines of its components. `per_kit` of such a line's units make one.
alter type reservation_line add attribute kit text collate "C", add attribute per_kit integer;

alter table sales add presale_at timestamptz;
alter table sales add code_required boolean not null default false;
-- How many codes it has, revoked ones included.
alter table sales add codes integer not null default 0;

-- A code's uses are counted in `quotas`.
create table access_codes (
    shop       text collate "C",
    sale       text collate "C",
    -- Without case, spaces and hyphens.
    code       text collate "C",
    shown      text not null,
    max_uses   integer not null,
    created_at timestamptz not null,
    expires_at timestamptz,
    revoked_at timestamptz,
    primary key (shop, sale, code)
);
alter table reservations add code text collate "C";

alter type earmark.item_result add attribute components jsonb;
alter type earmark.sale_result
    add attribute kits text[], add attribute kit_terms jsonb, add attribute presale_at timestamptz,
    add attribute code_required boolean;
