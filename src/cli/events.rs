use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::database::{DatabaseArgs, ShopArg};
use super::serve::on_signal;
use crate::db::pool::Share;
use crate::store::feed::{Event, Filter, Limit, MAX_POSITION};
use crate::store::{Error, Store};

const PAGE: Limit = Limit { events: 1000, bytes: 1024 * 1024 };
const PAUSE: Duration = Duration::from_millis(100);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// Without `--after`, it starts this many events before the end.
const LOOK_BACK: i64 = 10;

#[derive(Subcommand)]
pub enum EventsCommand {
    /// Print the latest events, then each new one
    Tail(TailArgs),
}

#[derive(Args)]
pub struct TailArgs {
    /// Start after this position [default: ten events before the end]
    #[arg(long, value_name = "POSITION", value_parser = clap::value_parser!(i64).range(0..=MAX_POSITION))]
    after: Option<i64>,
    /// Only these types or groups, such as reservation.confirmed,stock.*
    #[arg(long = "type", value_name = "TYPE")]
    types: Vec<String>,
    /// Only the events of this reservation, SKU or sale
    #[arg(long)]
    subject: Option<String>,
    /// Print each whole CloudEvent, one to a line
    #[arg(long)]
    json: bool,
    /// Exit at the end of the feed
    #[arg(long)]
    no_follow: bool,
    #[command(flatten)]
    shop: ShopArg,
}

pub async fn run(database: &DatabaseArgs, EventsCommand::Tail(args): EventsCommand) -> Result<()> {
    let database = database.open_existing().await?;
    let filter = database.store.filter(&args.types, args.subject.clone()).await?;
    on_signal()?.run_until_cancelled(tail(&database.store, &args, &filter)).await.unwrap_or(Ok(()))
}

async fn tail(store: &Store, args: &TailArgs, filter: &Filter) -> Result<()> {
    let shop = &args.shop.shop;
    let mut newest = store.catch_up(Share::Any, shop).await?;
    let mut after = match args.after {
        Some(after) => after,
        None => store.position_from_end(shop, LOOK_BACK).await?,
    };
    let mut failing = false;
    loop {
        let step = async {
            if after >= newest && !args.no_follow {
                tokio::time::sleep(PAUSE).await;
                newest = store.catch_up(Share::Any, shop).await?;
            }
            store.scan_events(Share::Any, shop, Some(after), filter, PAGE).await
        };
        let page = match step.await {
            Err(Error::Unavailable(cause)) if !args.no_follow => {
                if !std::mem::replace(&mut failing, true) {
                    tracing::warn!(%cause, "cannot read the feed, and will keep trying");
                }
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                continue;
            }
            page => page?,
        };
        (after, failing) = (page.next, false);

        let text: String = page.events.iter().map(|event| line(event, args.json)).collect::<Result<_>>()?;
        match io::stdout().write_all(text.as_bytes()) {
            // The reader has gone, as after `| head`.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            written => written?,
        }
        if args.no_follow && after >= newest {
            break;
        }
    }
    Ok(())
}

fn line(event: &Event, as_json: bool) -> Result<String> {
    #[derive(Deserialize)]
    struct Shown<'a> {
        time: &'a str,
        #[serde(borrow)]
        data: &'a RawValue,
    }

    if as_json {
        return Ok(format!("{}\n", event.json));
    }
    let Shown { time, data } = serde_json::from_str(&event.json)?;
    let kind = event.r#type.trim_start_matches("earmark.");
    // JSON leaves some control characters as they are, and users' text must not steer the terminal.
    Ok(format!("{}  {time}  {kind:21}  {}  {data}", event.position, event.subject).replace(char::is_control, " ")
        + "\n")
}
