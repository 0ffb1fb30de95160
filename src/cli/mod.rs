//! The command line: a file for each subcommand.

mod audit;
mod backup;
mod database;
mod demo;
mod doctor;
mod draw;
mod events;
mod examples;
mod exit;
mod export;
mod import;
mod keys;
mod logging;
mod output;
mod psql;
mod resume;
mod serve;
mod shops;
mod usage;

use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use self::database::DatabaseArgs;
use self::exit::Fault;
use self::output::JsonArg;
use crate::db::migrate::{distribute, migrate};

/// Flash sales and stock reservations on Postgres alone.
///
/// Without a command it serves. The API is described at /docs and /openapi.json.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: serve::ServeArgs,
    #[command(flatten)]
    database: DatabaseArgs,
    /// What to log: error, warn, info, debug, or a filter such as info,earmark=debug
    #[arg(long, env = "EARMARK_LOG", global = true, help_heading = "Logging")]
    log: Option<String>,
    /// How to write the log, which goes to standard error
    #[arg(long, env = "EARMARK_LOG_FORMAT", global = true, default_value = "text", help_heading = "Logging")]
    log_format: logging::Format,
}

#[derive(Subcommand)]
enum Command {
    /// Migrate, then run the API and the workers
    Serve(serve::ServeArgs),
    /// Run the workers alone
    Worker(serve::WorkerArgs),
    /// Bring the database up to this version, and exit
    Migrate(JsonArg),
    /// Write the database to a file, even while it serves
    Backup(backup::BackupArgs),
    /// Fill the database from a backup, wholly or not at all
    Restore(backup::RestoreArgs),
    /// Resume the sales and deliveries that a restore or a failover has stopped
    Resume(resume::ResumeArgs),
    /// Check a deployment before a sale. It changes nothing
    Doctor(doctor::DoctorArgs),
    /// Play a whole flash sale over HTTP in a throwaway shop, and check the result
    Demo(demo::DemoArgs),
    /// Spread the database over a Citus cluster by shop, data included
    Distribute {
        /// The number of shards. A shop lies wholly in one
        #[arg(long, env = "EARMARK_SHARDS", default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..=1024))]
        shards: u16,
        #[command(flatten)]
        output: JsonArg,
    },
    /// Open psql on the database in use
    Psql(psql::PsqlArgs),
    /// Count stock from a CSV, TSV or xlsx file, all rows or none
    Import(import::ImportArgs),
    /// Write all stock to a CSV, TSV or xlsx file
    Export(export::ExportArgs),
    /// Check that counters, reservations, limits and the ledger agree
    Audit(audit::AuditArgs),
    /// Publish a sale's draw, or verify one
    #[command(subcommand)]
    Draw(draw::DrawCommand),
    /// Follow the event feed
    #[command(subcommand)]
    Events(events::EventsCommand),
    /// Create, list and revoke API keys
    #[command(subcommand)]
    Keys(keys::KeysCommand),
    /// Create and list shops
    #[command(subcommand)]
    Shops(shops::ShopsCommand),
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

pub fn run() -> ExitCode {
    let matches = examples::add_to(Cli::command(), "")
        .try_get_matches()
        .unwrap_or_else(|error| usage::without_secrets(error).exit());
    let cli = usage::check_order(Cli::command(), &matches)
        .and_then(|()| Cli::from_arg_matches(&matches))
        .unwrap_or_else(|error| error.exit());
    let result = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| runtime.block_on(dispatch(cli)));
    result.unwrap_or_else(|error| exit::report(&error, wants_json(&matches)))
}

fn wants_json(matches: &ArgMatches) -> bool {
    match matches.subcommand() {
        Some((_, inner)) => wants_json(inner),
        None => matches!(matches.try_get_one("json"), Ok(Some(true))),
    }
}

async fn dispatch(cli: Cli) -> Result<ExitCode> {
    let command = cli.command.unwrap_or(Command::Serve(cli.serve));
    let level = if matches!(command, Command::Serve(_) | Command::Worker(_)) { "info" } else { "warn" };
    logging::start(cli.log.as_deref().unwrap_or(level), cli.log_format).map_err(Fault::Usage)?;

    let database = &cli.database;
    match command {
        Command::Serve(args) => serve::serve(database, args).await?,
        Command::Worker(args) => serve::work(database, args).await?,
        Command::Migrate(output) => {
            let database = database.reach().await?;
            database.while_answering(async || migrate(&database.target).await).await?;
            database.report(&output, "is up to date")?;
        }
        Command::Backup(args) => backup::back_up(database, args).await?,
        Command::Restore(args) => backup::restore(database, args).await?,
        Command::Resume(args) => resume::run(database, args).await?,
        Command::Doctor(args) => return doctor::run(database, args).await,
        Command::Demo(args) => return demo::run(database, args).await,
        Command::Distribute { shards, output } => {
            let database = database.open_and_migrate().await?;
            distribute(&database.target, shards).await?;
            database.report(&output, "is distributed by shop")?;
        }
        Command::Psql(args) => return psql::run(database, args).await,
        Command::Import(args) => return import::run(database, args).await,
        Command::Export(args) => export::run(database, args).await?,
        Command::Audit(args) => return audit::run(database, args).await,
        Command::Draw(command) => return draw::run(database, command).await,
        Command::Events(command) => events::run(database, command).await?,
        Command::Keys(command) => keys::run(database, command).await?,
        Command::Shops(command) => shops::run(database, command).await?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "earmark", &mut script);
            output::write(&script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
