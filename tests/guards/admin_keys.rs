//! The key that a process starts with: `EARMARK_ADMIN_KEY`, or else the first key.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::fd::FromRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::ptr::null_mut;

use nix::libc::openpty;
use tempfile::TempDir;
use tokio::process::Command;

use super::run;
use crate::support::{Api, Database, Process, eventually};

const A: &str = "the-first-value-of-the-variable";
const B: &str = "the-second-value-of-the-variable";

fn serve(database: &Database, folder: &Path, key: Option<&str>) -> Command {
    let mut command = Process::command(database);
    command.args(["serve", "--no-workers"]).env("EARMARK_DATA_DIR", folder).env_remove("EARMARK_ADMIN_KEY");
    command.envs(key.map(|key| ("EARMARK_ADMIN_KEY", key)));
    command
}

/// Those of the keys that work once a process has started with `variable`.
async fn working<'a>(database: &Database, variable: &str, keys: &[&'a str]) -> Vec<&'a str> {
    let folder = TempDir::new().unwrap();
    let mut process = Process::spawn(&mut serve(database, folder.path(), Some(variable)));
    let (url, mut working) = (process.url().await, Vec::new());
    for &key in keys {
        working.extend((Api::new(&url, key).get("/v1/me").await.status == 200).then_some(key));
    }
    working
}

async fn made_by_hand(database: &Database, arguments: &str) -> String {
    database.session().await.call(&format!("create_key({arguments})")).await["data"]["key"].as_str().unwrap().into()
}

#[tokio::test]
async fn a_replaced_key_stays_dead_and_locks_nobody_out() {
    let database = Database::new().await;
    assert_eq!(working(&database, A, &[A, B]).await, [A]);
    assert_eq!(working(&database, B, &[A, B]).await, [B]);
    assert_eq!(working(&database, A, &[A, B]).await, [B]);
}

#[tokio::test]
async fn the_variable_replaces_only_what_it_stood_for() {
    let database = Database::new().await;
    assert_eq!(working(&database, A, &[A]).await, [A]);
    let namesake = made_by_hand(&database, "'admin', 'EARMARK_ADMIN_KEY'").await;
    let (reader, adopted) = (made_by_hand(&database, "'read'").await, made_by_hand(&database, "'admin'").await);
    let all = [A, B, &namesake, &reader, &adopted];
    assert_eq!(working(&database, &reader, &all).await, [A, &namesake, &reader, &adopted]);
    assert_eq!(working(&database, &adopted, &all).await, [&namesake, &reader, &adopted]);
    assert_eq!(working(&database, B, &all).await, [B, &namesake, &reader]);
}

#[tokio::test]
async fn without_a_terminal_the_first_key_is_in_a_private_file_until_the_variable_replaces_it() {
    let (database, folder) = (Database::new().await, TempDir::new().unwrap());
    let mut process = Process::spawn(&mut serve(&database, &folder.path().join("new"), None));
    let url = process.url().await;
    eventually("it has greeted", async || process.printed().contains("curl").then_some(())).await;
    assert!(!process.printed().contains("Bearer em_"), "{}", process.printed());

    let file = process.first_key_file().await.unwrap();
    assert!(file.starts_with(folder.path()) && file.metadata().unwrap().mode() & 0o777 == 0o600);
    let key = fs::read_to_string(file).unwrap();
    let key = key.trim();
    assert!(!process.printed().contains(key));
    assert_eq!(Api::new(&url, key).get("/v1/me").await.expect(200)["role"], "admin");
    assert_eq!(working(&database, A, &[key, A]).await, [A]);
}

#[tokio::test]
async fn a_start_that_has_nowhere_to_put_the_first_key_or_an_empty_variable_makes_none() {
    let (database, file) = (Database::new().await, tempfile::NamedTempFile::new().unwrap());
    for (key, cause) in [(None, "cannot write the first admin key"), (Some(""), "16 characters")] {
        let mut process = Process::spawn(&mut serve(&database, file.path(), key));
        let has_decided = || ["error", "listening"].iter().any(|word| process.printed().contains(word));
        eventually("it starts or stops", async || has_decided().then_some(())).await;
        assert!(process.printed().contains(cause), "{}", process.printed());
        assert!(!process.wait().await.success());
    }
    assert_eq!(run(Process::command(&database).args(["keys", "list", "--json"])).await.1, "{\"data\":[]}\n");
}

#[tokio::test]
async fn a_terminal_shows_the_first_key_and_no_file_has_it() {
    let (database, folder) = (Database::new().await, TempDir::new().unwrap());
    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: openpty fills in two new descriptors, which nothing else owns.
    let (screen, terminal) = unsafe {
        assert_eq!(openpty(&mut screen, &mut terminal, null_mut(), null_mut(), null_mut()), 0);
        (File::from_raw_fd(screen), File::from_raw_fd(terminal))
    };
    let _process = serve(&database, folder.path(), None).env("EARMARK_LOG", "warn").stdout(terminal).spawn().unwrap();
    let read = move || BufReader::new(screen).lines().map(Result::unwrap).find(|line| line.contains("admin key:"));
    assert!(tokio::task::spawn_blocking(read).await.unwrap().unwrap().contains("admin key: em_"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
