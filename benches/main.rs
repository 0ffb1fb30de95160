//! `cargo bench`: Earmark beside the other ways to run a flash sale. `-- --help` lists the options.

mod comparison;
mod contender;
mod load;
mod options;
mod report;
mod rivals;
mod sample;
mod stage;
mod workloads;

use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use futures_util::FutureExt;
use tokio::signal::unix::{SignalKind, signal};

use options::Options;
use report::{Report, Section};
use stage::Stage;

/// The rivals are served by this binary, and get the allocator that Earmark has.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let outcome = match std::env::args().nth(1).as_deref() {
        Some(rivals::COMMAND) => rivals::main(),
        _ => Options::from_command_line(&workloads::names()).map_or(Ok(()), benchmark),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

#[tokio::main(flavor = "current_thread")]
async fn benchmark(options: Options) -> Result<()> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let stage = Stage::set_up(options).await?;
    // However the run ends, dropping it ends its child processes, and the stage is cleared.
    let outcome = tokio::select! {
        ran = AssertUnwindSafe(run_workloads(&stage)).catch_unwind() => {
            ran.unwrap_or_else(|_| Err(anyhow!("the benchmark panicked")))
        }
        _ = interrupt.recv() => Err(anyhow!("interrupted")),
        _ = terminate.recv() => Err(anyhow!("terminated")),
        _ = hangup.recv() => Err(anyhow!("the terminal closed")),
    };
    stage.clear().await;
    outcome
}

async fn run_workloads(stage: &Stage) -> Result<()> {
    let machine = stage.describe_machine().await?;
    let mut report = Report::open(&stage.options.output_dir(), machine, workloads::names())?;
    let mut failed = Vec::new();
    for workload in workloads::chosen(&stage.options.workloads) {
        eprintln!("{}:", workload.name);
        let started = Instant::now();
        match (workload.run)(stage).await {
            Ok(section) => report.add(workload.name, Section { command: options::command_line(), ..section })?,
            Err(error) => {
                eprintln!("{} failed: {error:#}", workload.name);
                failed.push(workload.name);
            }
        }
        eprintln!("{} took {:.0?}", workload.name, started.elapsed());
    }
    report.print_summary();
    ensure!(failed.is_empty(), "could not finish: {}", failed.join(", "));
    Ok(())
}
