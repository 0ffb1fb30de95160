//! `earmark backup` and `earmark restore`, and what they refuse.

use std::fs;
use std::os::unix::fs::MetadataExt;

use nix::sys::signal::Signal;
use serde_json::json;
use tokio::process::Command;

use super::site::{Site, fails, listening, succeeds};
use crate::support::internals::SCHEMA;
use crate::support::{ADMIN_KEY, Process, Session, eventually};

fn files(site: &Site) -> Vec<String> {
    let mut names: Vec<_> =
        site.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[tokio::test]
async fn a_backup_is_whole_or_absent_and_a_restore_does_all_or_nothing() {
    let site = Site::new();
    site.refuses("backup good", "holds no database").await;
    let server = site.postgres(&[]).await;
    let sql = Session::open(&server.target()).await;
    let (mut process, api) = listening(site.command("serve").env("EARMARK_ADMIN_KEY", ADMIN_KEY)).await;
    api.put("/v1/items/before", json!({})).await.expect(201);
    sql.run("create table own as select 'kept' as note").await;

    site.run("backup good").await;
    assert_eq!(site.path("good").metadata().unwrap().mode() & 0o777, 0o600);
    let good = fs::read(site.path("good")).unwrap();
    api.put("/v1/items/after", json!({})).await.expect(201);
    site.refuses("backup data", "not a plain file").await;
    site.refuses("backup nowhere/good", "cannot write nowhere/good").await;

    // A backup that loses its connection, and one that is interrupted, leave the former one.
    let blocker = Session::open(&server.target()).await;
    blocker.run("begin; lock table own").await;
    for is_interrupted in [false, true] {
        let mut backup = Process::spawn(&mut site.command("backup good"));
        let waiting = "select min(pid) from pg_locks where not granted and relation = 'own'::regclass";
        let pid = eventually("the backup waits", async || sql.value(waiting).await.as_i64()).await;
        if is_interrupted {
            backup.signal(Signal::SIGINT);
        } else {
            sql.run(&format!("select pg_terminate_backend({pid}, 60000)")).await;
        }
        assert_eq!(backup.wait().await.code(), Some(1));
        assert_eq!(files(&site), ["data", "good"]);
        assert!(fs::read(site.path("good")).unwrap() == good);
    }
    blocker.run("rollback").await;

    // With DATABASE_URL, it goes into a database that has no Earmark, and a backup takes only Earmark.
    sql.run("create database other").await;
    let other = server.target().with_database("other");
    let by_url = |line: &str| {
        let mut command = site.command(line);
        // Postgres's own programs would heed the variable, and some of them refuse the parameter.
        command.env("DATABASE_URL", other.url() + "&load_balance_hosts=disable").env("PGSERVICE", "elsewhere");
        command
    };
    fs::write(site.path("short"), &good[..good.len() - 20]).unwrap();
    fails(&mut by_url("backup none"), "holds no Earmark").await;
    succeeds(Command::new(server.bin_dir().join("pg_dump")).args(["-Fc", &other.url(), "-f"]).arg(site.path("alien")))
        .await;
    fs::write(site.path("text"), "sku,quantity\n").unwrap();
    for (file, cause) in [
        ("missing", "cannot read missing"),
        ("text", "is not a backup"),
        ("alien", "holds no Earmark"),
        ("short", "nothing has changed"),
    ] {
        fails(&mut by_url(&format!("restore {file}")), cause).await;
    }
    sql.run("create database latin encoding 'LATIN1' locale 'C' template template0").await;
    let latin = server.target().with_database("latin");
    fails(site.command("restore good").env("DATABASE_URL", latin.url()), "UTF8").await;
    assert_eq!(Session::open(&latin).await.value("select count(*) from pg_stat_user_tables").await, 0);

    // A function's text is in no checksum of the file.
    let mut damaged = good.clone();
    let text = b"'there is no reservation %s'";
    damaged[good.windows(text.len()).position(|bytes| bytes == text).unwrap() + 1] = b'w';
    fs::write(site.path("damaged"), damaged).unwrap();
    assert!(succeeds(&mut by_url("restore damaged")).await.contains("/other) is restored"));
    let refusal = Session::open(&other).await.call("get_reservation('x')").await;
    assert_eq!(refusal["detail"], "there is no reservation \"x\"");
    fails(&mut by_url("restore good --replace"), "holds an Earmark already").await;
    succeeds(&mut by_url("backup narrow")).await;
    let listed = succeeds(Command::new(server.bin_dir().join("pg_restore")).arg("-l").arg(site.path("narrow"))).await;
    assert!(listed.contains(&format!("DATA {SCHEMA} items")) && !listed.contains(" own "), "{listed}");

    site.refuses("restore good --replace", "in use").await;
    process.signal(Signal::SIGTERM);
    process.wait().await;
    server.stop().await;
    site.refuses("restore good", "--replace discards it").await;
    site.refuses("restore short --replace", "nothing has changed").await;
    let facts = "select concat_ws(' ', (select string_agg(sku, ',' order by sku) from earmark.stock), (table own), \
                 (select count(*) from pg_database where datname ~ '^earmark'))";
    assert_eq!(succeeds(site.command("psql -XAtc").arg(facts)).await, "after,before kept 1\n");
    site.run("restore good --replace").await;
    assert!(succeeds(site.command("psql -XAtc").arg(facts)).await.starts_with("before kept 1\n"));
}
