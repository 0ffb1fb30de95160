//! The fault test: see docs/guarantees.md. It shares no code with Earmark, and uses only its public surface.

mod catalog;
mod check;
mod clients;
mod faults;
mod history;
mod options;
mod report;
mod run;
mod sabotage;
mod survey;
mod system;
mod wire;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use nix::sys::prctl::set_child_subreaper;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::LocalSet;

use self::faults::Kind;
use self::options::Options;
use self::run::Observed;
use self::system::disk;

fn main() -> ExitCode {
    let (options, started) = (Options::parse(), Instant::now());
    let verdict = test(&options);
    let summary = format!("seed {}, {} s", options.seed, started.elapsed().as_secs());
    match &verdict {
        Ok(()) => println!("PASSED      {summary}"),
        Err(error) => println!("FAILED      {summary}: {error:#}"),
    }
    ExitCode::from(u8::from(verdict.is_err()))
}

fn test(options: &Options) -> Result<()> {
    ensure!(!options.kinds().is_empty(), "--only and --without leave no kind of fault");
    if options.kinds().contains(&Kind::FullDisk) {
        disk::enter_own_namespace().context(disk::ADVICE)?;
    }
    set_child_subreaper(true)?;
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;

    let folder = tempfile::Builder::new().prefix("earmark-faults-").tempdir()?.keep();
    // Postgres may run as another user.
    fs::set_permissions(&folder, Permissions::from_mode(0o711))?;
    let verdict = observe(options, &folder).and_then(|observed| report::conclude(&observed, options.plant, &folder));
    match verdict {
        Ok(()) => fs::remove_dir_all(&folder)?,
        Err(_) => println!("logs        {}", folder.display()),
    }
    verdict
}

/// However it ends, dropping the run ends every process and mount. All are started from this one thread,
/// since the kernel's signal for a dead parent goes by the thread.
fn observe(options: &Options, folder: &Path) -> Result<Observed> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    LocalSet::new().block_on(&runtime, async {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        tokio::select! {
            observed = Box::pin(run::run(options, folder)) => observed,
            _ = interrupt.recv() => bail!("interrupted"),
            _ = terminate.recv() => bail!("terminated"),
        }
    })
}
