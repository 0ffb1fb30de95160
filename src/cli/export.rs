use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use chrono::{DateTime, Utc};
use clap::Args;

use super::database::{DatabaseArgs, ShopArg};
use super::exit::Fault;
use super::output;
use crate::db::backup::is_backup;
use crate::import::Format;
use crate::store::Actor;

#[derive(Args)]
pub struct ExportArgs {
    /// Where to write [default: standard output]
    file: Option<PathBuf>,
    /// csv, tsv or xlsx [default: by the file's ending, else csv]
    #[arg(long)]
    format: Option<Format>,
    /// The stock as it was at this time (RFC 3339)
    #[arg(long, value_name = "TIME", value_parser = crate::store::time::parse)]
    at: Option<DateTime<Utc>>,
    #[command(flatten)]
    shop: ShopArg,
}

pub async fn run(database: &DatabaseArgs, args: ExportArgs) -> Result<()> {
    let file = args.file.filter(|file| file.as_os_str() != "-");
    let format = args.format.or_else(|| file.as_deref().and_then(Format::from_path)).unwrap_or(Format::Csv);
    if file.is_none() && matches!(format, Format::Xlsx) && std::io::stdout().is_terminal() {
        return Err(Fault::Usage(anyhow!("name a file for the workbook")).into());
    }

    if let Some(file) = &file {
        ensure!(!is_backup(file), "{} is a backup, which an export never replaces: name another file", file.display());
    }

    let database = database.open_existing().await?;
    let _progress = output::progress("Exporting");
    let bytes = database.store.export(&Actor::command_line(&args.shop.shop), format, args.at).await?;
    match file {
        Some(file) => std::fs::write(&file, bytes).with_context(|| format!("cannot write {}", file.display())),
        None => Ok(output::write(&bytes)?),
    }
}
