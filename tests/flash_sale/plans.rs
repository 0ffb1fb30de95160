//! Plans are made while the tables are empty, and kept. They must still suit full ones.

use crate::support::internals::stored::rows_read;
use crate::support::{Database, eventually};

const STORED: usize = 1500;
/// Far more than any one step needs, and far less than a scan of what is stored.
const MOST_ROWS: i64 = 150;
const NUMBER_EVENTS: &str = "select earmark_core.work('default', 'events', '{}') is null";

/// Each step is a query that answers true where it did its work.
fn steps(round: &str) -> Vec<String> {
    let expire = "select earmark_core.work('default', 'expiry', '{}') is not null";
    [
        "select outcome = 'sold_out' from earmark.reserve('#-0', '#-0', 'GONE', sale => 'drop')",
        "select outcome = 'ok' from earmark.reserve('#-1', '#-1', 'A', sale => 'drop')",
        "select outcome = 'replayed' from earmark.reserve('#-1', '#-1', 'A', sale => 'drop')",
        "select outcome = 'ok' from earmark.reserve('#-2', '#-1', 'A', sale => 'drop')",
        "select outcome = 'limit_reached' from earmark.reserve('#-3', '#-1', 'A', sale => 'drop')",
        r#"select outcome = 'ok' from earmark.reserve('#-3', '#-3', lines => '[{"sku": "A"}, {"sku": "B"}]')"#,
        "select bool_and(outcome = 'ok') from earmark.reserve_many((select jsonb_agg(jsonb_build_object('id', '#-m' || n, 'buyer', '#-m' || n,
         'lines', jsonb_build_array(jsonb_build_object('sku', 'A')), 'identities', array['#-card' || n])) from generate_series(1, 5) n), 'drop')",
        "select outcome = 'ok' from earmark.reserve('#-h', '#-h', 'RARE')",
        "select state = 'queued' from earmark.reserve('#-w', '#-w', 'RARE', waitlist => true)",
        "select position = 1 from earmark.get_reservation('#-w')",
        "select outcome = 'ok' from earmark.release('#-h')",
        "select outcome = 'ok' from earmark.release('#-w')",
        "select outcome = 'ok' from earmark.confirm('#-1', '#')",
        "select outcome = 'stale_version' from earmark.confirm('#-2', 'stale-#', expected_version => 9)",
        "select outcome = 'stale_version' from earmark.confirm('#-m1', 'pending-#', expected_version => 9)",
        "select outcome = 'ok' from earmark.confirm('#-m2')",
        "select outcome = 'ok' from earmark.release('#-2')",
        "select outcome = 'wrong_state' from earmark.confirm('#-m3', 'stale-#')",
        "select outcome = 'wrong_state' from earmark.confirm('#-m3')",
        "select outcome = 'not_found' from earmark.confirm('#-none', 'stray-#')",
        "select outcome = 'ok' from earmark.confirm('#-m4', 'stray-#')",
        "select outcome = 'ok' from earmark.adjust('more-#', 'A', 1)",
        "select outcome = 'exceeds_purchase' from earmark.take_return('back-#', '#-m2')",
        "select outcome = 'ok' from earmark.fulfill('#', '#-1')",
        "select count(*) = 3 from earmark.find_reservations(sale => 'drop', after => '#-1', max_rows => 3)",
        "select count(*) = 3 from earmark.find_reservations(state => 'held', max_rows => 3)",
        "select count(*) = 2 from earmark.find_reservations(buyer => '#-1')",
        "select count(*) = 1 from earmark.find_reservations(payment => '#')",
        // As the API calls it: a hold and a refusal by the fast path.
        "select (b.holds[1]).state = 'held' and (b.shared[2]).code = 'sold_out' and b.cart_of = '{1,2}'
         from earmark_core.reserve_batch('default', '', '{drop,drop}', '{A,GONE}', '{1,1}', '{1,2}',
         '{drop,drop}', null, '{f,f}', '{f,f}', '{1,2}', null, '{1,1}', '{#-a,#-b}', '{#-a,#-b}', '{1,2}', null, '{#-a,#-b}',
         null, null, false, false, null, null, '{}') b",
        // A kit from another sale, with a group, a named limit and a code: by the fast path, and then by the admission.
        "select (b.holds[1]).state = 'held' and b.cart_of = '{1}'
         from earmark_core.reserve_batch('default', '', '{day}', '{KIT}', '{1}', '{1}', '{null}', null, '{f}', '{t}', '{1}',
         null, '{1}', '{#-k}', '{#-k}', '{1}', null, '{#-k}', '{vip}', null, true, false, null, null, '{}') b",
        r#"select outcome = 'ok' from earmark.reserve('#-k2', '#-k', lines => '[{"sku": "KIT", "sale": "day"}]', code => 'vip')"#,
        "select outcome = 'limit_reached' from earmark.reserve('#-k3', '#-k3', 'KIT', 2, 'day', identities => '{#-k}', code => 'vip')",
        "select outcome = 'ok' from earmark.release('#-k')",
        r##"select outcome = 'ok' from earmark.adopt('[{"id": "#-d", "buyer": "#-d", "sale": "day", "lines": [{"sku": "KIT"}],
           "state": "confirmed", "payment": "adopted-#"}]')"##,
        "select state = 'confirmed' from earmark.reserve('#-t', '#-t', 'A', identities => '{#-t}', confirm => true)",
        r##"select outcome = 'ok' from earmark.exchange('swap-#', '#-t', '[{"sku": "A"}]', '[{"sku": "B"}]')"##,
        "select outcome = 'ok' from earmark.refund('refund-#', '#-t')",
        "select outcome = 'ok' from earmark.restore_limit('#-t')",
        "select count(*) = 1 from earmark.find_changes('#-t')",
        "select count(*) = 3 from earmark.find_reservations(newest_first => true, max_rows => 3)",
        "select outcome = 'ok' from earmark.get_buyer('#-t')",
        NUMBER_EVENTS,
        "select outcome = 'ok' from earmark.erase_buyer('#-t')",
        "select state = 'queued' from earmark.reserve('#-p', '#-p', 'B', sale => 'paced')",
        "select earmark_core.work('default', 'pacing', '{}') is not null",
        "select state = 'held' from earmark.get_reservation('#-p')",
        "select outcome = 'ok' from earmark.reserve('#-4', '#-4', 'A', sale => 'drop', hold_seconds => 1)",
        "select pg_sleep(1) is not null",
        expire,
        "select outcome = 'ok' and version = 3 from earmark.confirm('#-4', 'late-#')",
        NUMBER_EVENTS,
    ]
    .map(|step| step.replace('#', round))
    .into()
}

async fn check_plans(analysed: bool) {
    // Never distributed, since a Citus coordinator does not count what its workers read.
    let database = Database::empty().await;
    earmark::internals::migrate(&database.target).await.unwrap();
    let sql = database.session().await;
    sql.run(
        "do $$ declare t regclass; begin for t in select oid from pg_class where relkind = 'r'
             and relnamespace = 'earmark_core'::regnamespace loop
             execute format('alter table %s set (autovacuum_enabled = off)', t); end loop; end $$",
    )
    .await;
    sql.run(r#"select earmark.put_item(s), earmark.adjust(s, s, 100000) from unnest('{A,B,GONE}'::text[]) s;
               select earmark.put_item('RARE'), earmark.adjust('RARE', 'RARE', 1);
               select earmark.put_sale('drop', '[{"sku": "A", "quantity": 50000}, {"sku": "GONE", "quantity": 0}]', limit_per_buyer => 2);
               select earmark.put_item('KIT', components => '[{"sku": "B"}]'), earmark.put_limit('daily', 2);
               select earmark.put_sale('day', '[{"sku": "B", "quantity": 99}, {"sku": "KIT", "group": "g"}]', kits => '{KIT}',
                                       limit_per_buyer => null, limit_per_group => 9, limits => '{daily}', code_required => true);
               select earmark.create_codes('codes', 'day', codes => '{vip}', max_uses => 99);
               select earmark.put_sale('paced', '[{"sku": "B", "quantity": 99}]', mode => 'queue', admit_per_second => 1000)"#)
        .await;
    if analysed {
        sql.run("analyze").await;
    }
    for step in steps("empty") {
        assert_eq!(sql.value(&step).await, true, "{step}");
    }

    // Filled from the side, with copies of what that round left in each table, so that no plan is made anew.
    let copies = |table: &str, changes: &str, filter: &str| {
        format!(
            "insert into earmark_core.{table} select (jsonb_populate_record(t, jsonb_build_object({changes}))).*
             from (select t from earmark_core.{table} t where {filter} limit 1) o, generate_series(1, {STORED}) n;"
        )
    };
    let fill = [
        copies("items", "'sku', n", "components is null"),
        copies("sale_terms", "'sku', n", "true"),
        copies("access_codes", "'code', n", "true"),
        copies("limits", "'id', n, 'name', n", "true"),
        copies("sales", "'sale', n, 'ended_at', now()", "sale = 'drop'"),
        copies("stock", "'sku', n", "true"),
        copies("sale_items", "'sku', n", "true"),
        copies("reservations", "'id', n, 'buyer', n, 'payment', n", "id = 'empty-1'"),
        copies("reservations", "'id', -n, 'buyer', n", "id = 'empty-2'"),
        copies("quotas", "'holder', n", "true"),
        copies("payments", "'payment', n", "refusal is null"),
        copies("payments", "'payment', -n, 'reservation', n", "refusal is not null"),
        copies("pending_payments", "'reservation', n", "true"),
        copies("request_keys", "'key', n", "true"),
        copies(
            "arrivals",
            "'id', -n, 'created_at', '2000-01-01Z'::timestamptz + n * interval '1 second'",
            "sale = 'drop'",
        ),
        copies("identity_uses", "'identity', n", "true"),
        copies("queues", "'sku', n", "sku = 'RARE'"),
        copies("deadlines", "'id', -n, 'created_at', '2100-01-01Z'::timestamptz + n * interval '1 second'", "true"),
        copies("ledger", "'id', -n", "true"),
        copies("reservation_changes", "'id', n", "true"),
        copies("events", "'last_position', -n", "true"),
        copies("events", "'last_position', -n - 10000", "type = 'payment.unmatched'"),
    ];
    database.session().await.run(&fill.concat()).await;

    let rows_read_by = async |step: &str| {
        sql.run("begin").await;
        let before = rows_read(&sql).await;
        assert_eq!(sql.value(step).await, true, "{step}");
        let read = rows_read(&sql).await - before;
        sql.run("commit").await;
        read
    };
    // Dead index entries are read too, until every older transaction on the server has ended.
    eventually("the outbox reads as empty", async || (rows_read_by(NUMBER_EVENTS).await == 0).then_some(())).await;

    for step in steps("full").iter() {
        let read = rows_read_by(step).await;
        assert!(step.contains("pg_sleep") || (1..=MOST_ROWS).contains(&read), "{read} rows were read by: {step}");
    }
}

#[tokio::test]
async fn plans_made_on_empty_tables_stay_on_their_indexes() {
    tokio::join!(check_plans(true), check_plans(false));
}
