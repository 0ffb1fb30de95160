//! The reads that tell how a shop and its sales are doing.

mod history;
mod lookups;
mod outcomes;

use serde_json::Value;

use crate::support::Api;
use crate::support::internals::stored;

/// The array that an answer begins with.
async fn list(api: &Api, path: &str) -> Vec<Value> {
    api.get(path).await.expect(200).as_object().unwrap().values().next().unwrap().as_array().unwrap().clone()
}

/// Rows and index entries that a query reads. Never distributed, since Citus does not count its workers' reads.
async fn rows_read_by(query: &str, before: &str, filling: &str) -> i64 {
    let database = crate::support::Database::empty().await;
    earmark::internals::migrate(&database.target).await.unwrap();
    let sql = database.session().await;
    // The first call makes its plans while the tables are nearly empty.
    sql.run(&format!("{before}; {query}; {filling}")).await;

    sql.run("begin").await;
    let earlier = stored::rows_read(&sql).await;
    sql.run(query).await;
    stored::rows_read(&sql).await - earlier
}
