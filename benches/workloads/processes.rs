//! Two API processes, whose batches compete for the same item.

use anyhow::Result;

use super::{CONNECTIONS, hot};
use crate::comparison::{self, ratio};
use crate::contender::Contender::{Earmark, EarmarkTwice};
use crate::report::{Figure, Section};
use crate::stage::Stage;

pub async fn run(stage: &Stage) -> Result<Section> {
    let play = async |turn| hot::play(stage, turn, CONNECTIONS).await;
    let rates = comparison::untuned(stage, &[EarmarkTwice, Earmark], play).await?;
    let figure = Figure::ratio("rate ÷ one process", ratio(&rates, EarmarkTwice, Earmark));
    Ok(Section {
        title: "Two API processes".into(),
        method: format!(
            "Holds of one hot item, with {CONNECTIONS} connections split between two processes on \
             one database. Both run their workers."
        ),
        figures: vec![figure],
        rates,
        ..Section::default()
    })
}
