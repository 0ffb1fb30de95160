//! Runs one workload against several contenders, in interleaved rounds, and compares their rates.

use anyhow::{Context, Result};

use crate::contender::Contender;
use crate::sample::{Sample, Series, Spread};
use crate::stage::{Stage, Turn};

/// Finds each rival's best pool for this workload, then runs the rounds.
pub async fn tuned(
    stage: &Stage,
    contenders: &[Contender],
    play: impl AsyncFn(Turn) -> Result<Sample>,
) -> Result<Vec<Series>> {
    let mut entrants = Vec::new();
    for &contender in contenders {
        let (mut turn, mut series) = entrant(stage, contender);
        if stage.options.pool.is_none() && !stage.options.no_sweep {
            series.sweep = sweep(stage, turn, &play).await?;
        }
        if let Some(&(best, _)) = series.sweep.iter().max_by(|a, b| a.1.total_cmp(&b.1)) {
            turn.pool = best;
        }
        series.pool = (!contender.pool_sizes().is_empty()).then_some(turn.pool);
        entrants.push((turn, series));
    }
    rounds(stage, entrants, play).await
}

/// For a workload in which the pool makes no difference.
pub async fn untuned(
    stage: &Stage,
    contenders: &[Contender],
    play: impl AsyncFn(Turn) -> Result<Sample>,
) -> Result<Vec<Series>> {
    let entrants = contenders.iter().map(|&one| entrant(stage, one));
    rounds(stage, entrants.collect(), play).await
}

fn entrant(stage: &Stage, contender: Contender) -> (Turn, Series) {
    let series = Series::new(contender.label());
    (Turn::untuned(stage, contender), series)
}

async fn sweep(stage: &Stage, turn: Turn, play: &impl AsyncFn(Turn) -> Result<Sample>) -> Result<Vec<(usize, f64)>> {
    let label = turn.contender.label();
    let sizes = turn.contender.pool_sizes().iter();
    let mut rates = Vec::new();
    for &pool in sizes.take(stage.options.size(usize::MAX, 2)) {
        let short = Turn { pool, warm_up: turn.warm_up / 3, duration: turn.duration / 4, ..turn };
        let rate = play(short).await.context(label)?.per_second;
        eprintln!("  {label}, trying a pool of {pool}: {rate:.0} a second");
        rates.push((pool, rate));
    }
    Ok(rates)
}

async fn rounds(
    stage: &Stage,
    mut entrants: Vec<(Turn, Series)>,
    play: impl AsyncFn(Turn) -> Result<Sample>,
) -> Result<Vec<Series>> {
    let count = entrants.len();
    for round in 0..stage.options.rounds(3) {
        // Each round starts one contender later, so that none is always first.
        for place in 0..count {
            let (turn, series) = &mut entrants[(round + place) % count];
            series.push(play(*turn).await.context(turn.contender.label())?);
        }
    }
    Ok(entrants.into_iter().map(|(_, series)| series).collect())
}

/// `None` where either of them was left out.
pub fn ratio(all: &[Series], ours: Contender, theirs: Contender) -> Option<Spread> {
    let find = |contender: Contender| all.iter().find(|series| series.label == contender.label());
    Some(find(ours)?.over(find(theirs)?))
}
