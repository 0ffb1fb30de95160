//! Plays the crowd against a seller that answers at once, and records the answers.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::crowd::{self, Buyer};
use super::plan::{Figures, Plan};
use super::stage::{Answer, Record, Stage, Step};
use crate::cli::output;

pub const HOLD_SECONDS: u64 = 2;
const EXPIRY_TIMEOUT: Duration = Duration::from_secs(HOLD_SECONDS + 10);

pub trait Seller: Send + Sync + 'static {
    fn reserve(&self, id: &str, buyer: &str) -> impl Future<Output = Result<Answer>> + Send;
    fn confirm(&self, id: &str) -> impl Future<Output = Result<Answer>> + Send;
    fn figures(&self) -> impl Future<Output = Result<Figures>> + Send;
}

pub async fn play<S: Seller>(seller: Arc<S>, plan: &Plan) -> Result<Record> {
    let game = Arc::new(Game { seller, stage: Stage::new(plan) });
    let stage = &game.stage;
    stage.time_rush(game.round(1, plan.crowd.everyone())).await?;

    wait_for_expiries(stage, &*game.seller).await?;
    for round in 2.. {
        let paid = stage.record().paid.clone();
        let missing = plan.demand().saturating_sub(paid.len());
        if missing == 0 {
            break;
        }
        // More come back than there are units, so that these are raced for as well.
        let winners: HashSet<u32> = paid.iter().copied().collect();
        let back = plan.crowd.payers().filter(|buyer| !winners.contains(&buyer.number)).take(3 * missing);
        game.round(round, back.collect()).await?;
        wait_for_expiries(stage, &*game.seller).await?;
        if stage.record().paid.len() == paid.len() {
            break;
        }
    }
    Ok(stage.take_record())
}

/// Records the figures once nothing is held, or as they stand when that is long overdue.
pub async fn wait_for_expiries(stage: &Stage, seller: &impl Seller) -> Result<()> {
    let (_spinner, started) = (output::progress("unpaid holds are lapsing"), Instant::now());
    loop {
        let figures = seller.figures().await?;
        if figures.held == 0 || started.elapsed() > EXPIRY_TIMEOUT {
            stage.record().figures = figures;
            return Ok(());
        }
        stage.pause(Duration::from_millis(200)).await?;
    }
}

struct Game<S> {
    seller: Arc<S>,
    stage: Stage,
}

impl<S: Seller> Game<S> {
    async fn round(self: &Arc<Self>, round: u32, buyers: Vec<Buyer>) -> Result<()> {
        let (game, who) = (self.clone(), if round == 1 { "buyers" } else { "buyers who came back" });
        self.stage.each(buyers, who, move |buyer| game.clone().visit(round, buyer)).await.map(drop)
    }

    async fn visit(self: Arc<Self>, round: u32, buyer: Buyer) -> Result<()> {
        let (stage, name) = (&self.stage, crowd::name(buyer.number));
        let mut held = Vec::new();
        for id in buyer.orders(round) {
            if stage.ask(buyer.habit, Step::Reserve, || self.seller.reserve(&id, &name)).await?.is_some() {
                held.push(id);
            }
        }
        for id in &held {
            if buyer.pays && stage.ask(buyer.habit, Step::Confirm, || self.seller.confirm(id)).await?.is_some() {
                stage.record().paid.push(buyer.number);
            } else {
                stage.record().unpaid += 1;
            }
        }
        Ok(())
    }
}
