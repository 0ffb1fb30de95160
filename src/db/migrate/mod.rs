//! Brings a database up to this binary: the migrations, then the functions and views of `sql/`.

mod install;
mod older_processes;
mod status;
mod waits;

use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use tokio_postgres::{Client, Transaction};

use self::status::SchemaStatus;
pub use self::status::{Newer, check_not_newer, is_installed};
use super::target::Target;

const LOCK: i64 = i64::from_be_bytes(*b"earmark\0");
/// SQL callers take their locks in any order, so an installer can lose a deadlock to one.
const MOST_TRIES: u32 = 3;
const ANOTHER_BUILD: &str = "another build of this version of Earmark installed the database's functions, and \
    which is the newer cannot be told: run `earmark migrate` with the one that you want";

/// It changes everything or nothing, and is safe when several processes start at once.
pub async fn migrate(target: &Target) -> Result<()> {
    bring_up(target, true).await
}

/// The same for a process that merely starts. Two builds of one version would undo each other's work.
pub async fn migrate_if_older(target: &Target) -> Result<()> {
    bring_up(target, false).await
}

async fn bring_up(target: &Target, replaces_builds: bool) -> Result<()> {
    let mut client = target.connect().await?;
    check_server(&client).await?;
    ensure!(status::may_read_tables(&client).await?, "this needs the Postgres role that owns Earmark's schema");
    if matches!(SchemaStatus::of(&client).await?, SchemaStatus::Current) && !status::lacks_privileges(&client).await? {
        return notice_copy(&client).await;
    }
    let mut tries = 1;
    loop {
        match try_once(&mut client, replaces_builds).await {
            Ok(()) => return notice_copy(&client).await,
            Err(error) if waits::is_deadlock(&error) && tries < MOST_TRIES => tries += 1,
            Err(error) => return Err(waits::explain(&client, error).await).context("cannot migrate the database"),
        }
    }
}

async fn try_once(client: &mut Client, replaces_builds: bool) -> Result<()> {
    let transaction = begin(client).await?;
    let started = Instant::now();
    match SchemaStatus::of(&transaction).await? {
        SchemaStatus::Empty { migrations } => install::create(&transaction, &migrations).await?,
        SchemaStatus::Older { migrations } => {
            waits::bound(&transaction).await?;
            older_processes::wait_until_gone(&transaction).await?;
            install::replace(&transaction, &migrations).await?;
            older_processes::check_still_gone(&transaction).await?;
        }
        SchemaStatus::AnotherBuild => {
            ensure!(replaces_builds, ANOTHER_BUILD);
            waits::bound(&transaction).await?;
            install::replace(&transaction, &[]).await?;
        }
        SchemaStatus::Current => {
            if status::lacks_privileges(&transaction).await? {
                waits::bound(&transaction).await?;
                install::finish(&transaction).await?;
                tracing::info!("set the privileges of functions and grantees again");
            }
            return Ok(transaction.commit().await?);
        }
    }
    transaction.commit().await?;
    let took_ms = started.elapsed().as_millis() as u64;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), took_ms, "migrated the database");
    Ok(())
}

/// For processes that were told not to migrate.
pub async fn check_migrated(target: &Target) -> Result<()> {
    let client = target.connect().await?;
    match SchemaStatus::of(&client).await? {
        SchemaStatus::Empty { .. } | SchemaStatus::Older { .. } => {
            bail!("the database has not been migrated for this version: run `earmark migrate`")
        }
        SchemaStatus::AnotherBuild => bail!(ANOTHER_BUILD),
        SchemaStatus::Current if !status::may_read_tables(&client).await? => return Ok(()),
        SchemaStatus::Current if status::lacks_privileges(&client).await? => {
            tracing::warn!("privileges are out of date, as after a restore or a dropped role: run `earmark migrate`");
        }
        SchemaStatus::Current => {}
    }
    notice_copy(&client).await
}

/// A dump that was loaded by other means is stopped as `earmark restore` would have left it.
async fn notice_copy(client: &Client) -> Result<()> {
    let script = "begin isolation level read committed; select earmark_core.notice_copy(); commit";
    client.batch_execute(script).await.context("cannot check whether the database is a restored copy")?;
    let query = "select count(*) > 0 from earmark_core.open_restores";
    if client.query_typed_one(query, &[]).await?.get(0) {
        tracing::warn!("a restore or a failover has stopped sales and deliveries, until `earmark resume`");
    }
    Ok(())
}

/// Fails with `Newer` on a later release's database.
pub async fn is_current(client: &Client) -> Result<bool> {
    match SchemaStatus::of(client).await {
        Err(error) if error.is::<status::Diverged>() => Ok(false),
        status => Ok(matches!(status?, SchemaStatus::Current)),
    }
}

/// Spreads a migrated database over the nodes of a Citus cluster, by shop, in one transaction.
pub async fn distribute(target: &Target, shards: u16) -> Result<()> {
    let mut client = target.connect().await?;
    let has_citus = "select exists (select from pg_extension where extname = 'citus')";
    ensure!(
        client.query_typed_one(has_citus, &[]).await?.get::<_, bool>(0),
        "this database has no Citus: run CREATE EXTENSION citus and add the workers first"
    );
    let transaction = begin(&mut client).await?;
    let script = format!("select distribute({shards})");
    transaction.batch_execute(&script).await.context("cannot distribute the database")?;
    Ok(transaction.commit().await?)
}

pub async fn check_server(client: &Client) -> Result<()> {
    let query = "select current_setting('server_version_num')::int, current_setting('server_encoding')";
    let row = client.query_typed_one(query, &[]).await?;
    let (version, encoding): (i32, &str) = (row.get(0), row.get(1));
    if version < 150_000 {
        bail!("Earmark needs Postgres 15 or later, and this server is {}", version / 10_000);
    }
    ensure!(encoding == "UTF8", "Earmark needs a database in UTF8, and this one is in {encoding}");
    Ok(())
}

/// Waits for any other installer, and then sees what that has committed.
async fn begin(client: &mut Client) -> Result<Transaction<'_>> {
    let transaction = client.transaction().await?;
    transaction
        .batch_execute(
            "set transaction isolation level read committed; set local client_min_messages = error;
             set local statement_timeout = 0; set local lock_timeout = 0;
             -- An installer that hangs must not keep its locks.
             set local idle_in_transaction_session_timeout = '10s';
             set local citus.multi_shard_modify_mode = 'sequential'; set local citus.propagate_set_commands = 'local'",
        )
        .await?;
    // A Citus node needs this to check a function's body. It is passed on with all of its query's text.
    transaction.batch_execute("set local search_path = earmark_core, pg_temp").await?;
    transaction.batch_execute(&format!("select pg_advisory_xact_lock({LOCK})")).await?;
    Ok(transaction)
}
