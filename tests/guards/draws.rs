//! A file cannot vouch for its own seed.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::run;
use crate::support::Process;

#[tokio::test]
async fn a_file_is_verified_only_against_the_hash_that_was_announced() {
    let [announced, swapped] = ["announced", "swapped"].map(|seed| hex::encode(Sha256::digest(seed)));
    let entries = json!([{"rank": 1, "id": "o", "sku": "A"}]);
    let draw = json!({"sale": "drop", "seed": "swapped", "seed_hash": swapped, "entries": entries});
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, draw.to_string()).unwrap();
    for (hash, expected, words) in
        [(None, 2, "--seed-hash"), (Some(&announced), 1, "NOT as published"), (Some(&swapped), 0, "holds")]
    {
        let mut verify = Process::bare_command();
        verify.args(["draw", "verify", "--file"]).arg(file.path()).args(hash.map(|hash| format!("--seed-hash={hash}")));
        let (code, printed) = run(&mut verify).await;
        assert!(code == expected && printed.contains(words), "{code}: {printed}");
    }
}
