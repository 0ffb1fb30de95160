//! `earmark demo`: a whole sale in a throwaway shop, judged by the answers that its buyers got.

mod api;
mod args;
mod buying;
mod crowd;
mod drawing;
mod naive;
mod plan;
mod play;
mod queue;
mod report;
mod server;
mod stage;
mod turns;
mod watch;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::Router;
use serde_json::json;
use tokio_postgres::types::Type;
use url::Url;

use self::api::Api;
pub use self::args::DemoArgs;
use self::args::Mode;
use self::crowd::Crowd;
use self::plan::Plan;
use self::play::HOLD_SECONDS;
use self::report::{Summary, Verdict, number};
use self::server::Server;
use self::watch::{Script, Show};
use super::database::DatabaseArgs;
use super::exit::Fault;
use super::{output, serve};
use crate::db::pool::Share;
use crate::store::{Actor, Call, Error, Store};

pub async fn run(database: &DatabaseArgs, args: DemoArgs) -> Result<ExitCode> {
    let url = args.url().map_err(Fault::Usage)?;
    args.prepare().map_err(Fault::Usage)?;
    let database = database.open().await?;
    let store = &database.store;
    let plan = Plan {
        crowd: Crowd::new(args.buyers(), args.seed),
        units: args.units(),
        connections: args.connections() as usize,
        interrupt: serve::on_signal()?,
        ends_in_json: args.output.json,
    };
    let shop = Actor::command_line(&format!("demo-{}", hex::encode(rand::random::<[u8; 6]>())));
    let name = &shop.shop;

    // Only a shop that this run has made is ever removed.
    ensure!(
        !store.call::<serde_json::Value>(&shop, Call::write("create_shop")).await?.replayed,
        "the shop {name} exists already"
    );
    let demo = Demo { store, shop: &shop, args: &args, plan: &plan };
    let result = match url {
        Some(url) => async { demo.perform(demo.api(&url).await?, &url).await }.await,
        None => demo.host().await,
    };

    if args.keep {
        plan.say(&format!(
            "\nThe shop {name} is kept.\n  a key for it:  earmark keys create --role read --shop {name}\n  \
             to remove it:  earmark psql -c \"{}\"\n",
            removal(name)
        ))?;
    } else if let Err(error) = remove_shop(store, name).await {
        if let Err(first) = result {
            super::output::remark(&format!("error: {first:#}"));
        }
        return Err(error).with_context(|| format!("cannot remove the demo's shop; to do so, run `{}`", removal(name)));
    }
    let summary = result?;
    if args.output.json {
        output::json(&json!(summary))?;
    }
    Ok(if summary.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Demo<'a> {
    store: &'a Store,
    shop: &'a Actor,
    args: &'a DemoArgs,
    plan: &'a Plan,
}

impl Demo<'_> {
    async fn api(&self, url: &Url) -> Result<Arc<Api>> {
        let (admin, checkout) = (self.new_key("admin").await?, self.new_key("checkout").await?);
        Ok(Arc::new(Api::new(url, &admin, &checkout, self.args.watch)?))
    }

    async fn new_key(&self, role: &str) -> Result<String> {
        let answer = self
            .store
            .call::<serde_json::Value>(self.shop, Call::write("create_key").arg("role", role.to_owned()))
            .await?;
        Ok(answer.body["key"].as_str().context("create_key gave no key")?.to_owned())
    }

    /// Plays on a server of the demo's own.
    async fn host(&self) -> Result<Summary> {
        let &Self { store, shop, args, plan } = self;
        let wanted = args.listen.as_deref().unwrap_or("127.0.0.1:0");
        let listener = serve::listen(wanted)
            .await
            .with_context(|| format!("cannot listen on {wanted} (--listen sets another address)"))?;
        let address = listener.local_addr()?;
        let url = server::own_url(address)?;
        let api = self.api(&url).await?;
        let admin_key = if args.watch { Some(self.new_key("admin").await?) } else { None };

        let storefront = if args.watch { watch::storefront::router(api.clone()) } else { Router::new() };
        let server = Server::start(store, &shop.shop, listener, storefront);
        let result = match admin_key {
            Some(admin_key) => {
                let script = Script::new(&plan.crowd, plan.units, args.mode, args.seconds(), args.seed);
                let &DemoArgs { mode, admit_per_second, .. } = args;
                let show =
                    Show { api: &api, plan, mode, admit_per_second, script, address, shop: &shop.shop, admin_key };
                show.run().await.map(|ok| Summary { ok, ..Summary::default() })
            }
            None => self.perform(api, &url).await,
        };
        server.stop().await;
        result
    }

    async fn perform(&self, api: Arc<Api>, url: &Url) -> Result<Summary> {
        let (plan, mode, shop) = (self.plan, self.args.mode, &self.shop.shop);
        let mut settings = json!({"mode": mode, "hold_seconds": HOLD_SECONDS});
        if mode == Mode::Draw {
            settings["draws_at"] = json!(drawing::FAR_AHEAD);
        }
        api.open_sale(plan.units, settings).await?;
        plan.say(&self.introduction())?;

        let mut read_then_write = None;
        if self.args.compare {
            plan.say("\nRead-then-write SQL (read the stock, check it, write it back)\n")?;
            let record = naive::play_in_schema(self.store, format!("earmark_{}", shop.replace('-', "_")), plan).await?;
            plan.say(&report::of_naive(read_then_write.insert(Verdict::new(plan, &record))))?;
        }

        plan.say(&format!("\nEarmark, at {} in the throwaway shop {shop}\n", url.as_str().trim_end_matches('/')))?;
        let record = match mode {
            Mode::Instant => play::play(api.clone(), plan).await?,
            Mode::Queue | Mode::Draw => queue::play(api.clone(), plan, mode).await?,
        };
        let (verdict, findings) = (Verdict::new(plan, &record), api.audit().await?);
        plan.say(&report::of_earmark(&verdict, &record, &findings))?;
        Ok(Summary {
            ok: verdict.is_right(&findings),
            shop: shop.clone(),
            earmark: Some(verdict),
            read_then_write,
            findings,
        })
    }

    fn introduction(&self) -> String {
        let (unpaid, order) = match self.args.mode {
            Mode::Instant => ("their holds expire", ""),
            Mode::Queue => ("they let go, or their holds expire", "All queue, and then long-poll for their turn.\n"),
            Mode::Draw => {
                ("they let go, or their holds expire", "All enter a draw, and then long-poll for their turn.\n")
            }
        };
        format!(
            "Units: {}. Buyers: {}, limited to one unit each, over {} connections.\n{order}\
             Some retry, some double-click, and some never pay: {unpaid} after {HOLD_SECONDS} seconds.\n",
            number(self.plan.units.into()),
            number(self.plan.crowd.size().into()),
            number(self.plan.connections as u64),
        )
    }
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
