//! Statements that write rows straight into the tables, where calls would take too long or need a worker.

/// Items named `b1`, `b2` and so on.
pub fn items(count: u32) -> String {
    format!("insert into earmark_core.items (shop, sku) select 'default', 'b' || n from generate_series(1, {count}) n")
}

/// Each staged part of an import counts as this large.
pub fn import_parts_of_size(size: u32) -> String {
    format!("update earmark_core.import_parts set size = {size}")
}

/// Holds of no units of `A`, in the sale `drop`.
pub fn ledger_entries(count: u32) -> String {
    format!(
        "insert into earmark_core.ledger (shop, sku, at, quantity, source, target, location, sale, kind, actor)
         select 'default', 'A', clock_timestamp(), 0, 'in_sales', 'held', 'main', 'drop', 'hold', ''
         from generate_series(1, {count})"
    )
}

/// Yesterday's deadlines for `A`, each of a thousand holds that are gone.
pub fn stale_deadlines(count: u32) -> String {
    format!(
        "insert into earmark_core.deadlines (shop, due_at, created_at, size, skus, ids)
         select 'default', now() - interval '1 day', now(), 1000, '{{A}}',
                array(select 'gone-' || n from generate_series(1, 1000) n)
         from generate_series(1, {count})"
    )
}

pub fn idempotency_keys(count: u32, age: &str) -> String {
    format!(
        "insert into earmark_core.request_keys
         select 'default', n, '', now() - interval '{age}' from generate_series(1, {count}) n"
    )
}

/// A follower of the feed.
pub fn cursor(shop: &str, kind: &str, name: &str, position: i64) -> String {
    format!("insert into earmark_core.cursors values ('{shop}', '{kind}', '{name}', {position}, now())")
}

pub fn remove_cursors(kind: &str) -> String {
    format!("delete from earmark_core.cursors where kind = '{kind}'")
}

/// It is named `broker`, and lacks its cursor.
pub fn broker(shop: &str) -> String {
    format!(
        "insert into earmark_core.endpoints (shop, id, kind, concurrency, created_at, leased_until)
         values ('{shop}', 'broker', 'broker', 1, now(), now())"
    )
}

pub fn failed_attempt(shop: &str, endpoint: &str, error: &str) -> String {
    format!(
        r#"insert into earmark_core.attempts (shop, endpoint, last_attempt, size, any_failed, recorded_at, entries)
           values ('{shop}', '{endpoint}', 0, 1, true, now(),
                   '[{{"at": "2020-01-01Z", "id": "m", "events": 1, "ms": 1, "error": "{error}"}}]')"#
    )
}
