//! The statements of an install.

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use refinery::Migration;
use tokio_postgres::Transaction;
use tokio_postgres::types::Type;

use super::status::{SQL, SQL_CHECKSUM, SQL_REVISION};

const HISTORY: &str = "
    do $$ begin if to_regnamespace('earmark_core') is null then create schema earmark_core; end if; end $$;
    create table if not exists migrations (version integer primary key, name text, applied_on text, checksum text)";

/// Into a database without Earmark.
pub async fn create(transaction: &Transaction<'_>, migrations: &[Migration]) -> Result<()> {
    transaction.batch_execute(HISTORY).await?;
    install(transaction, migrations).await
}

/// Over an installation. It acts as the owner, since the public views could not read what another role made.
pub async fn replace(transaction: &Transaction<'_>, migrations: &[Migration]) -> Result<()> {
    let roles = "select current_setting('role'), pg_get_userbyid(relowner)::text
                 from pg_class where oid = 'installation'::regclass";
    let roles = transaction.query_typed_one(roles, &[]).await?;
    act_as(transaction, roles.get(1)).await?;
    transaction.batch_execute(include_str!("clear.sql")).await?;
    install(transaction, migrations).await?;
    check_views_are_back(transaction).await?;
    act_as(transaction, roles.get(0)).await
}

pub async fn finish(transaction: &Transaction<'_>) -> Result<()> {
    // Of two transactions that change a function's privileges, the second would fail.
    transaction.batch_execute("lock table grants in share mode").await?;
    Ok(transaction.batch_execute("select finish_install()").await?)
}

async fn install(transaction: &Transaction<'_>, migrations: &[Migration]) -> Result<()> {
    for migration in migrations {
        apply(transaction, migration).await.with_context(|| format!("the migration {migration} failed"))?;
    }
    transaction.batch_execute(SQL).await?;
    let record = format!("update installation set sql_revision = {SQL_REVISION}, sql_checksum = '{SQL_CHECKSUM}'");
    Ok(transaction.batch_execute(&record).await?)
}

/// refinery's own runner would commit, and name a statement, which old poolers refuse.
async fn apply(transaction: &Transaction<'_>, migration: &Migration) -> Result<()> {
    // Citus passes a change of a table on to the nodes with all of its query's text. In a block, each has its own.
    let script = format!("do $migration$ begin\n{}\nend $migration$", migration.sql().unwrap_or_default());
    transaction.batch_execute(&script).await?;
    let (version, name) = (migration.version(), migration.name());
    let (now, checksum) = (Utc::now().to_rfc3339(), migration.checksum().to_string());
    let params =
        [(&version as _, Type::INT4), (&name as _, Type::TEXT), (&now as _, Type::TEXT), (&checksum as _, Type::TEXT)];
    transaction.query_typed("insert into migrations values ($1, $2, $3, $4)", &params).await?;
    Ok(())
}

async fn act_as(transaction: &Transaction<'_>, role: &str) -> Result<()> {
    let query = "select set_config('role', $1, true) where $1 not in (current_user, current_setting('role'))";
    transaction.query_typed(query, &[(&role, Type::TEXT)]).await?;
    Ok(())
}

/// `clear.sql` empties every view in the schema, and one that `sql/` does not define would stay so.
async fn check_views_are_back(transaction: &Transaction<'_>) -> Result<()> {
    let query = "select string_agg('earmark.' || viewname, ', ') from pg_views
                 where schemaname = 'earmark' and definition like '%WHERE false;'";
    let foreign_views: Option<String> = transaction.query_typed_one(query, &[]).await?.get(0);
    ensure!(
        foreign_views.is_none(),
        "these views are not Earmark's, so move them to another schema: {}",
        foreign_views.unwrap_or_default()
    );
    Ok(())
}
