//! `--watch`: a slow sale that a person follows in the console, and joins on the buyer page.

mod script;
pub mod storefront;

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use futures_util::FutureExt;
use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};

use self::script::Part;
pub use self::script::Script;
use super::api::Api;
use super::crowd::{self, Habit};
use super::plan::Plan;
use super::play::Seller;
use super::stage::{Stage, Step};
use super::{Mode, report};
use crate::cli::output;

/// Each of them may keep a connection open.
pub const MAX_BUYERS: u32 = 1000;
/// A fraction of a second on a phone.
const PROOF_OF_WORK: u32 = 1000;
const REPORT_EVERY: Duration = Duration::from_secs(5);

pub struct Show<'a> {
    pub api: &'a Api,
    pub plan: &'a Plan,
    pub mode: Mode,
    pub admit_per_second: Option<u32>,
    pub script: Script,
    pub address: SocketAddr,
    pub shop: &'a str,
    /// The person's own, for the console.
    pub admin_key: String,
}

impl Show<'_> {
    /// Runs until it is interrupted. Answers whether the audit then finds nothing.
    pub async fn run(&self) -> Result<bool> {
        self.api.open_sale(self.plan.units, self.settings().await?).await?;
        output::print(&self.invitation())?;

        let stage = Stage::new(self.plan);
        let crowd = join_all(self.script.parts.iter().map(async |&part| {
            if let Err(error) = self.play(&stage, part).await
                && !self.plan.interrupt.is_cancelled()
            {
                tracing::warn!("a simulated buyer has left: {error:#}");
            }
        }));
        let has_left = AtomicBool::new(false);
        let crowd = crowd.map(|_| has_left.store(true, Ordering::Relaxed));
        let narration = self.narrate(&has_left).inspect(|_| self.plan.interrupt.cancel());
        tokio::join!(crowd, narration).1?;

        let findings = self.api.audit().await?;
        output::print(&format!("\n{}", report::of_audit(&findings)))?;
        Ok(findings.is_empty())
    }

    async fn settings(&self) -> Result<Value> {
        let now = DateTime::<Utc>::deserialize(&self.api.read("time").await.context("cannot read the time")?["now"])?;
        let starts_at = now + self.script.countdown;
        let mut settings = json!({
            "mode": self.mode, "starts_at": starts_at, "hold_seconds": self.script.hold_seconds,
            "proof_of_work": can_prove(self.address).then_some(PROOF_OF_WORK),
            "admit_per_second": self.admit_per_second,
        });
        if self.mode == Mode::Draw {
            settings["draws_at"] = json!(starts_at + self.script.draws_after);
        }
        Ok(settings)
    }

    fn invitation(&self) -> String {
        let Self { address, shop, admin_key, script, .. } = self;
        let pace = self.admit_per_second.map_or_else(String::new, |pace| {
            format!("The queue admits {} a second. The console can change that.\n", report::number(pace.into()))
        });
        format!(
            "A slow sale of {} units opens in {} seconds, in the throwaway shop {shop}.\n\
             {} simulated buyers will come. Come early and wait your turn, and a unit is yours.\n{pace}\n{}{}{}\n{}\
             Ctrl-C ends the demo.\n\n",
            report::number(self.plan.units.into()),
            script.countdown.as_secs(),
            report::number(script.parts.len() as u64),
            report::line("buyer page", format!("http://{address}{}", storefront::PAGE)),
            report::line("console", format!("http://{address}/")),
            report::line("its key", admin_key.clone()),
            remarks(*address),
        )
    }

    async fn play(&self, stage: &Stage, Part { buyer, comes_after, dithers_for }: Part) -> Result<()> {
        stage.pause(self.script.countdown + comes_after).await?;
        let (api, name, mut granted) = (self.api, crowd::name(buyer.number), Vec::new());
        let joins_waitlist = self.mode == Mode::Instant && (buyer.pays || buyer.lets_go());
        for id in buyer.orders(1) {
            let request = || api.enter(&id, &name, self.script.hold_seconds, joins_waitlist);
            if let Some(answer) = stage.ask(buyer.habit, Step::Enter, request).await? {
                granted.push((id, answer.body));
            }
        }
        for (id, mut status) in granted {
            while status.is_queued() {
                let answer = stage.ask(Habit::AsksOnce, Step::Poll, || api.long_poll(&id)).await?;
                status = answer.context("a long poll was refused")?.body;
            }
            // One whose hold has expired already still tries to pay, as people do.
            if matches!(&*status.state, "held" | "expired") {
                stage.pause(dithers_for).await?;
                if buyer.pays {
                    stage.ask(buyer.habit, Step::Confirm, || api.confirm(&id)).await?;
                } else if buyer.lets_go() {
                    stage.ask(buyer.habit, Step::Release, || api.release(&id)).await?;
                }
            }
        }
        Ok(())
    }

    /// Prints the figures as they change, until the interrupt.
    async fn narrate(&self, crowd_has_left: &AtomicBool) -> Result<()> {
        let (started, mut last) = (Instant::now(), String::new());
        let pause = REPORT_EVERY.min(self.script.countdown);
        while self.plan.interrupt.run_until_cancelled(tokio::time::sleep(pause)).await.is_some() {
            let has_left = crowd_has_left.load(Ordering::Relaxed);
            let sale = self.api.sale().await?;
            let [sold, held, available, waiting] =
                ["sold", "held", "available", "waiting"].map(|figure| output::cell(&sale["items"][0][figure]));
            let state = output::cell(&sale["state"]);
            let ending = if has_left { ". The simulated buyers are done" } else { "" };
            let news =
                format!("{state}: {sold} sold, {held} held, {available} available, {waiting} in the queue{ending}");
            if news != last {
                let seconds = started.elapsed().as_secs();
                output::print(&report::line(&format!("{}:{:02}", seconds / 60, seconds % 60), news.clone()))?;
                last = news;
            }
        }
        Ok(())
    }
}

/// Over plain HTTP, browsers give WebCrypto only to pages from their own machine.
fn can_prove(address: SocketAddr) -> bool {
    address.ip().is_loopback()
}

fn remarks(address: SocketAddr) -> String {
    let mut text = String::new();
    if address.ip().is_unspecified() {
        text += &format!("In those addresses, put this machine's name in place of {}.\n", address.ip());
    }
    if !can_prove(address) {
        text += "The sale asks for no proof of work: browsers solve one only over HTTPS or on localhost.\n";
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sale_for_other_machines_needs_no_web_crypto_and_says_so() {
        for (address, remark_count) in [("127.0.0.1:80", 0), ("[::1]:80", 0), ("192.0.2.1:80", 1), ("0.0.0.0:80", 2)] {
            let address = address.parse().unwrap();
            assert_eq!((remarks(address).lines().count(), can_prove(address)), (remark_count, remark_count == 0));
        }
    }
}
