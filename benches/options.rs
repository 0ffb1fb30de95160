//! The command line.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use clap::{CommandFactory, FromArgMatches, Parser};

use crate::contender::Contender;
use crate::load::Ids;

/// Compares Earmark with the other ways to run a flash sale.
#[derive(Parser)]
#[command(bin_name = "cargo bench --")]
pub struct Options {
    /// The workloads to run [default: the comparison with the rivals]
    pub workloads: Vec<String>,

    /// Run only these contenders, in the workloads that compare several
    #[arg(long, value_delimiter = ',')]
    pub only: Vec<Contender>,

    /// Rounds of each workload [default: 3 where rates are compared, else 1]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=100))]
    rounds: Option<u16>,

    /// Seconds measured in each turn [default: 5; more in stored, overload and soak]
    #[arg(long, value_parser = clap::value_parser!(u16).range(5..=600))]
    seconds: Option<u16>,

    /// Give every rival this many connections to its store, in place of a sweep
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=64))]
    pub pool: Option<u16>,

    /// Give each rival its usual pool, in place of a sweep
    #[arg(long)]
    pub no_sweep: bool,

    /// What order ids, buyers and payments are like
    #[arg(long, default_value = "random")]
    pub ids: Ids,

    /// In drop, send one request in 100 twice
    #[arg(long)]
    pub double_clicks: bool,

    /// Reservations that stored begins with [default: 5000000]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u64).range(10..=100_000_000))]
    pub stored: Option<u64>,

    /// Measure this earmark binary [default: the one that is built with the benchmark]
    #[arg(long, value_name = "PATH")]
    earmark: Option<PathBuf>,

    /// The folder for the results [default: target/bench]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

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

    pub fn earmark(&self) -> &Path {
        self.earmark.as_deref().unwrap_or(Path::new(env!("CARGO_BIN_EXE_earmark")))
    }

    /// Whether the run only checks the benchmark, so that its figures mean nothing.
    pub fn is_trial(&self) -> bool {
        cfg!(debug_assertions) || self.quick
    }

    /// Trials and other binaries are kept apart, so that they never replace this build's results.
    pub fn output_dir(&self) -> PathBuf {
        let results = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("bench");
        match &self.out {
            Some(dir) => dir.clone(),
            None if self.is_trial() => results.join("trial"),
            None if self.earmark.is_some() => results.join("other"),
            None => results,
        }
    }
}

/// What to type to run this again.
pub fn command_line() -> String {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    format!("cargo bench -- {}", words.join(" ")).trim_end_matches(" -- ").to_owned()
}
