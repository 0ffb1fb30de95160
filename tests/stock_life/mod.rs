//! The whole life of stock, from HTTP and from psql.

mod audit;
mod corners;
mod health;
mod ledger;
mod levels;
mod orders;
mod pg_cron;
mod random_play;
mod runbook;
mod shelves;
mod stock_files;

use serde_json::Value;

use crate::support::{Api, Session};

/// The named fields of each row, as in `"o-1 held 2"`.
fn brief<'a>(rows: impl IntoIterator<Item = &'a Value>, fields: &str) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
    let row = |row: &Value| {
        let field = |field: &str| cell(row.pointer(&format!("/{field}")).unwrap_or_else(|| panic!("{field}: {row}")));
        fields.split(' ').map(field).collect::<Vec<_>>().join(" ")
    };
    rows.into_iter().map(row).collect()
}

fn rows(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}"))
}

/// Every row of a list, fetched two at a time.
async fn paged(api: &Api, path: &str) -> Vec<Value> {
    let first = format!("{path}{}limit=2", if path.contains('?') { '&' } else { '?' });
    let (mut all, mut path) = (Vec::new(), first.clone());
    loop {
        let page = api.get(&path).await.expect(200);
        all.extend_from_slice(rows(&page["data"]));
        let Some(next) = page["next"].as_str() else { return all };
        assert_eq!(rows(&page["data"]).len(), 2);
        path = format!("{first}&after={next}");
    }
}

/// Makes calls that must succeed.
async fn prepare(sql: &Session, calls: &[&str]) {
    for call in calls {
        let answer = sql.call(call).await;
        assert_eq!(answer["outcome"], "ok", "{call}: {answer}");
    }
}

/// The database's clock in RFC 3339, as an SQL expression.
const NOW: &str = r#"to_char(clock_timestamp() at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')"#;

async fn now(sql: &Session) -> String {
    sql.value(&format!("select {NOW}")).await.as_str().unwrap().to_owned()
}
