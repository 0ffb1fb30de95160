use anyhow::{Result, ensure};
use clap::Subcommand;
use serde_json::Value;
use tokio_postgres::types::Type;

use super::database::{DatabaseArgs, ShopArg};
use super::output::{self, JsonArg};
use crate::db::pool::Share;
use crate::store::keys::KEY_CACHE_LIFE;
use crate::store::{Actor, Call, time};

#[derive(Subcommand)]
pub enum KeysCommand {
    /// Make a key and print it. It is not shown again
    Create {
        /// What the key may do
        #[arg(long, value_parser = ["admin", "checkout", "stock", "read", "metrics"])]
        role: String,
        /// What it is for. The ledger shows this
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        shop: ShopArg,
        #[command(flatten)]
        output: JsonArg,
    },
    /// List a shop's keys, without their secrets
    List {
        #[command(flatten)]
        shop: ShopArg,
        #[command(flatten)]
        output: JsonArg,
    },
    /// Revoke a key. When this returns, every process refuses it
    Revoke {
        /// The key's id, as `earmark keys list` shows it
        id: String,
        #[command(flatten)]
        shop: ShopArg,
        #[command(flatten)]
        output: JsonArg,
    },
}

pub async fn run(database: &DatabaseArgs, command: KeysCommand) -> Result<()> {
    let database = match command {
        KeysCommand::Create { .. } => database.open().await?,
        _ => database.open_existing().await?,
    };
    let store = &database.store;
    match command {
        KeysCommand::Create { role, name, shop, output } => {
            let call = Call::write("create_key").arg("role", role).opt("name", name);
            let key = store.call::<Value>(&Actor::command_line(&shop.shop), call).await?.body;
            output::remark(&format!(
                "Made the {} key with the id {}. Keep it: it is shown only this once.",
                output::cell(&key["role"]),
                output::cell(&key["id"])
            ));
            output.say(&key, &output::cell(&key["key"]))?;
        }
        KeysCommand::List { shop: ShopArg { shop }, output } => {
            store.check_shop(&shop).await?;
            let sql = "select to_json(k) from earmark.api_keys k where shop = $1 order by created_at";
            let mut keys: Vec<Value> =
                store.query(Share::Reads, sql, &[(&shop, Type::TEXT)]).await?.iter().map(|row| row.get(0)).collect();
            keys.iter_mut().for_each(time::rewrite_in_utc);
            output.list(&keys, &["id", "role", "name", "created_at", "revoked_at"])?;
        }
        KeysCommand::Revoke { id, shop, output } => {
            // Postgres may log what it is sent.
            ensure!(!id.starts_with("em_"), "that is a key: revoke it by its id, which `earmark keys list` shows");
            let mut answer =
                store.call::<Value>(&Actor::command_line(&shop.shop), Call::write("revoke_key").arg("id", id)).await?;
            time::rewrite_in_utc(&mut answer.body);
            tokio::time::sleep(KEY_CACHE_LIFE).await;
            output.say(&answer.body, "Revoked.")?;
        }
    }
    Ok(())
}
