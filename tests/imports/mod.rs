//! Stock files are never misread in silence.

mod checkout;
mod columns;
mod encodings;
mod locations;
mod look_alikes;
mod old_files;
mod parts;
mod platforms;
mod reports;
mod workbooks;

use reqwest::Method;
use serde_json::Value;

use crate::support::{Process, Reply, World};

async fn import(world: &World, query: &str, file: impl Into<reqwest::Body>) -> Reply {
    Reply::to(world.api.request(Method::POST, &format!("/v1/imports?{query}")).body(file)).await
}

/// Whether `earmark import` succeeded, and all that it printed.
async fn import_by_command(world: &World, file: impl AsRef<[u8]>) -> (bool, String) {
    let saved = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&saved, file).unwrap();
    let output = Process::command(&world.database).arg("import").arg(saved.path()).output().await.unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/files/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// These columns of each row of stock, as in `"MUG main 5"`.
async fn stock(world: &World, columns: &str) -> Vec<String> {
    let query = format!("select concat_ws(' ', {columns}) as row from earmark.stock order by sku, location");
    world.sql.rows(&query).await.iter().map(|row| row["row"].as_str().unwrap().to_owned()).collect()
}

async fn shelves(world: &World) -> Vec<String> {
    stock(world, "sku, location, on_hand").await
}

/// Makes calls that must succeed.
async fn prepare(world: &World, calls: &[&str]) {
    for call in calls {
        let answer = world.sql.call(call).await;
        assert_eq!(answer["outcome"], "ok", "{call}: {answer}");
    }
}

/// `expected` has each entry's line, and words from its detail.
#[track_caller]
fn assert_lines(list: &Value, expected: &[(u64, &str)]) {
    let entries = list.as_array().unwrap_or_else(|| panic!("not a list: {list}"));
    let fits = |(entry, (line, words)): (&Value, &(u64, &str))| {
        entry["line"] == *line && entry["detail"].as_str().unwrap().contains(words)
    };
    assert!(entries.len() == expected.len() && entries.iter().zip(expected).all(fits), "{list} is not {expected:?}");
}

/// A dry run and the import are both refused for these errors, and nothing changes.
async fn assert_refused(world: &World, file: impl AsRef<[u8]>, expected: &[(u64, &str)]) {
    let before = shelves(world).await;
    for query in ["dry_run=true", ""] {
        let problem = import(world, query, file.as_ref().to_vec()).await.refused(422, "invalid_file");
        assert_lines(&problem["errors"], expected);
    }
    assert_eq!(shelves(world).await, before);
}
