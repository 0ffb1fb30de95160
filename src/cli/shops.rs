use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use super::database::DatabaseArgs;
use super::output::JsonArg;
use crate::db::pool::Share;
use crate::store::{Actor, Call, time};

#[derive(Subcommand)]
pub enum ShopsCommand {
    /// Create a shop. `earmark keys create --shop NAME` then makes its keys
    Create {
        /// The shop's name
        name: String,
        #[command(flatten)]
        output: JsonArg,
    },
    /// List the shops
    List(JsonArg),
    /// Delete a whole shop for good, with its ledger, events and keys
    Delete {
        /// The shop's name
        name: String,
        /// Its name, a second time
        #[arg(long, value_name = "NAME")]
        confirm: Option<String>,
        #[command(flatten)]
        output: JsonArg,
    },
}

pub async fn run(database: &DatabaseArgs, command: ShopsCommand) -> Result<()> {
    match command {
        ShopsCommand::Create { name, output } => {
            let database = database.open().await?;
            let answer = database.store.call::<Value>(&Actor::command_line(&name), Call::write("create_shop")).await?;
            let outcome = if answer.replayed { "exists already" } else { "is created" };
            output.say(&json!({"shop": name, "created": !answer.replayed}), &format!("The shop {name} {outcome}."))?;
        }
        ShopsCommand::Delete { name, confirm, output } => {
            let database = database.open_existing().await?;
            let call = Call::report("delete_shop").arg("confirm", confirm);
            let answer = database.store.call::<Value>(&Actor::command_line(&name), call).await?;
            let outcome = if name == "default" { "is empty, and has no keys" } else { "is deleted" };
            output.say(&answer.body, &format!("The shop {name} {outcome}."))?;
        }
        ShopsCommand::List(output) => {
            let database = database.open_existing().await?;
            let rows =
                database.store.query(Share::Reads, "select to_json(s) from earmark.shops s order by shop", &[]).await?;
            let mut shops: Vec<Value> = rows.iter().map(|row| row.get(0)).collect();
            shops.iter_mut().for_each(time::rewrite_in_utc);
            output.list(&shops, &["shop", "created_at"])?;
        }
    }
    Ok(())
}
