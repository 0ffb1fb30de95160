//! What a failover depends on. The fault test makes real ones.

use std::net::TcpListener;

use earmark::internals::Embedded;
use reqwest::Method;

use crate::support::{ADMIN_KEY, Api, Process, Reply, Session, eventually};

/// Writes that are then sent again.
const WRITES: [(&str, &str, &str); 9] = [
    ("PUT", "/v1/items/A", "{}"),
    ("POST", "/v1/items/A/adjustments", r#"{"delta": 9}"#),
    ("PUT", "/v1/sales/drop", r#"{"items": [{"sku": "A", "quantity": 1}]}"#),
    ("POST", "/v1/reservations", r#"{"id": "paid", "buyer": "u", "lines": [{"sku": "A"}]}"#),
    ("POST", "/v1/reservations/paid/confirm", r#"{"payment": "p"}"#),
    ("POST", "/v1/reservations/paid/refunds", "{}"),
    ("POST", "/v1/reservations", r#"{"id": "left", "buyer": "u", "lines": [{"sku": "A"}]}"#),
    ("POST", "/v1/reservations/left/release", "{}"),
    ("POST", "/v1/sales/drop/pause", "{}"),
];
const OTHERS: [(&str, &str, &str); 7] = [
    ("GET", "/v1/reservations/paid", ""),
    ("GET", "/v1/reservations?buyer=u", ""),
    ("GET", "/v1/events", ""),
    ("POST", "/v1/reservations/left/confirm", r#"{"payment": "unmatched"}"#),
    ("POST", "/v1/reservations", r#"{"id": "new", "buyer": "u", "lines": [{"sku": "A"}]}"#),
    ("GET", "/v1/events?after=now", ""),
    ("GET", "/v1/unmatched-payments", ""),
];

async fn send(api: &Api, (method, path, body): (&str, &str, &'static str)) -> Reply {
    let request = api.request(Method::from_bytes(method.as_bytes()).unwrap(), path);
    Reply::to(request.header("idempotency-key", path).body(body)).await
}

#[tokio::test]
async fn a_silent_first_host_is_passed_and_no_answer_rests_on_what_the_standby_lacks() {
    let folder = tempfile::tempdir().unwrap();
    let settings = [
        ("wal_level", "replica"),
        ("max_wal_senders", "1"),
        // The one would skip the standby, and the other hide the only sign of a cancelled wait.
        ("synchronous_commit", "local"),
        ("client_min_messages", "error"),
    ];
    let postgres = Embedded::start_with(folder.path(), &settings).await.unwrap();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = postgres.target().url().replacen('@', &format!("@{},", silent.local_addr().unwrap()), 1);
    let mut serve = Process::bare_command();
    serve.args(["serve", "--no-workers", "--listen", "127.0.0.1:0", "--admin-key", ADMIN_KEY, "--database-url", &url]);
    let mut process = Process::spawn(&mut serve);
    let api = Api::new(&process.url().await, ADMIN_KEY);
    for request in WRITES {
        assert!(send(&api, request).await.status < 300, "{request:?}");
    }
    send(&api, OTHERS[3]).await.refused(409, "wrong_state");
    api.get("/v1/events").await.expect(200);

    let sql = Session::open(&postgres.target()).await;
    sql.run("alter system set synchronous_standby_names = 'absent'").await;
    sql.run("select pg_reload_conf()").await;
    let is_set =
        async || (sql.value("select current_setting('synchronous_standby_names')").await == "absent").then_some(());
    eventually("the setting is read", is_set).await;
    // It is the checkpointer that tells backends to wait.
    sql.run("checkpoint").await;

    // Postgres reports a commit whose wait is cancelled as a success.
    let cancel_waits = async || {
        sql.run("select pg_cancel_backend(pid) from pg_stat_activity where wait_event = 'SyncRep'").await;
        None::<Reply>
    };
    for request in WRITES.into_iter().chain(OTHERS) {
        let reply = tokio::select! {
            reply = send(&api, request) => reply,
            never = eventually("it is answered", &cancel_waits) => never,
        };
        assert_eq!(reply.status, 503, "{request:?}");
    }
    // Figures do not need the standby.
    api.get("/v1/items/A").await.expect(200);
}
