//! Two API processes, whose batches compete for the same item.

use anyhow::Result;

use super::{CONNECTIONS, hot};
use crate::comparison::{self, ratio};
use crate::contender::Contender::{Earmark, EarmarkTwice};
use crate::report::{Goal, Section};
use crate::stage::Stage;

pub async fn run(stage: &Stage) -> Result<Section> {
    let play = async |turn| hot::play(stage, turn, CONNECTIONS).await;
    let rates = comparison::untuned(stage, &[EarmarkTwice, Earmark], play).await?;
    let goal = Goal::ratio("rate ÷ one process", ratio(&rates, EarmarkTwice, Earmark));
    Ok(Section {
        title: "Two API processes".into(),
        method: format!(
            "Holds of one hot item, with {CONNECTIONS} connections split between two processes on \
             one database. Both run their workers."
        ),
        goals: vec![goal.floor(0.7).aim(1.0)],
        rates,
        ..Section::default()
    })
}
