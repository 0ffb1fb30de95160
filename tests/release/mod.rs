//! What each release promises to the next.

mod answers;
mod backups;
mod dumps;
mod moving;
mod old_database;
mod on_citus;
mod one_version;
pub mod receiver;
pub mod site;
mod story;
mod surface;
mod upgrades;

use std::path::{Path, PathBuf};

/// Whether this run is to write the files that later runs hold Earmark to.
fn is_recording() -> bool {
    std::env::var_os("EARMARK_TEST_RECORD").is_some()
}

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
