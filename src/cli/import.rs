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
    #[arg(long, value_name = "TIME", value_parser = crate::store::time::parse)]
    as_of: Option<DateTime<Utc>>,
    /// Skip and list the rows that have a count from after --as-of, and apply the rest
    #[arg(long)]
    skip_stale: bool,
    /// The header of a field: sku, name, location, quantity, low_stock_threshold or exported_at
    #[arg(long, value_name = "FIELD=HEADER")]
    column: Vec<ColumnMapping>,
    /// The location of rows that name none [default: main]
    #[arg(long)]
    location: Option<String>,
    /// The file's encoding [default: detected]
    #[arg(long)]
    encoding: Option<String>,
    /// The decimal mark, where it cannot be told: point or comma
    #[arg(long)]
    decimal: Option<Decimal>,
    /// The sheet of a workbook
    #[arg(long)]
    sheet: Option<String>,
    /// An idempotency key. The same rows are counted once under one key, and again under another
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
    let is_keyed = args.key.is_some();
    let outcome = match import::read(bytes, &options) {
        Ok(file) => {
            let doing = if args.dry_run { "Comparing" } else { "Counting" };
            progress.set_message(format!("{doing} {} rows", file.rows.iter().len()));
            let import =
                Import { dry_run: args.dry_run, skip_stale: args.skip_stale, as_of: args.as_of, key: args.key };
            database.open().await?.store.import(&Actor::command_line(&args.shop.shop), file, import).await
        }
        Err(error) => Err(error.into()),
    };
    drop(progress);
    let mut answer = match outcome {
        Err(Error::Refused(refusal)) if refusal.fields.contains_key("errors") && !args.output.json => {
            output::remark(&(by_line("line", &refusal.fields["errors"], "detail") + "Nothing was imported."));
            return Ok(ExitCode::FAILURE);
        }
        outcome => outcome?,
    };
    answer.body["replayed"] = answer.replayed.into();
    let remark = match (args.dry_run, answer.replayed) {
        (_, true) if is_keyed => " That was under the same key before: nothing was changed now.",
        (_, true) => " These rows were the shop's latest import: nothing was changed now. A --key counts them again.",
        (true, _) => " This was a dry run: nothing was changed.",
        _ => "",
    };
    args.output.either(&answer.body, || report(&answer.body, remark))?;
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

fn list(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

fn by_line(prefix: &str, entries: &Value, field: &str) -> String {
    let describe = |entry: &Value| format!("{prefix} {}: {}\n", entry["line"], output::cell(&entry[field]));
    list(entries).iter().map(describe).collect()
}

fn report(answer: &Value, remark: &str) -> std::io::Result<()> {
    let number = |field: &str| answer[field].as_u64().unwrap_or(0);
    let say_rest = |field: &str, total: u64| match total.saturating_sub(list(&answer[field]).len() as u64) {
        0 => Ok(()),
        unlisted => output::print(&format!("and {unlisted} more\n")),
    };
    let columns = answer["columns"].as_object().into_iter().flatten();
    let columns: Vec<String> =
        columns.map(|(field, header)| format!("{field} from \"{}\"", output::cell(header))).collect();
    output::print(&format!("Read as {}: {}\n", answer["encoding"].as_str().unwrap_or("xlsx"), columns.join(", ")))?;
    for location in list(&answer["new_locations"]) {
        output::print(&format!("new location: {}\n", output::cell(location)))?;
    }
    if !list(&answer["changes"]).is_empty() {
        output::table(list(&answer["changes"]), &["sku", "location", "from", "to", "name"])?;
        say_rest("changes", number("created") + number("updated"))?;
    }
    output::print(&by_line("skipped line", &answer["skipped"], "reason"))?;
    say_rest("skipped", number("skipped_count"))?;
    output::print(&by_line("note on line", &answer["notes"], "detail"))?;
    say_rest("notes", number("note_count"))?;
    let [created, updated, unchanged, skipped] = ["created", "updated", "unchanged", "skipped_count"].map(number);
    output::print(&format!("{created} created, {updated} updated, {unchanged} unchanged, {skipped} skipped.{remark}\n"))
}
