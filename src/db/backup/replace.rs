//! Restores a backup over the embedded database.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio_postgres::types::Type;

use super::{Extent, dump, read};
use crate::db::migrate::{is_installed, migrate};
use crate::db::target::Target;

const INCOMING: &str = "earmark_incoming";
const OUTGOING: &str = "earmark_outgoing";
const WAY_ON: &str = "nothing was replaced; --without-saving goes on without it";

/// Reads the backup into a new database of the same server, which takes the place of `target` only
/// once it is whole and migrated. What it replaces is first written to `saved`. It needs a superuser.
pub async fn replace(target: &Target, path: &Path, saved: Option<&Path>) -> Result<()> {
    let name = target.config().get_dbname().context("the database has no name")?;
    let admin = target.with_database("postgres").connect().await?;
    let is_alone = admin.query_typed_one("select pg_try_advisory_lock(0)", &[]).await?;
    ensure!(is_alone.get::<_, bool>(0), "another restore is running");
    let clear = async || {
        admin.batch_execute(&format!("drop database if exists {INCOMING} with (force)")).await?;
        admin.batch_execute(&format!("drop database if exists {OUTGOING} with (force)")).await
    };

    // A restore that was killed leaves one of them.
    clear().await?;
    admin.batch_execute(&format!("create database {INCOMING}")).await?;
    let outcome = async {
        let incoming = target.with_database(INCOMING);
        read(&incoming, path).await?;
        if let Some(saved) = saved {
            dump(target, Extent::Database, saved)
                .await
                .context(format!("cannot save the present database, so {WAY_ON}"))?;
        }
        match lasting_facts(target).await.context("cannot read what the present database has revoked, blocked or owes")
        {
            Ok(None) => {}
            Ok(Some(facts)) => {
                let client = incoming.connect().await?;
                client.query_typed("select earmark_core.carry_over($1)", &[(&facts, Type::JSONB)]).await?;
            }
            Err(error) if saved.is_none() => tracing::warn!("{error:#}"),
            Err(error) => return Err(error.context(WAY_ON)),
        }
        let swap = format!("alter database {name} rename to {OUTGOING}; alter database {INCOMING} rename to {name}");
        admin.batch_execute(&swap).await.context("cannot replace the database, and nothing has changed")
    }
    .await;
    outcome.and(clear().await.map_err(Into::into))
}

/// See sql/restores/carry_over.sql.
async fn lasting_facts(target: &Target) -> Result<Option<Value>> {
    let client = target.connect().await?;
    if !is_installed(&client).await? {
        return Ok(None);
    }
    migrate(target).await?;
    Ok(client.query_typed_one("select earmark_core.lasting_facts()", &[]).await?.get(0))
}
