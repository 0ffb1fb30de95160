//! Calls of private functions, as Earmark's own processes make them.

use serde_json::Value;

use crate::support::Session;

/// In the statement with which a process watches the queues for its long polls and streams.
pub const QUEUE_WATCH: &str = "select earmark_core.queue_changes";
/// Gives a dump of 0.1.0, which has none, the privileges that its install set.
pub const FINISH_INSTALL_OF_0_1_0: &str = "set search_path = earmark_core; select seal(); reset search_path";
/// Each JSON value of `$1` as an event's body has it, and as it was.
pub const COMPACT_JSON: &str = "select earmark_core.compact_json(v), v from unnest($1) v";

/// One step of a background job, where `maintain()` would run all of them to their end.
pub fn job_step(job: &str) -> String {
    format!("select earmark_core.work('default', '{job}', '{{}}')")
}

/// A round of expiry, a reserve that takes back units of `A`, and one that frees buyers' limits.
/// Each read the clock before it went back a day.
pub const EXPIRIES_BY_A_FORMER_CLOCK: [&str; 3] = [
    "select earmark_core.work('default', 'expiry', jsonb_build_object('due_by', now() + interval '1 day'))",
    "set search_path = earmark_core; select reclaim('default', '{A}', now() + interval '1 day')",
    "set search_path = earmark_core;
     select clear_stale_reservations('default', array(select q from quotas q), now() + interval '1 day')",
];

/// What a worker does for each shop when it starts with a broker.
pub const ATTACH_BROKER: &str = "select earmark_core.attach_broker('broker', null, 64)";
/// Gives committed events their positions, as a read of the feed does.
pub const CATCH_UP: &str = "select earmark_core.catch_up('default')";

pub fn drop_shop(shop: &str) -> String {
    format!("select earmark_core.drop_shop('{shop}')")
}

pub fn add_built_in_secret(shop: &str) -> String {
    format!("select earmark_core.add_built_in_secret('{shop}')")
}

/// Saves that one request in a sale had this outcome.
pub fn count_outcome(shop: &str, sale: &str, outcome: &str) -> String {
    format!("select earmark_core.add_outcomes('{shop}', '{{{sale}}}', '{{{outcome}}}', '{{1}}')")
}

/// A batch of one cart, with a unit of each SKU, which locks its items last and waits for as long as that takes.
/// `sale` is `null` for ordinary stock.
pub fn reserve_batch(id: &str, buyer: &str, sale: &str, skus: &[&str]) -> String {
    let count = skus.len();
    let [sales, ones] = [sale, "1"].map(|entry| vec![entry; count].join(","));
    let offers = (1..=count).map(|n| n.to_string()).collect::<Vec<_>>().join(",");
    let skus = skus.join(",");
    format!(
        "select earmark_core.reserve_batch('default', '', '{{{sales}}}', '{{{skus}}}', '{{{ones}}}', '{{{count}}}',
             '{{{sale}}}', null, '{{f}}', '{{f}}', '{{{offers}}}', null, '{{{ones}}}', '{{{id}}}', '{{{buyer}}}', '{{1}}',
             null, null, null, null, false, false, null, null, '{{}}')"
    )
}

/// The outcomes of confirming these in one batch.
pub async fn confirm_batch(sql: &Session, ids: &[&str], payments: &[&str]) -> Value {
    let (ids, payments) = (ids.join(","), payments.join(","));
    sql.value(&format!(
        "select array(select code from unnest((earmark_core.confirm_batch(
             'default', '', '{{{ids}}}', '{{{payments}}}', null, null, null, null, '{{}}')).outcomes))"
    ))
    .await
}

/// Emits an event for each `n` from `first` to `last`. `subject` and `data` are SQL expressions, which may use `n`.
pub async fn emit_events(sql: &Session, kind: &str, subject: &str, data: &str, first: u32, last: u32) {
    sql.run(&format!(
        "set local search_path = earmark_core;
         select emit('default', '{kind}', array_agg({subject}), array_agg({data}))
         from generate_series({first}, {last}) n"
    ))
    .await;
}

/// Removes an endpoint's old attempts.
pub async fn tidy_endpoint(sql: &Session, id: &str) {
    sql.run(&format!("select earmark_core.tidy_endpoint('default', '{id}')")).await;
}

/// The pause before the next delivery, after failures that have lasted this long.
pub async fn backoff_seconds(sql: &Session, failing_for: &str, longest: &str) -> f64 {
    let query = format!("select extract(epoch from earmark_core.backoff('{failing_for}', '{longest}'))");
    sql.value(&query).await.as_f64().unwrap()
}

/// A batch in ordinary stock that locks first: one id asks for a unit of A, and another for one of B.
pub fn reserve_batch_of_two(for_a: &str, for_b: &str) -> String {
    format!(
        "select earmark_core.reserve_batch('default', 'test', '{{null,null}}', '{{A,B}}', '{{1,1}}', '{{1,2}}',
             '{{null,null}}', null, '{{f,f}}', '{{f,f}}', '{{1,2}}', null, '{{1,1}}', '{{{for_a},{for_b}}}',
             '{{{for_a},{for_b}}}', '{{1,2}}', null, null, null, null, false, true, null, null, '{{}}')"
    )
}

/// Which of these items a batch that could not lock them would remember as stuck.
pub async fn still_stuck(sql: &Session, skus: &[&str]) -> Value {
    sql.run("set search_path = earmark_core").await;
    sql.value(&format!("select still_stuck('default', '{{{}}}')", skus.join(","))).await
}
