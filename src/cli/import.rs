use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use clap::Args;
use serde_json::Value;

use super::database::{DatabaseArgs, ShopArg};
use super::output::{self, JsonArg};
use crate::import::{self, ColumnMapping, Decimal, MAX_FILE_BYTES, Options};
use crate::store::stock_files::Import;
use crate::store::{Actor, Error};

#[derive(Args)]
pub struct ImportArgs {
    /// The stock file, or - for standard input
    file: PathBuf,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// When the file was counted (RFC 3339). What has moved since then is applied on top
    #[arg(long, value_name = "TIME")]
    as_of: Option<DateTime<Utc>>,
    /// The header of a field: sku, name, location, quantity or low_stock_threshold
    #[arg(long, value_name = "FIELD=HEADER")]
    column: Vec<ColumnMapping>,
    /// The location of rows that name none [default: main]
    #[arg(long)]
    location: Option<String>,
    /// The file's encoding, where it cannot be told
    #[arg(long)]
    encoding: Option<String>,
    /// The decimal mark, where it cannot be told: point or comma
    #[arg(long)]
    decimal: Option<Decimal>,
    /// The sheet of a workbook
    #[arg(long)]
    sheet: Option<String>,
    /// An idempotency key, so that running this again does not count again
    #[arg(long)]
    key: Option<String>,
    #[command(flatten)]
    shop: ShopArg,
    #[command(flatten)]
    output: JsonArg,
}

pub async fn run(database: &DatabaseArgs, args: ImportArgs) -> Result<ExitCode> {
    let progress = output::progress("Reading the file");
    let bytes = read(&args.file).with_context(|| format!("cannot read {}", args.file.display()))?;
    let options = Options {
        columns: args.column,
        location: args.location,
        encoding: args.encoding,
        decimal: args.decimal,
        sheet: args.sheet,
    };
    let file = match import::read(&bytes, &options) {
        Ok(file) => file,
        Err(error) if args.output.json => return Err(Error::from(error).into()),
        Err(error) => {
            drop(progress);
            eprintln!("{error}\nNothing was imported.");
            return Ok(ExitCode::FAILURE);
        }
    };

    progress.set_message(format!("{} {} rows", if args.dry_run { "Comparing" } else { "Counting" }, file.rows.len()));
    let database = database.open().await?;
    let import = Import { dry_run: args.dry_run, as_of: args.as_of, key: args.key };
    let mut answer = database.store.import(&Actor::command_line(&args.shop.shop), file, import).await?;
    drop(progress);
    answer.body["replayed"] = answer.replayed.into();
    args.output.either(&answer.body, || report(&answer.body, args.dry_run, answer.replayed))?;
    Ok(ExitCode::SUCCESS)
}

/// Stops one byte past the limit, which is enough for the reader to refuse the file.
fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == "-" { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn report(answer: &Value, dry_run: bool, replayed: bool) -> std::io::Result<()> {
    let list = |field: &str| answer[field].as_array().map(Vec::as_slice).unwrap_or_default();
    if !list("changes").is_empty() {
        output::table(list("changes"), &["sku", "location", "from", "to", "name"])?;
    }
    let changed_rows = answer["created"].as_u64().unwrap_or(0) + answer["updated"].as_u64().unwrap_or(0);
    let unlisted = changed_rows.saturating_sub(list("changes").len() as u64);
    if dry_run && unlisted > 0 {
        output::print(&format!("and {unlisted} more\n"))?;
    }
    for skipped in list("skipped") {
        output::print(&format!("skipped line {}: {}\n", skipped["line"], output::cell(&skipped["reason"])))?;
    }
    let remark = match (dry_run, replayed) {
        (true, _) => " This was a dry run: nothing was changed.",
        (_, true) => " That was under the same key before: nothing was changed now.",
        _ => "",
    };
    let (created, updated, unchanged) = (&answer["created"], &answer["updated"], &answer["unchanged"]);
    output::print(&format!(
        "{created} created, {updated} updated, {unchanged} unchanged, {} skipped.{remark}\n",
        list("skipped").len()
    ))
}
