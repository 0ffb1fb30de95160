//! The demo's flags.

use anyhow::{Context, Result, ensure};
use clap::builder::BoolishValueParser;
use clap::{Args, ValueEnum, value_parser};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde::Serialize;
use url::Url;

use super::report::number;
use super::{queue, watch};
use crate::cli::output::JsonArg;

#[derive(Clone, Copy, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Each request is decided at once
    Instant,
    /// Buyers queue, and are served in order
    Queue,
    /// Buyers enter, and a draw orders them
    Draw,
}

#[derive(Args)]
pub struct DemoArgs {
    /// How the sale decides who gets a unit
    #[arg(long, env = "EARMARK_DEMO_MODE", default_value = "instant")]
    pub mode: Mode,
    /// Run a slow sale until Ctrl-C, to follow in the console and to join on the buyer page
    #[arg(long, env = "EARMARK_DEMO_WATCH", value_parser = BoolishValueParser::new())]
    pub watch: bool,
    /// With --watch: the time over which buyers come, 4 to 3,600 [default: 180]
    #[arg(long, env = "EARMARK_DEMO_SECONDS", value_parser = value_parser!(u32).range(4..=3600))]
    seconds: Option<u32>,
    /// With --watch and a queue or a draw: how many waiters get a hold each second, 1 to 100,000 [default: no pace]
    #[arg(long, env = "EARMARK_DEMO_ADMIT_PER_SECOND", value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    pub admit_per_second: Option<u32>,
    /// Units on sale, 1 to 1,000,000 [default: 1,000; with --watch, 20]
    #[arg(long, env = "EARMARK_DEMO_UNITS", value_parser = value_parser!(u32).range(1..=1_000_000))]
    units: Option<u32>,
    /// Buyers who each want one, 1 to 10,000,000 [default: 50,000; with --watch, 80]
    #[arg(long, env = "EARMARK_DEMO_BUYERS", value_parser = value_parser!(u32).range(1..=10_000_000))]
    buyers: Option<u32>,
    /// Requests under way at once, 2 to 10,000. With --watch, each buyer has a connection
    #[arg(long, env = "EARMARK_DEMO_CONNECTIONS", default_value_t = 256, value_parser = value_parser!(u16).range(2..=10_000))]
    connections: u16,
    /// Decides how each buyer behaves. Who wins is still a race, or a draw
    #[arg(long, env = "EARMARK_DEMO_SEED", default_value_t = 1)]
    pub seed: u64,
    /// First play the same crowd against read-then-write SQL, in a throwaway schema
    #[arg(long, env = "EARMARK_DEMO_COMPARE", value_parser = BoolishValueParser::new())]
    pub compare: bool,
    /// The address of the demo's own server [default: a free port on 127.0.0.1]
    #[arg(long, env = "EARMARK_DEMO_LISTEN", conflicts_with = "url")]
    pub listen: Option<String>,
    /// A running Earmark (http or https) with the same DATABASE_URL [default: a server of the demo's own]
    #[arg(long, env = "EARMARK_DEMO_URL", hide_env_values = true)]
    url: Option<String>,
    /// Keep the demo's shop, to look at afterwards
    #[arg(long, env = "EARMARK_DEMO_KEEP", value_parser = BoolishValueParser::new())]
    pub keep: bool,
    #[command(flatten)]
    pub output: JsonArg,
}

impl DemoArgs {
    pub fn seconds(&self) -> u32 {
        self.seconds.unwrap_or(180)
    }

    pub fn units(&self) -> u32 {
        self.units.unwrap_or(if self.watch { 20 } else { 1000 })
    }

    pub fn buyers(&self) -> u32 {
        self.buyers.unwrap_or(if self.watch { 80 } else { 50_000 })
    }

    pub fn connections(&self) -> u32 {
        // One more, for a double click while everyone else waits.
        if self.watch { self.buyers() + 1 } else { self.connections.into() }
    }

    pub fn url(&self) -> Result<Option<Url>> {
        self.url.as_deref().filter(|url| !url.trim().is_empty()).map(server_url).transpose()
    }

    /// Refuses flags that do not go together, and raises the limit on open files.
    pub fn prepare(&self) -> Result<()> {
        let at_most = |buyers: u32, cause: &str| {
            ensure!(self.buyers() <= buyers, "--buyers can be {} at most with {cause}", number(buyers.into()));
            Ok(())
        };
        if self.watch {
            ensure!(!self.output.json, "--json cannot go with --watch");
            ensure!(!self.compare, "--compare cannot go with --watch");
            ensure!(self.url()?.is_none(), "--url cannot go with --watch, whose own server has the buyer page");
            at_most(watch::MAX_BUYERS, "--watch")?;
        } else {
            ensure!(self.seconds.is_none(), "--seconds needs --watch");
            ensure!(self.admit_per_second.is_none(), "--admit-per-second needs --watch");
        }
        if self.mode == Mode::Instant {
            ensure!(self.admit_per_second.is_none(), "--admit-per-second needs --mode queue or --mode draw");
        } else {
            at_most(queue::MAX_BUYERS, "a queue or a draw")?;
        }
        allow_connections(self.connections())
    }
}

/// No error repeats the text, which may hold a password.
fn server_url(text: &str) -> Result<Url> {
    const FORM: &str = "--url must be an http or https address, such as http://127.0.0.1:8080";
    let url = Url::parse(text).context(FORM)?;
    ensure!(matches!(url.scheme(), "http" | "https"), FORM);
    ensure!(
        url.username().is_empty() && url.password().is_none() && url.query().is_none() && url.fragment().is_none(),
        "--url takes no user, password, query or fragment: the demo makes its own keys"
    );
    Ok(url)
}

/// Both ends of each connection may be in this process.
fn allow_connections(connections: u32) -> Result<()> {
    let needed = 2 * nix::libc::rlim_t::from(connections) + 256;
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    ensure!(needed <= hard, "--connections {connections} needs {needed} open files, and `ulimit -Hn` allows {hard}");
    Ok(setrlimit(Resource::RLIMIT_NOFILE, soft.max(needed), hard)?)
}
