//! Starting up: the first time, and several at once.

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use serde_json::json;

use super::steps::*;
use crate::support::internals::{locks, stored};
use crate::support::{Api, Database, Process, eventually};

/// The line that the greeting offers to try, and the key in it.
async fn curl_line(process: &Process) -> (String, String) {
    let find = async || process.printed().lines().find(|line| line.contains("curl ")).map(str::to_owned);
    let line = eventually("the greeting is printed", find).await;
    let key = match process.first_key_file().await {
        Some(file) => std::fs::read_to_string(file).unwrap().trim().to_owned(),
        None => line.split_once("Bearer ").unwrap().1.split('"').next().unwrap().to_owned(),
    };
    (line, key)
}

#[tokio::test]
async fn the_first_start_needs_no_set_up_and_prints_a_curl_line_that_works() {
    let folder = tempfile::tempdir().unwrap();
    let start = || Process::spawn(Process::bare_command().arg("--data-dir").arg(folder.path().join("data")));
    let mut first = start();
    first.url().await;
    assert!(first.first_key_file().await.unwrap().starts_with(folder.path()));
    let (line, key) = curl_line(&first).await;
    let curl = tokio::process::Command::new("sh").args(["-c", &line]).env("no_proxy", "*").output().await.unwrap();
    assert!(String::from_utf8_lossy(&curl.stdout).contains(r#""sku":"SHOE-42""#), "{curl:?}");
    first.signal(Signal::SIGINT);
    assert!(first.wait().await.success());

    let mut second = start();
    Api::new(&second.url().await, &key).get("/v1/items/SHOE-42").await.expect(200);
    assert_eq!(curl_line(&second).await.1, "$KEY");
    assert!(!second.printed().contains(&key));
    second.signal(Signal::SIGTERM);
    assert!(second.wait().await.success());
}

#[tokio::test]
async fn processes_that_start_at_once_migrate_once_and_make_one_key() {
    let database = Database::empty().await;
    let gate = Gate(database.session().await);
    gate.0.run(&format!("begin; {}", locks::INSTALLATION)).await;
    let mut processes = [(); 4].map(|()| Process::spawn(Process::command(&database).env_remove("EARMARK_ADMIN_KEY")));
    let urls = gate.race(4, "rollback", join_all(processes.iter_mut().map(Process::url))).await;

    let mut keys: Vec<String> =
        join_all(processes.iter().map(curl_line)).await.into_iter().map(|(_, key)| key).collect();
    keys.retain(|key| key != "$KEY");
    assert_eq!(keys.len(), 1);
    assert_eq!(processes.iter().filter(|process| process.printed().contains("migrated the database")).count(), 1);
    for (n, url) in urls.iter().enumerate() {
        Api::new(url, &keys[0]).put(&format!("/v1/items/{n}"), json!({})).await.expect(201);
    }
}

#[tokio::test]
async fn a_start_that_cannot_work_says_why_and_changes_nothing() {
    let database = Database::empty().await;
    for (args, cause) in [
        (["serve", "--no-migrate"], "earmark migrate"),
        (["worker", "--no-migrate"], "earmark migrate"),
        (["serve", "--admin-key=short"], "16 characters"),
    ] {
        let (code, _, errors) = earmark(&database, &args).await;
        assert!(code == 1 && errors.contains(cause), "{args:?}: {errors}");
    }
    assert!(!stored::is_installed(&database.session().await).await);
}
