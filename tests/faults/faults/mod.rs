//! The kinds of fault, and their schedule. A round has a fault of the database, one around it, or both.

mod around;
mod database;
pub mod loss;
pub mod upgrade;

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

use crate::system::cluster::Cluster;
use crate::system::services::Services;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Kind {
    KillApi,
    KillWorker,
    PauseApi,
    PauseWorker,
    CutApiRequests,
    CutApiAnswers,
    CutDatabaseRequests,
    CutDatabaseAnswers,
    SlowDatabaseLink,
    // From here on, they are faults of the database.
    KillBackend,
    KillPostgres,
    PauseBackend,
    PausePostgres,
    PauseStandby,
    FullDisk,
    KillPooler,
    SlowStandbyLink,
    ClockJumps,
    PromoteOverFrozen,
    PromoteOverRunning,
    PromoteAfterCancels,
    PromoteAfterRestart,
    // These two have a round to themselves. The second loses answers, so it comes once, after all else.
    FreezeDuringStart,
    PromoteAsynchronous,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

#[derive(Clone, Copy)]
pub struct Fault {
    pub kind: Kind,
    length: Duration,
    /// Picks among the processes that it could strike.
    choice: usize,
}

#[derive(Default)]
pub struct Round {
    around: Option<Fault>,
    database: Option<Fault>,
}

/// Deals from a shuffled deck of the kinds, and from another when that is used up.
pub fn schedule(kinds: &[Kind], count: usize, random: &mut SmallRng) -> Vec<Round> {
    let mut rounds: Vec<Round> = Vec::new();
    let mut deck: Vec<Kind> = kinds.iter().copied().filter(|kind| *kind != Kind::PromoteAsynchronous).collect();
    let count = if deck.is_empty() { 0 } else { count - (kinds.len() - deck.len()) };
    for dealt in (0..count).step_by(deck.len().max(1)) {
        deck.shuffle(random);
        let first = rounds.len();
        for &kind in deck.iter().take(count - dealt) {
            // Some outlast every timeout of a few seconds. The first deck has none, to keep the short run short.
            let millis = if dealt > 0 && random.random_bool(0.08) { 4000 } else { random.random_range(400..1200) };
            let fault = Fault { kind, length: Duration::from_millis(millis), choice: random.random::<u16>().into() };
            let may_overlap = random.random_bool(0.9) && kind != Kind::FreezeDuringStart;
            let open = rounds[first..].iter_mut().filter(|round| round.kinds().all(|k| k != Kind::FreezeDuringStart));
            let partner = open.map(|round| round.place_for(kind)).find(|place| place.is_none());
            match partner {
                Some(place) if may_overlap => *place = Some(fault),
                _ => *rounds.push_mut(Round::default()).place_for(kind) = Some(fault),
            }
        }
    }
    rounds
}

impl Round {
    fn place_for(&mut self, kind: Kind) -> &mut Option<Fault> {
        if kind < Kind::KillBackend { &mut self.around } else { &mut self.database }
    }

    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        [self.around, self.database].into_iter().flatten().map(|fault| fault.kind)
    }

    /// Ends as soon as the database takes writes again and every process has been started or woken.
    pub async fn play(&self, cluster: &mut Cluster, services: &mut Services) -> Result<()> {
        if let Some(fault @ Fault { kind: Kind::FreezeDuringStart, .. }) = self.database {
            around::restart(fault, services, cluster).await?;
        }
        let harm = match self.around {
            Some(fault) => Some(around::strike(fault, services, cluster.client_proxies()).await?),
            None => None,
        };
        let around = async {
            if let Some(harm) = harm {
                harm.wear_off().await;
            }
            Ok(())
        };
        let database = async {
            match self.database {
                Some(fault) => database::play(fault, cluster).await,
                None => Ok(()),
            }
        };
        tokio::try_join!(around, database)?;
        services.start_the_dead()
    }
}

impl fmt::Display for Round {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.kinds().map(|kind| kind.to_string()).collect::<Vec<_>>().join(" + "))
    }
}
