//! `earmark doctor` notices each fault of the server, on a Postgres of this test's own.

use earmark::internals::{Embedded, migrate};

use super::Run;
use super::doctor::Diagnosis;
use crate::support::{Process, Session};

#[tokio::test]
async fn it_notices_each_fault_of_the_server() {
    let folder = tempfile::tempdir().unwrap();
    let data_dir = folder.path().join("data");
    let careless = [
        ("fsync", "off"),
        ("full_page_writes", "off"),
        ("autovacuum", "off"),
        ("max_connections", "15"),
        ("max_prepared_transactions", "1"),
        ("max_slot_wal_keep_size", "0"),
    ];
    let server = Embedded::start_with(&data_dir, &careless).await.unwrap();
    migrate(&server.target()).await.unwrap();
    let sql = Session::open(&server.target()).await;
    // A slot begins at the last checkpoint, which must lie in the one segment that is kept.
    sql.run("select pg_switch_wal()").await;
    sql.run("checkpoint").await;
    sql.run("select pg_create_physical_replication_slot('forgotten', true)").await;
    sql.run("begin; prepare transaction 'left'").await;
    Diagnosis::of(&server.target(), &["--max-transaction-seconds=0"]).await.expect(&[
        ("durability", "fail", "fsync"),
        ("durability", "warn", "full_page_writes"),
        ("autovacuum", "fail", "autovacuum is off"),
        ("connections", "warn", "max_connections"),
        ("replication_slots", "warn", "forgotten has no reader"),
        ("transactions", "warn", "'left'"),
    ]);

    sql.run("alter database earmark set neon.timeline_id = 'a1'").await;
    Diagnosis::of(&server.target(), &[]).await.expect(&[("durability", "ok", "Neon")]);
    for (least, status) in [("1", "ok"), ("4000000000", "fail")] {
        let mut doctor = Process::bare_command();
        doctor.args(["doctor", "--min-free-megabytes", least, "--data-dir"]).arg(&data_dir);
        let printed = Run::of(&mut doctor).await.printed;
        assert!(printed.contains(&format!("{status:4}  disk")), "{printed}");
    }

    sql.run("rollback prepared 'left'").await;
    for _ in 0..2 {
        sql.run("select pg_logical_emit_message(true, 'test', ''), pg_switch_wal()").await;
        sql.run("checkpoint").await;
    }
    sql.run("alter database earmark connection limit 2; alter database earmark set default_transaction_read_only = on")
        .await;
    Diagnosis::of(&server.target(), &[]).await.expect(&[
        ("replication_slots", "fail", "forgotten has lost WAL"),
        ("connections", "fail", "the database's limit"),
        ("primary", "fail", "read_only"),
    ]);
    sql.run("alter database earmark connection limit -1; alter database earmark reset all").await;
    sql.run("select pg_drop_replication_slot('forgotten')").await;
    server.stop().await;

    std::fs::write(data_dir.join("postgres/data/standby.signal"), "").unwrap();
    let server = Embedded::start_with(&data_dir, &[("max_prepared_transactions", "1")]).await.unwrap();
    Diagnosis::of(&server.target(), &[]).await.expect(&[
        ("primary", "fail", "standby"),
        ("durability", "ok", ""),
        ("connections", "ok", ""),
        ("autovacuum", "ok", ""),
        ("replication_slots", "ok", ""),
    ]);
    server.stop().await;
}
