//! The statements of an upgrade, in the order that keeps its pause short.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::{Context, Result};
use chrono::Utc;
use refinery::Migration;
use tokio_postgres::Transaction;
use tokio_postgres::types::Type;

use super::pause;
use super::standing::{SQL, SQL_CHECKSUM, SQL_REVISION};

const HISTORY: &str = "
    do $$ begin if to_regnamespace('earmark_core') is null then create schema earmark_core; end if; end $$;
    create table if not exists migrations (version integer primary key, name text, applied_on text, checksum text)";

/// Returns when the pause began. Tables and functions change in one commit, since a function that
/// builds a row fails on a type that has gained a column.
pub async fn upgrade(transaction: &Transaction<'_>, migrations: &[Migration]) -> Result<Instant> {
    let mut paused_at = Instant::now();
    if migrations.is_empty() {
        keep_out_grants(transaction).await?;
    } else {
        pause::begin(transaction, true).await?;
        transaction.batch_execute(HISTORY).await?;
    }
    for migration in migrations {
        apply(transaction, migration).await.with_context(|| format!("the migration {migration} failed"))?;
    }

    let (functions, views) = split(SQL, &existing_views(transaction).await?);
    transaction.batch_execute(&functions).await?;
    let record = format!("update installation set sql_revision = {SQL_REVISION}, sql_checksum = '{SQL_CHECKSUM}'");
    transaction.batch_execute(&record).await?;

    if migrations.is_empty() {
        paused_at = Instant::now();
        pause::begin(transaction, false).await?;
    }
    transaction.batch_execute(&views).await?;
    // On Citus, a grantee's access rests on the text of the views.
    transaction.batch_execute("select renew_privileges()").await?;
    Ok(paused_at)
}

pub async fn seal(transaction: &Transaction<'_>) -> Result<()> {
    keep_out_grants(transaction).await?;
    Ok(transaction.batch_execute("select seal()").await?)
}

/// Of two transactions that change a function or its privileges, the second would fail.
async fn keep_out_grants(transaction: &Transaction<'_>) -> Result<()> {
    transaction.batch_execute("set local lock_timeout = '2s'").await?;
    Ok(transaction.batch_execute("lock table grants in share mode").await?)
}

/// refinery's own runner would commit, and name a statement, which old poolers refuse.
async fn apply(transaction: &Transaction<'_>, migration: &Migration) -> Result<()> {
    // With a SET in the migration, Citus would pass all of its text on to the nodes.
    let passing_on = |mode: &str| format!("set local citus.propagate_set_commands = '{mode}'");
    for script in [&passing_on("none"), migration.sql().unwrap_or_default(), &passing_on("local")] {
        transaction.batch_execute(script).await?;
    }
    let (version, name) = (migration.version(), migration.name());
    let (now, checksum) = (Utc::now().to_rfc3339(), migration.checksum().to_string());
    let params =
        [(&version as _, Type::INT4), (&name as _, Type::TEXT), (&now as _, Type::TEXT), (&checksum as _, Type::TEXT)];
    transaction.query_typed("insert into migrations values ($1, $2, $3, $4)", &params).await?;
    Ok(())
}

/// By their names in `sql/`, where the private ones have no schema.
async fn existing_views(transaction: &Transaction<'_>) -> Result<HashSet<String>> {
    let query = "select case when schemaname = 'earmark' then 'earmark.' else '' end || viewname
                 from pg_views where schemaname in ('earmark', 'earmark_core')";
    Ok(transaction.query_typed(query, &[]).await?.iter().map(|row| row.get(0)).collect())
}

/// Replacing a function holds up nobody, but replacing a view shuts its readers out until the commit.
/// So the statements on views that exist already form a second script, to be run last.
fn split(script: &str, views: &HashSet<String>) -> (String, String) {
    let (mut first, mut last) = (String::new(), String::new());
    for statement in script.split_inclusive(";\n") {
        let head = statement.lines().find(|line| !line.is_empty() && !line.starts_with("--")).unwrap_or_default();
        let name_after = |words: &str| head.strip_prefix(words)?.split(' ').next();
        let view = (name_after("create or replace view ").or_else(|| name_after("comment on view ")))
            .or_else(|| Some(name_after("comment on column ")?.rsplit_once('.')?.0));
        let part = if view.is_some_and(|view| views.contains(view)) { &mut last } else { &mut first };
        part.push_str(statement);
    }
    (first, last)
}
