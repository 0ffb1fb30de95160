//! The log, which goes to standard error.

use std::io::IsTerminal;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use tracing::{Level, Metadata};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::{LevelFilter, filter_fn};
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub fn start(filter: &str, format: Format) -> Result<()> {
    // The filter would take a mistyped level for a module's name, and log nothing else.
    for word in filter.split(',').map(str::trim).filter(|part| !part.contains('=')) {
        ensure!(
            word.parse::<LevelFilter>().is_ok() || word.starts_with(env!("CARGO_CRATE_NAME")),
            "--log has {word:?}, which is not error, warn, info, debug or trace"
        );
    }
    let logger = tracing_subscriber::fmt().with_env_filter(EnvFilter::try_new(filter)?).with_writer(std::io::stderr);
    // It would report a line that it cannot write on stderr too, and panic in whichever task was logging.
    let logger = logger.log_internal_errors(false);
    match format {
        Format::Text => {
            let logger = logger.with_target(false).with_ansi(std::io::stderr().is_terminal());
            logger.finish().with(filter_fn(is_wanted)).init();
        }
        Format::Json => logger.json().flatten_event(true).finish().with(filter_fn(is_wanted)).init(),
    }
    Ok(())
}

/// Below warnings, libraries log what they send: statements' parameters, URLs and a broker's frames.
/// NATS's client would repeat at each try what Earmark says once.
fn is_wanted(line: &Metadata) -> bool {
    let is_of = |name| line.target().starts_with(name);
    is_of(env!("CARGO_CRATE_NAME")) || (*line.level() <= Level::WARN && !is_of("async_nats"))
}
