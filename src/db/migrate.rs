//! Brings a database up to this binary: the migrations, then the functions and views of `sql/`.

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};
use tokio_postgres::{Client, Transaction};

use super::target::Target;

mod embedded {
    refinery::embed_migrations!("migrations");
}

/// Raise this in every release that changes `sql/`. A lower revision never replaces a higher one.
pub const SQL_REVISION: i32 = 1;
const SQL: &str = include_str!(concat!(env!("OUT_DIR"), "/install.sql"));
const LOCK: i64 = i64::from_be_bytes(*b"earmark\0");

/// Safe when several processes start at once, and on a database that a newer release has migrated.
pub async fn migrate(target: &Target) -> Result<()> {
    let mut client = target.connect().await?;
    check_server(&client).await?;
    if is_current(&client).await? {
        return Ok(());
    }

    // refinery commits each migration by itself, and a pooler keeps no session lock. So the lock is
    // held by an open transaction on a connection of its own.
    let mut locker = target.connect().await?;
    let lock = locker.transaction().await?;
    lock.batch_execute(&format!(
        "set local statement_timeout = 0; set local lock_timeout = 0;
         set local idle_in_transaction_session_timeout = 0; select pg_advisory_xact_lock({LOCK})"
    ))
    .await?;
    if !is_current(&client).await? {
        run_migrations(&mut client).await.context("cannot migrate the database")?;
        install_sql(&mut client).await.context("cannot install the SQL functions")?;
        tracing::info!(sql_revision = SQL_REVISION, "migrated the database");
    }
    Ok(lock.commit().await?)
}

/// For processes that were told not to migrate.
pub async fn check_migrated(target: &Target) -> Result<()> {
    let client = target.connect().await?;
    ensure!(is_current(&client).await?, "the database has not been migrated for this version: run `earmark migrate`");
    Ok(())
}

/// Spreads a migrated database over the nodes of a Citus cluster, by shop, in one transaction.
pub async fn distribute(target: &Target, shards: u16) -> Result<()> {
    let mut client = target.connect().await?;
    let has_citus = "select exists (select from pg_extension where extname = 'citus')";
    ensure!(
        client.query_typed_one(has_citus, &[]).await?.get::<_, bool>(0),
        "this database has no Citus: run CREATE EXTENSION citus and add the workers first"
    );
    let transaction = begin_install(&mut client).await?;
    let script = format!("select pg_advisory_xact_lock({LOCK}); select distribute({shards})");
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

fn checksum() -> String {
    hex::encode(Sha256::digest(SQL))
}

pub async fn is_current(client: &Client) -> Result<bool> {
    let query = "select to_regclass('earmark_core.installation') is not null";
    if !client.query_typed_one(query, &[]).await?.get::<_, bool>(0) {
        return Ok(false);
    }
    let query = "select sql_revision, sql_checksum, (select max(version) from earmark_core.migrations)
                 from earmark_core.installation";
    let row = client.query_typed_one(query, &[]).await?;
    let (revision, installed, version): (i32, &str, i32) = (row.get(0), row.get(1), row.get(2));
    let runner = embedded::migrations::runner();
    let migrated = runner.get_migrations().iter().all(|migration| migration.version() <= version);
    Ok(revision > SQL_REVISION || (migrated && revision == SQL_REVISION && installed == checksum()))
}

async fn run_migrations(client: &mut Client) -> Result<()> {
    client
        .batch_execute(
            "do $$ begin if to_regnamespace('earmark_core') is null then create schema earmark_core; end if; end $$",
        )
        .await?;
    let mut runner = embedded::migrations::runner().set_abort_missing(false);
    runner.set_migration_table_name("earmark_core.migrations");
    runner.run_async(client).await?;
    Ok(())
}

async fn install_sql(client: &mut Client) -> Result<()> {
    let transaction = begin_install(client).await?;
    transaction.batch_execute(SQL).await?;
    let record = format!("update installation set sql_revision = {SQL_REVISION}, sql_checksum = '{}'", checksum());
    transaction.batch_execute(&record).await?;
    Ok(transaction.commit().await?)
}

async fn begin_install(client: &mut Client) -> Result<Transaction<'_>> {
    let transaction = client.transaction().await?;
    transaction
        .batch_execute(
            "set local client_min_messages = error; set local citus.multi_shard_modify_mode = 'sequential';
             set local citus.propagate_set_commands = 'local'",
        )
        .await?;
    // A Citus node needs this to check a function's body. It is passed on with all of its query's text.
    transaction.batch_execute("set local search_path = earmark_core, pg_temp").await?;
    Ok(transaction)
}
