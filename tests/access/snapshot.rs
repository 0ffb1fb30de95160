//! Tells whether a shop's data has changed.

use serde_json::Value;
use tokio::sync::OnceCell;

use crate::support::Session;

/// A digest of the shop's rows in each table that has any. A read may give events their positions, so they
/// are only counted; and a refusal is counted in `sale_outcomes`.
pub async fn snapshot(sql: &Session, shop: &str) -> Value {
    static QUERY: OnceCell<String> = OnceCell::const_new();
    let query = QUERY.get_or_init(async || {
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
    });
    sql.rows(&query.await.replace("$S", shop)).await.remove(0)
}
