use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::database::DatabaseArgs;
use super::output::{self, JsonArg};
use crate::store::{Actor, Call};

#[derive(Args)]
pub struct ResumeArgs {
    /// The shop to resume [default: all of them]
    #[arg(long, env = "EARMARK_SHOP")]
    shop: Option<String>,
    #[command(flatten)]
    output: JsonArg,
}

pub async fn run(database: &DatabaseArgs, args: ResumeArgs) -> Result<()> {
    let database = database.open_existing().await?;
    let shops = match args.shop {
        Some(shop) => vec![shop],
        None => database.store.stopped_shops().await?,
    };
    let mut resumed: Vec<Value> = Vec::new();
    for shop in shops {
        let answer =
            database.store.call::<Value>(&Actor::command_line(&shop), Call::write("resume_after_restore")).await?;
        if !answer.replayed {
            resumed.push(json!({"shop": shop, "sales": answer.body["sales"], "endpoints": answer.body["endpoints"]}));
        }
    }
    Ok(args.output.either(&json!({"data": resumed}), || match resumed[..] {
        [] => output::print("No restore or failover has stopped anything.\n"),
        _ => output::table(&resumed, &["shop", "sales", "endpoints"]),
    })?)
}
