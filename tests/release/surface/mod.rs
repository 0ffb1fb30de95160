//! What the user docs, `--help` and OpenAPI show, as sorted lines in `recorded.txt`. A line leaves only by hand,
//! with its step in CHANGELOG.md.
//!
//! A line that says `X requires Y` is the exception. It may go, but may not come where X is recorded.

mod commands;
mod http;
mod sql;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::{in_checkout, is_recording};
use crate::support::World;

type Lines = BTreeSet<String>;

/// What would stop a program that was written against `recorded`.
fn breaks(recorded: &Lines, now: &Lines) -> Vec<String> {
    let gone = recorded.difference(now).filter(|line| !line.contains(" requires "));
    let demanded = now
        .difference(recorded)
        .filter(|line| line.split_once(" requires ").is_some_and(|(of, _)| recorded.contains(of)));
    gone.map(|line| format!("gone: {line}")).chain(demanded.map(|line| format!("new: {line}"))).collect()
}

/// The text of the Rust files in a folder.
fn source(path: &Path) -> String {
    match path.read_dir() {
        Ok(entries) => entries.map(|entry| source(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|ending| ending == "rs") => fs::read_to_string(path).unwrap(),
        Err(_) => String::new(),
    }
}

/// Those in the docs' tables that the source has. A scrape would lack the series that have no value yet.
fn metrics() -> Lines {
    let page = fs::read_to_string(in_checkout("docs/monitoring.md")).unwrap();
    let code = source(&in_checkout("src"));
    let cells = page.lines().filter_map(|row| row.strip_prefix("| `")?.split("` | ").next());
    let names = cells.flat_map(|cell| cell.split("`, `")).map(|name| name.trim_end_matches("_total"));
    names.filter(|name| code.contains(&format!("\"{name}\","))).map(|name| format!("metric earmark_{name}")).collect()
}

#[tokio::test]
async fn what_is_recorded_still_holds_and_additions_are_recorded() {
    let world = World::without_workers().await;
    let others =
        [http::lines(&world.api).await, commands::lines().await, metrics()].into_iter().flatten().collect::<Lines>();
    let surface = async || &others | &sql::lines(&world.sql).await;
    let now = surface().await;

    let file = in_checkout("tests/release/surface/recorded.txt");
    let mut recorded: Lines = fs::read_to_string(&file).unwrap_or_default().lines().map(Into::into).collect();
    let broken = breaks(&recorded, &now);
    assert!(broken.is_empty(), "programs written against a release would break:\n{}", broken.join("\n"));
    if is_recording() {
        fs::write(&file, now.iter().flat_map(|line| [line, "\n"]).collect::<String>()).unwrap();
        recorded = now.clone();
    }
    let unrecorded: Vec<&str> = now.symmetric_difference(&recorded).map(String::as_str).collect();
    assert!(
        unrecorded.is_empty(),
        "{}\nTo promise these: EARMARK_TEST_RECORD=1 cargo test --test suite release::surface",
        unrecorded.join("\n")
    );

    // It notices a removal, and a new input that is required.
    let before = surface().await;
    world
        .sql
        .run(
            "drop view earmark.locations; drop function earmark.get_health;
             create function earmark.get_health(region text, shop text default 'default') returns integer language sql return 1",
        )
        .await;
    let broken = breaks(&before, &surface().await);
    for line in ["gone: view earmark.locations", "new: function earmark.get_health requires region"] {
        assert!(broken.contains(&line.to_owned()), "{line} is not among {broken:?}");
    }
}
