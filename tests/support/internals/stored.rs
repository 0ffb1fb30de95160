//! Reads what no public view shows.

use serde_json::Value;

use crate::support::Session;

#[derive(Clone, Copy, Debug)]
pub struct Table(&'static str);

pub const API_KEYS: Table = Table("api_keys");
pub const ARRIVALS: Table = Table("arrivals");
pub const CURSORS: Table = Table("cursors");
pub const DELIVERY_ATTEMPTS: Table = Table("attempts");
pub const ENDPOINTS: Table = Table("endpoints");
pub const IDEMPOTENCY_KEYS: Table = Table("request_keys");
pub const IMPORT_PARTS: Table = Table("import_parts");

pub const QUEUE_ENTRIES: Table = Table("queue_entries");
pub const QUOTAS: Table = Table("quotas");
pub const REMOVED_RESERVATIONS: Table = Table("removed_reservations");
pub const RESERVATIONS: Table = Table("reservations");
pub const SALE_OUTCOMES: Table = Table("sale_outcomes");
pub const SIGNING_SECRETS: Table = Table("signing_secrets");
pub const SPENT_PROOFS: Table = Table("spent_proofs");

/// A query for the secret of each webhook.
pub const WEBHOOK_SECRETS: &str = "select secret from earmark_core.endpoints";

pub async fn is_installed(sql: &Session) -> bool {
    sql.value("select to_regnamespace('earmark_core') is not null").await == true
}

/// Counts also the rows that a view would hide because their shop or endpoint is gone.
pub async fn count(sql: &Session, Table(table): Table) -> i64 {
    sql.value(&format!("select count(*) from earmark_core.{table}")).await.as_i64().unwrap()
}

/// Rows of the outbox. `earmark.health` has a like figure, but that view looks at locks and sessions too.
pub async fn unsequenced_events(sql: &Session) -> i64 {
    sql.value("select count(*) from earmark_core.outbox where shop = 'default'").await.as_i64().unwrap()
}

/// All of a table, to search for what must not be in it.
pub async fn as_text(sql: &Session, Table(table): Table) -> String {
    Value::from(sql.rows(&format!("table earmark_core.{table}")).await).to_string()
}

/// Signing secrets, the seeds of draws to come, and webhooks' secrets without their prefix.
pub async fn secrets(sql: &Session) -> Vec<String> {
    let query = "select secret from earmark_core.signing_secrets
                 union all select seed from earmark_core.sales where drawn_at is null
                 union all select substr(unnest(array[secret, old_secret]), 7) from earmark_core.endpoints";
    sql.rows(query).await.iter().filter_map(|row| row["secret"].as_str().map(str::to_owned)).collect()
}

/// Each table that has a `shop`, and its number of rows outside the shop `default`.
pub async fn rows_of_other_shops(sql: &Session) -> Vec<(String, i64)> {
    let tables = "select table_name from information_schema.columns natural join information_schema.tables
                  where table_schema = 'earmark_core' and column_name = 'shop' and table_type = 'BASE TABLE'";
    let mut counts = Vec::new();
    for table in sql.rows(tables).await {
        let table = table["table_name"].as_str().unwrap();
        let rows = sql.value(&format!("select count(*) from earmark_core.{table} where shop <> 'default'")).await;
        counts.push((table.to_owned(), rows.as_i64().unwrap()));
    }
    counts
}

/// A query for a digest of the rows of the shop `$S` in each table. A read may give events their positions, so they
/// are only counted; and a refusal is counted in `sale_outcomes`.
pub async fn digest_query(sql: &Session) -> String {
    let tables = "select c.relname from pg_class c join pg_attribute a on a.attrelid = c.oid and a.attname = 'shop'
                  where c.relnamespace = 'earmark_core'::regnamespace and c.relkind = 'r' and c.relname !~ '_[0-9]+$'
                    and c.relname not in ('outbox', 'events', 'feeds', 'sale_outcomes', 'receipts')";
    let digests = sql.rows(tables).await.into_iter().map(|table| {
        let table = table["relname"].as_str().unwrap();
        format!("(select sum(hashtext(t::text)) from earmark_core.{table} t where shop = '$S') as {table}")
    });
    let events = "(select last_position from earmark_core.feeds where shop = '$S')
                  + (select coalesce(sum(size), 0) from earmark_core.outbox where shop = '$S') as events";
    format!("select {}, {events}", digests.collect::<Vec<_>>().join(", "))
}

/// Changes whenever a reservation is written or locked, or a deadline is replaced.
pub async fn hold_versions(sql: &Session) -> Vec<Value> {
    sql.rows(
        "select (select array_agg(xmax::text order by id) from earmark_core.reservations where shop = 'default') holds,
                (select array_agg(id order by id) from earmark_core.deadlines where shop = 'default') deadlines",
    )
    .await
}

/// Rows and index entries that this session's transaction has read.
pub async fn rows_read(sql: &Session) -> i64 {
    let query = "select sum(pg_stat_get_xact_tuples_returned(oid))::bigint from pg_class
                 where relnamespace = 'earmark_core'::regnamespace";
    sql.value(query).await.as_i64().unwrap()
}

/// The three who joined a queue first, of those who have paid, as in `"ann, bo, cy"`.
pub async fn first_paying_waiters(sql: &Session) -> Value {
    sql.value(
        "select string_agg(buyer, ', ' order by ticket) from (
             select buyer, ticket from earmark_core.reservations where state = 'confirmed' order by ticket limit 3) w",
    )
    .await
}

/// On the one endpoint.
pub struct Lease {
    /// Changes with each claim.
    pub token: i64,
    /// By the database's clock.
    pub ends_at: String,
}

pub async fn lease(sql: &Session) -> Lease {
    let row = sql.value("select jsonb_build_array(lease_token, leased_until) from earmark_core.endpoints").await;
    Lease { token: row[0].as_i64().unwrap(), ends_at: row[1].as_str().unwrap().to_owned() }
}

/// The most attempts that one round of deliveries has made.
pub async fn largest_round(sql: &Session) -> u64 {
    sql.value("select max(size) from earmark_core.attempts").await.as_u64().unwrap()
}

pub async fn is_retention_under_way(sql: &Session) -> bool {
    sql.value("select due_at = '-infinity' from earmark_core.retention where shop = 'default'").await == true
}

pub async fn is_capturing(sql: &Session) -> bool {
    sql.value("select capturing from earmark_core.installation").await.as_bool().unwrap()
}

pub async fn sql_checksum(sql: &Session) -> Value {
    sql.value("select sql_checksum from earmark_core.installation").await
}
