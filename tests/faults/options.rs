use std::path::PathBuf;

use clap::{Parser, ValueEnum, value_parser};

use crate::faults::Kind;
use crate::sabotage::Sabotage;

/// Runs a shop on Earmark through faults, and checks every answer against the database and the events.
#[derive(Parser)]
#[command(bin_name = "cargo test --test faults --")]
pub struct Options {
    /// It fixes the faults and each client's choices, though not their timing
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// How many faults [default: one of each kind]
    #[arg(long, value_parser = value_parser!(u16).range(1..=10_000))]
    faults: Option<u16>,
    /// The least number of requests that are done or refused, retries aside. The faults are spread over them
    #[arg(long, default_value_t = 6000, value_parser = value_parser!(u64).range(..=100_000_000))]
    pub operations: u64,
    /// Buyers at a time [default: one for every 1,250 operations, from 48 to 800]
    #[arg(long, value_parser = value_parser!(u16).range(1..=5000))]
    clients: Option<u16>,
    /// API processes
    #[arg(long, default_value_t = 2, value_parser = value_parser!(u8).range(1..=8))]
    pub apis: u8,
    /// How soon service must be back after the database
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u64).range(1..=100))]
    pub resume_seconds: u64,
    /// Only these kinds of fault, separated by commas
    #[arg(long, value_delimiter = ',', value_name = "KINDS")]
    only: Vec<Kind>,
    /// All kinds but these
    #[arg(long, value_delimiter = ',', value_name = "KINDS", hide_possible_values = true)]
    without: Vec<Kind>,
    /// Plant a defect in the real system, and pass only if the checker finds it
    #[arg(long, value_name = "DEFECT")]
    pub plant: Option<Sabotage>,
    /// The Earmark to test
    #[arg(long, default_value = env!("CARGO_BIN_EXE_earmark"))]
    pub binary: PathBuf,
    /// Begin on this binary of version 0.1.0, and upgrade under load before the faults
    #[arg(long, value_name = "BINARY")]
    pub upgrade_from: Option<PathBuf>,
    /// The bin folder of Postgres 15 or later [default: an installed one]
    #[arg(long, value_name = "FOLDER")]
    pub postgres_bin: Option<PathBuf>,
}

impl Options {
    pub fn kinds(&self) -> Vec<Kind> {
        let is_wanted =
            |kind: &Kind| (self.only.is_empty() || self.only.contains(kind)) && !self.without.contains(kind);
        Kind::value_variants().iter().copied().filter(is_wanted).collect()
    }

    pub fn faults(&self) -> usize {
        self.faults.map_or_else(|| self.kinds().len(), usize::from)
    }

    pub fn clients(&self) -> usize {
        self.clients.map_or_else(|| (self.operations as usize / 1250).clamp(48, 800), usize::from)
    }
}
