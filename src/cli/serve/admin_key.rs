//! The admin key that a process starts with: `EARMARK_ADMIN_KEY`, or else the first key.

use std::fs::{DirBuilder, File};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio_postgres::IsolationLevel;

use crate::cli::database::Database;

/// How the greeting speaks of the key.
pub struct Mention {
    pub about: String,
    /// Stands for the key within a shell's double quotes.
    pub in_shell: String,
}

impl Mention {
    fn new(about: impl Into<String>, in_shell: impl Into<String>) -> Self {
        Self { about: about.into(), in_shell: in_shell.into() }
    }
}

pub async fn adopt(database: &Database, key: &str) -> Result<Mention> {
    let about = match database.store.adopt_admin_key(key).await? {
        true => "from EARMARK_ADMIN_KEY",
        false => "EARMARK_ADMIN_KEY has been revoked or replaced, or is no admin key of the shop default",
    };
    Ok(Mention::new(about, "$EARMARK_ADMIN_KEY"))
}

/// Makes a key where there has never been one. Output that is no terminal may be kept in a log, so the key
/// then goes to a file in `folder`.
pub async fn make_first(database: &Database, folder: &Path) -> Result<Mention> {
    let mut client = database.target.connect().await?;
    // It commits once the file is written, or the only key would be one that nobody has.
    let transaction = client.build_transaction().isolation_level(IsolationLevel::ReadCommitted).start().await?;
    let made = transaction.query_typed_one("select id, key from earmark_core.first_admin_key()", &[]).await?;
    let mention = match made.get::<_, Option<&str>>("key") {
        None => Mention::new("made at the first start; `earmark keys create --role admin` makes another", "$KEY"),
        Some(key) if io::stdout().is_terminal() => {
            Mention::new(format!("{key}  (keep it: it is shown only this once)"), key)
        }
        Some(key) => {
            let file = write(folder, made.get("id"), key).with_context(|| {
                let folder = folder.display();
                format!("cannot write the first admin key in {folder}: set EARMARK_ADMIN_KEY, or EARMARK_DATA_DIR")
            })?;
            let file = file.display().to_string();
            Mention::new(format!("in the file {file}"), format!("$(cat '{}')", file.replace('\'', r"'\''")))
        }
    };
    transaction.commit().await?;
    Ok(mention)
}

/// The name has the key's id, since processes of several databases may share the folder.
fn write(folder: &Path, id: &str, key: &str) -> io::Result<PathBuf> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let path = std::path::absolute(folder.join(format!("admin-key-{id}")))?;
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
    writeln!(file, "{key}")?;
    file.sync_all()?;
    File::open(folder)?.sync_all()?;
    Ok(path)
}
