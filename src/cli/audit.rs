use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};
use tokio_postgres::types::Type;

use super::database::DatabaseArgs;
use super::output::{self, JsonArg};
use crate::db::pool::Share;

#[derive(Args)]
pub struct AuditArgs {
    /// The shop to check [default: all of them]
    #[arg(long, env = "EARMARK_SHOP")]
    shop: Option<String>,
    #[command(flatten)]
    output: JsonArg,
}

pub async fn run(database: &DatabaseArgs, args: AuditArgs) -> Result<ExitCode> {
    let database = database.open_existing().await?;
    let sql = "select to_json(a) from earmark.audit($1) a (shop)";
    let rows = database.store.query(Share::Reports, sql, &[(&args.shop, Type::TEXT)]).await?;
    let findings: Vec<Value> = rows.iter().map(|row| row.get(0)).collect();
    args.output.either(&json!({"ok": findings.is_empty(), "findings": findings}), || {
        if findings.is_empty() {
            return output::print("No findings: counters, reservations, limits and the ledger agree.\n");
        }
        output::table(&findings, &["shop", "kind", "detail"])?;
        output::remark("To see what a repair would change: earmark psql -c 'select * from earmark.repair()'");
        Ok(())
    })?;
    Ok(if findings.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
