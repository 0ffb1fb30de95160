//! Moves stored times, so that no test waits for the clock.

use crate::support::Session;

/// Stored times that age together: a table, and its columns.
#[derive(Clone, Copy)]
pub struct Times(&'static str, &'static [&'static str]);

pub const EVENTS: Times = Times("events", &["at"]);
pub const CURSOR_MOVES: Times = Times("cursors", &["moved_at"]);
pub const IDEMPOTENCY_KEYS: Times = Times("request_keys", &["created_at"]);
pub const RESERVATIONS: Times = Times("reservations", &["created_at", "changed_at"]);
pub const SALES: Times = Times("sales", &["created_at"]);
pub const RESERVATION_CHANGES: Times = Times("reservations", &["changed_at"]);
pub const ARRIVALS: Times = Times("arrivals", &["created_at"]);
pub const QUEUE_ENTRIES: Times = Times("queue_entries", &["since"]);
pub const QUEUES_DUE: Times = Times("queues", &["due_at"]);
pub const SPENT_PROOFS: Times = Times("spent_proofs", &["expires_at"]);
pub const LEASES: Times = Times("endpoints", &["leased_until", "leased_at"]);
pub const OLD_WEBHOOK_SECRETS: Times = Times("endpoints", &["old_secret_until"]);
pub const OUTAGES: Times = Times("endpoints", &["first_failed_at"]);
pub const OUTAGES_AND_PAUSES: Times = Times("endpoints", &["first_failed_at", "paused_until"]);
pub const RETRIES: Times = Times("retries", &["first_failed_at"]);
pub const DEAD_DELIVERIES: Times = Times("dead_letters", &["died_at"]);
pub const LAST_IMPORTS: Times = Times("last_imports", &["applied_at"]);
pub const IMPORT_PARTS: Times = Times("import_parts", &["created_at"]);
pub const DELIVERY_ATTEMPTS: Times = Times("attempts", &["recorded_at"]);

/// Moves these times back, as if `interval` had passed.
pub async fn age(sql: &Session, times: Times, interval: &str) {
    sql.run(&aging(times, interval)).await;
}

fn aging(Times(table, columns): Times, interval: &str) -> String {
    // Citus refuses arithmetic on a column that depends on the session's time zone.
    let earlier =
        |column| format!("{column} = ({column} at time zone 'UTC' - interval '{interval}') at time zone 'UTC'");
    format!("update earmark_core.{table} set {}", columns.iter().map(earlier).collect::<Vec<_>>().join(", "))
}

/// Moves the deadline of every hold back.
pub async fn age_holds(sql: &Session, interval: &str) {
    let both = [Times("reservations", &["expires_at"]), Times("deadlines", &["due_at"])];
    sql.run(&both.map(|times| aging(times, interval)).join("; ")).await;
}

/// Puts the holds whose ids are like `pattern` long past their deadline. Each must have been a batch of its own,
/// unless its whole batch matches.
pub fn overdue_holds(pattern: &str) -> String {
    format!(
        "update earmark_core.reservations set expires_at = '2020-01-01Z' where id like '{pattern}';
         update earmark_core.deadlines set due_at = '2020-01-01Z' where ids[1] like '{pattern}'"
    )
}

/// Puts one hold past its deadline, and none that shared its batch.
pub async fn pass_deadline(sql: &Session, shop: &str, id: &str) {
    let this = format!("shop = '{shop}' and id = '{id}'");
    sql.run(&format!(
        "update earmark_core.reservations set expires_at = created_at where {this};
         insert into earmark_core.deadlines (shop, due_at, created_at, size, skus, ids)
         select shop, expires_at, created_at, 1, array(select sku from unnest(lines)), array[id]
         from earmark_core.reservations where {this}"
    ))
    .await;
}

/// Puts one hold past its deadline, where only a call that names it will notice.
pub fn unnoticed_deadline(id: &str) -> String {
    format!("update earmark_core.reservations set expires_at = created_at where shop = 'default' and id = '{id}'")
}

/// Makes the events up to a position a year older.
pub fn year_old_events(before: i64) -> String {
    format!("update earmark_core.events set at = at - interval '1 year' where last_position < {before}")
}

/// Ends the leases that have over five minutes to run.
pub async fn end_long_leases(sql: &Session) {
    sql.run("update earmark_core.endpoints set leased_until = '2020-01-01Z' where leased_until > now() + '5 min'")
        .await;
}

/// Every delivery that is being retried has failed for longer than any is kept up.
pub async fn exhaust_retries(sql: &Session) {
    sql.run("update earmark_core.retries set first_failed_at = '2000-01-01Z'").await;
}

/// Makes a reservation's last change older than any period of retention.
pub async fn backdate_last_change(sql: &Session, id: &str) {
    sql.run(&format!("update earmark_core.reservations set changed_at = '2001-01-01Z' where id = '{id}'")).await;
}

/// Sets a sale's `starts_at`, `ends_at` or `draws_at` to an SQL expression, and does nothing that `put_sale` would.
pub fn sale_time(sale: &str, moment: &str, time: &str) -> String {
    // Citus refuses a volatile function in an update.
    format!(
        "do $$ declare v timestamptz := {time}; begin
         update earmark_core.sales set {moment} = v where shop = 'default' and sale = '{sale}'; end $$"
    )
}

/// As if the clock had just passed these sales' `allocate_at`, and with it the `ends_at` of `ending`.
pub fn allocation_time(sales: &[&str], ending: &str) -> String {
    let sales = sales.join(",");
    format!(
        "do $$ declare v timestamptz := now(); begin
         update earmark_core.sales set allocate_at = v where shop = 'default' and sale = any ('{{{sales}}}');
         update earmark_core.sales set ends_at = v where shop = 'default' and sale = '{ending}';
         update earmark_core.items set allocate_at = v where shop = 'default' and allocate_at is not null; end $$"
    )
}

/// As if this long had passed since each paced sale's last step.
pub async fn age_paces(sql: &Session, interval: &str) {
    age(sql, Times("sales", &["paced_until"]), interval).await;
}

/// Every draw is long overdue, and every waiter has waited longer still.
pub async fn backdate_draws_and_waiters(sql: &Session) {
    sql.run("update earmark_core.sales set draws_at = '2020-01-01Z' where mode = 'draw'").await;
    sql.run("update earmark_core.queue_entries set since = '2019-01-01Z'").await;
}

pub async fn make_audit_due(sql: &Session) {
    sql.run("update earmark_core.shops set audit_due = '2001-01-01'").await;
}

pub async fn set_last_heartbeat(sql: &Session, seconds_ago: i64) {
    let then = format!("extract(epoch from now())::bigint - {seconds_ago}");
    sql.run(&format!("select setval('earmark_core.job_heartbeat', {then})")).await;
}

/// As if each delivery that is being retried had failed this often.
pub async fn set_retry_attempts(sql: &Session, attempts: u32) {
    sql.run(&format!("update earmark_core.retries set attempts = {attempts}")).await;
}
