//! `earmark demo`: a whole sale in a throwaway shop, judged by the answers that its buyers got.

mod api;
mod crowd;
mod naive;
mod play;
mod report;
mod server;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::builder::BoolishValueParser;
use clap::{Args, value_parser};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio_postgres::types::Type;
use url::Url;

use self::api::Api;
use self::crowd::Crowd;
use self::play::{HOLD_SECONDS, Plan, play};
use self::report::{Verdict, number};
use self::server::Server;
use super::database::DatabaseArgs;
use super::{output, serve};
use crate::db::pool::Share;
use crate::store::{Actor, Call, Error, Store};

#[derive(Args)]
pub struct DemoArgs {
    /// Units on sale, 1 to 1,000,000
    #[arg(long, env = "EARMARK_DEMO_UNITS", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=1_000_000))]
    units: u32,
    /// Buyers who each want one, 1 to 10,000,000
    #[arg(long, env = "EARMARK_DEMO_BUYERS", default_value_t = 50_000, value_parser = value_parser!(u32).range(1..=10_000_000))]
    buyers: u32,
    /// Requests under way at once, 2 to 10,000
    #[arg(long, env = "EARMARK_DEMO_CONNECTIONS", default_value_t = 256, value_parser = value_parser!(u16).range(2..=10_000))]
    connections: u16,
    /// Decides how each buyer behaves. Who wins is still a race
    #[arg(long, env = "EARMARK_DEMO_SEED", default_value_t = 1)]
    seed: u64,
    /// First play the same crowd against read-then-write SQL, in a throwaway schema
    #[arg(long, env = "EARMARK_DEMO_COMPARE", value_parser = BoolishValueParser::new())]
    compare: bool,
    /// A running Earmark (http or https) with the same DATABASE_URL [default: a server of the demo's own]
    #[arg(long, env = "EARMARK_DEMO_URL", hide_env_values = true)]
    url: Option<String>,
    /// Keep the demo's shop, to look at afterwards
    #[arg(long, env = "EARMARK_DEMO_KEEP", value_parser = BoolishValueParser::new())]
    keep: bool,
}

pub async fn run(database: &DatabaseArgs, args: DemoArgs) -> Result<ExitCode> {
    let url = args.url.as_deref().filter(|url| !url.trim().is_empty()).map(server_url).transpose()?;
    allow_connections(args.connections)?;
    let database = database.open().await?;
    let store = &database.store;
    let plan = Arc::new(Plan {
        crowd: Crowd::new(args.buyers, args.seed),
        units: args.units,
        connections: args.connections.into(),
        interrupt: serve::on_signal()?,
    });
    let token = hex::encode(rand::random::<[u8; 6]>());
    let shop = Actor::command_line(&format!("demo-{token}"));
    let name = &shop.shop;

    // Only a shop that this run has made is ever removed.
    ensure!(!store.call(&shop, Call::write("create_shop")).await?.replayed, "the shop {name} exists already");
    let result = async {
        let server = match url {
            Some(url) => Server::running_at(url),
            None => Server::start(store, name).await?,
        };
        let schema = args.compare.then(|| format!("earmark_demo_{token}"));
        let result = perform(store, &shop, &server.url, schema, &plan).await;
        server.stop().await;
        result
    }
    .await;

    if args.keep {
        output::print(&format!(
            "\nThe shop {name} is kept.\n  a key for it:  earmark keys create --role read --shop {name}\n  \
             to remove it:  earmark psql -c \"{}\"\n",
            removal(name)
        ))?;
    } else if let Err(error) = remove_shop(store, name).await {
        if let Err(first) = result {
            eprintln!("error: {first:#}");
        }
        return Err(error).with_context(|| format!("cannot remove the demo's shop; to do so, run `{}`", removal(name)));
    }
    Ok(if result? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Answers whether Earmark got everything right.
async fn perform(
    store: &Store,
    shop: &Actor,
    url: &Url,
    naive_schema: Option<String>,
    plan: &Arc<Plan>,
) -> Result<bool> {
    let api = Arc::new(Api::new(url, &new_key(store, shop, "admin").await?, &new_key(store, shop, "checkout").await?)?);
    api.open_sale(plan.units).await?;
    output::print(&format!(
        "Units: {}. Buyers: {}, limited to one unit each, over {} connections.\n\
         Some retry, some double-click, and some never pay: their holds lapse after {HOLD_SECONDS} seconds.\n",
        number(plan.units.into()),
        number(plan.crowd.size().into()),
        number(plan.connections as u64),
    ))?;

    if let Some(schema) = naive_schema {
        output::print("\nRead-then-write SQL (read the stock, check it, write it back)\n")?;
        let record = naive::play_in_schema(store, schema, plan).await?;
        output::print(&report::of_naive(&Verdict::new(plan, &record)))?;
    }

    output::print(&format!(
        "\nEarmark, at {} in the throwaway shop {}\n",
        url.as_str().trim_end_matches('/'),
        shop.shop
    ))?;
    let record = play(api.clone(), plan).await?;
    let (verdict, findings) = (Verdict::new(plan, &record), api.audit().await?);
    output::print(&report::of_earmark(&verdict, &record, &findings))?;
    Ok(verdict.is_right(&findings))
}

async fn new_key(store: &Store, shop: &Actor, role: &str) -> Result<String> {
    let answer = store.call(shop, Call::write("create_key").arg("role", role.to_owned())).await?;
    Ok(answer.body["key"].as_str().context("create_key gave no key")?.to_owned())
}

fn removal(shop: &str) -> String {
    format!("select earmark_core.drop_shop('{shop}')")
}

async fn remove_shop(store: &Store, shop: &str) -> Result<(), Error> {
    let mut tries = 1;
    loop {
        match store.query(Share::Reports, "select earmark_core.drop_shop($1)", &[(&shop, Type::TEXT)]).await {
            // Another process's workers may be in the shop.
            Err(Error::Contended | Error::Unavailable(_)) if tries < 5 => tries += 1,
            result => return result.map(drop),
        }
    }
}

/// No error repeats the text, which may hold a password.
fn server_url(text: &str) -> Result<Url> {
    const FORM: &str = "--url must be an http or https address, such as http://127.0.0.1:8080";
    let url = Url::parse(text).context(FORM)?;
    ensure!(matches!(url.scheme(), "http" | "https"), FORM);
    ensure!(
        url.username().is_empty() && url.password().is_none() && url.query().is_none() && url.fragment().is_none(),
        "--url takes no user, password, query or fragment: the demo makes its own keys"
    );
    Ok(url)
}

/// Both ends of each connection may be in this process.
fn allow_connections(connections: u16) -> Result<()> {
    let needed = 2 * nix::libc::rlim_t::from(connections) + 256;
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    ensure!(needed <= hard, "--connections {connections} needs {needed} open files, and `ulimit -Hn` allows {hard}");
    Ok(setrlimit(Resource::RLIMIT_NOFILE, soft.max(needed), hard)?)
}
