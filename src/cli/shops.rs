use anyhow::Result;
use clap::Subcommand;
use serde_json::Value;

use super::database::DatabaseArgs;
use super::output;
use crate::db::pool::Share;
use crate::store::{Actor, Call, time};

#[derive(Subcommand)]
pub enum ShopsCommand {
    /// Create a shop. `earmark keys create --shop NAME` then makes its keys
    Create { name: String },
    /// List the shops
    List,
}

pub async fn run(database: &DatabaseArgs, command: ShopsCommand) -> Result<()> {
    let database = database.open().await?;
    match command {
        ShopsCommand::Create { name } => {
            let answer = database.store.call(&Actor::command_line(&name), Call::write("create_shop")).await?;
            output::print(&format!(
                "The shop {name} {}.\n",
                if answer.replayed { "exists already" } else { "is created" }
            ))?;
        }
        ShopsCommand::List => {
            let rows =
                database.store.query(Share::Reads, "select to_json(s) from earmark.shops s order by shop", &[]).await?;
            let mut shops: Vec<Value> = rows.iter().map(|row| row.get(0)).collect();
            shops.iter_mut().for_each(time::rewrite_in_utc);
            output::table(&shops, &["shop", "created_at"])?;
        }
    }
    Ok(())
}
