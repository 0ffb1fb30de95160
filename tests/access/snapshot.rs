//! Tells whether a shop's data has changed.

use serde_json::Value;
use tokio::sync::OnceCell;

use crate::support::Session;
use crate::support::internals::stored;

/// A digest of the shop's rows in each table that has any.
pub async fn snapshot(sql: &Session, shop: &str) -> Value {
    static QUERY: OnceCell<String> = OnceCell::const_new();
    let query = QUERY.get_or_init(|| stored::digest_query(sql));
    sql.rows(&query.await.replace("$S", shop)).await.remove(0)
}
