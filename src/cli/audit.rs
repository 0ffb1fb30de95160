use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::Value;
use tokio_postgres::types::Type;

use super::database::DatabaseArgs;
use super::output;
use crate::db::pool::Share;

#[derive(Args)]
pub struct AuditArgs {
    /// The shop to check [default: all of them]
    #[arg(long, env = "EARMARK_SHOP")]
    shop: Option<String>,
}

pub async fn run(database: &DatabaseArgs, args: AuditArgs) -> Result<ExitCode> {
    let database = database.open().await?;
    let sql = "select json_build_object('shop', shop_name, 'kind', kind, 'detail', detail) from earmark.audit($1)";
    let rows = database.store.query(Share::Reports, sql, &[(&args.shop, Type::TEXT)]).await?;
    if rows.is_empty() {
        output::print("No findings: counters, reservations, limits and the ledger agree.\n")?;
        return Ok(ExitCode::SUCCESS);
    }
    output::table(&rows.iter().map(|row| row.get(0)).collect::<Vec<Value>>(), &["shop", "kind", "detail"])?;
    eprintln!("To see what a repair would change: earmark psql -c 'select * from earmark.repair()'");
    Ok(ExitCode::FAILURE)
}
