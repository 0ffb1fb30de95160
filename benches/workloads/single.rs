//! One connection: nothing to batch, so this is the cost of a lone call.

use anyhow::Result;

use super::hot;
use crate::comparison::{self, ratio};
use crate::contender::Contender::{self, ConditionalUpdate, Earmark, LuaFsync};
use crate::report::{Figure, Section};
use crate::stage::{Stage, Turn};

pub async fn run(stage: &Stage) -> Result<Section> {
    let usual = [Earmark, ConditionalUpdate, LuaFsync];
    let contenders = stage.contenders(&usual, &Contender::DESIGNS);
    // A lone caller is served best by one connection that stays warm.
    let play = async |turn| hot::play(stage, Turn { pool: 1, ..turn }, 1).await;
    let rates = comparison::untuned(stage, &contenders, play).await?;
    let measured = ratio(&rates, Earmark, ConditionalUpdate);
    let figure = Figure::ratio("rate ÷ conditional update", measured);
    Ok(Section {
        title: "One connection".into(),
        method: "Holds of one hot item, each sent when the last is answered.".into(),
        figures: vec![figure],
        rates,
        ..Section::default()
    })
}
