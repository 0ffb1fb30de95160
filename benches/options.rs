//! The command line.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use clap::{CommandFactory, FromArgMatches, Parser};

use crate::contender::Contender;

/// Compares Earmark with the other ways to run a flash sale.
#[derive(Parser)]
#[command(bin_name = "cargo bench --")]
pub struct Options {
    /// The workloads to run [default: the comparison, without stored]
    pub workloads: Vec<String>,

    /// Run only these contenders, in the workloads that compare several
    #[arg(long, value_delimiter = ',')]
    pub only: Vec<Contender>,

    /// Rounds of each workload [default: 3 where rates are compared, else 1]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=100))]
    rounds: Option<u16>,

    /// Seconds measured in each round [default: 2; 10 for stored; 60 for each step of soak]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=600))]
    seconds: Option<u16>,

    /// Give every rival this many connections to its store, in place of a sweep
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=64))]
    pub pool: Option<u16>,

    /// A Postgres setting for all contenders; may be repeated
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting)]
    pub settings: Vec<(String, String)>,

    /// Where the stores keep their files. On a disk in memory, a commit would cost nothing
    #[arg(long, default_value = "/var/tmp")]
    pub scratch: PathBuf,

    /// Small sizes and short rounds, to check the benchmark itself
    #[arg(long)]
    pub quick: bool,

    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl Options {
    /// `None` where `cargo test` runs this binary in passing, with arguments meant for others.
    pub fn from_command_line(workloads: &[&'static str]) -> Option<Self> {
        let is_meant = std::env::args().any(|word| word == "--bench" || workloads.contains(&word.as_str()));
        is_meant.then(|| {
            let names = PossibleValuesParser::new(workloads.iter().copied());
            let matches = Self::command().mut_arg("workloads", |arg| arg.value_parser(names)).get_matches();
            Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
        })
    }

    pub fn rounds(&self, usual: usize) -> usize {
        self.rounds.map_or(self.size(usual, 1), usize::from)
    }

    pub fn duration(&self, usual_seconds: u64) -> Duration {
        match self.seconds {
            Some(seconds) => Duration::from_secs(seconds.into()),
            None => Duration::from_millis(self.size(usual_seconds * 1000, 500)),
        }
    }

    pub fn size<T>(&self, full: T, quick: T) -> T {
        if self.quick { quick } else { full }
    }

    /// Whether the run is too small, partial or altered for its figures to be published.
    pub fn is_trial(&self) -> bool {
        let is_altered = self.pool.is_some() || !self.settings.is_empty();
        cfg!(debug_assertions) || self.quick || !self.only.is_empty() || is_altered
    }

    /// Trials are kept apart, so that they never replace a full result.
    pub fn output_dir(&self) -> PathBuf {
        let results = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("bench");
        match self.is_trial() {
            true => results.join("trial"),
            false => results,
        }
    }
}
