//! A database as Earmark 0.1.0 left it.

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;

use flate2::read::GzDecoder;
use serde_json::Value;
use tokio::process::Command;

use super::in_checkout;
use super::site::succeeds;
use crate::support::{Database, Process, Session};

/// `earmark restore` would upgrade it.
pub async fn of_0_1_0() -> Database {
    let database = Database::empty().await;
    let mut dump = tempfile::tempfile().unwrap();
    let packed = File::open(in_checkout("tests/release/dumps/0.1.0/backup.gz")).unwrap();
    io::copy(&mut GzDecoder::new(packed), &mut dump).unwrap();
    dump.rewind().unwrap();
    let psql = database.direct.psql().unwrap();
    let mut restore = Command::new(Path::new(psql.get_program()).with_file_name("pg_restore"));
    restore.args(["--single-transaction", "--no-owner", "--no-acl", "--dbname", &database.direct.url()]);
    succeeds(restore.stdin(dump)).await;
    database
}

pub fn earmark(database: &Database, line: &str) -> Command {
    let mut command = Process::command(database);
    command.args(line.split(' ')).env("EARMARK_LOG", "info");
    command
}

/// It differs once an install has committed anything.
pub async fn fingerprint(sql: &Session) -> Value {
    sql.value(
        "select md5(concat(
             (select i::text from earmark_core.installation i), (select count(*) from earmark_core.migrations),
             array(select xmin::text from pg_proc where pronamespace::regnamespace::text ~ '^earmark' order by oid),
             array(select definition from pg_views where schemaname ~ '^earmark' order by schemaname, viewname)))",
    )
    .await
}
