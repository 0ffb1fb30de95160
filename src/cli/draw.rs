//! Publishes a draw, and checks one. The check shares no code with the SQL that makes the draw.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Subcommand;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::database::{DatabaseArgs, ShopArg};
use super::output;
use crate::store::{Actor, Call};

const PAGE: i64 = 10_000;

#[derive(Subcommand)]
pub enum DrawCommand {
    /// Print a sale's draw as JSON, for anyone to verify: its seed, the seed's hash and the entries in order
    Export {
        sale: String,
        #[command(flatten)]
        shop: ShopArg,
    },
    /// Work out a draw's order again from what is published. Exits with 1 where it differs
    Verify {
        /// A sale in the database
        #[arg(required_unless_present = "file", conflicts_with = "file")]
        sale: Option<String>,
        /// A file from `earmark draw export`. No database is needed
        #[arg(long, requires = "seed_hash")]
        file: Option<PathBuf>,
        /// The hash that the sale showed before the draw. A file needs it, since whoever swaps its seed can swap its hash
        #[arg(long)]
        seed_hash: Option<String>,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        shop: ShopArg,
    },
}

#[derive(Deserialize, Serialize)]
pub struct Draw {
    pub sale: String,
    pub seed_hash: String,
    pub seed: String,
    pub entries: Vec<Entry>,
}

#[derive(Deserialize, Serialize)]
pub struct Entry {
    pub rank: i64,
    pub id: String,
    sku: String,
}

pub async fn run(database: &DatabaseArgs, command: DrawCommand) -> Result<ExitCode> {
    match command {
        DrawCommand::Export { sale, shop } => {
            output::print(&(serde_json::to_string(&fetch(database, &shop.shop, sale).await?)? + "\n"))?;
            Ok(ExitCode::SUCCESS)
        }
        DrawCommand::Verify { sale, file, seed_hash, json, shop } => {
            let draw = match file {
                Some(file) => read(&file).with_context(|| format!("cannot read a draw from {}", file.display()))?,
                None => fetch(database, &shop.shop, sale.unwrap_or_default()).await?,
            };
            let fault = fault(&draw, seed_hash.as_deref());
            output::print(&match &fault {
                _ if json => {
                    format!("{}\n", json!({"ok": fault.is_none(), "entries": draw.entries.len(), "fault": fault}))
                }
                Some(fault) => format!("The draw is NOT as published: {fault}.\n"),
                None => format!(
                    "The draw holds: the seed has the hash {}, and gives all {} entries their published order.\n",
                    draw.seed_hash,
                    draw.entries.len()
                ),
            })?;
            Ok(if fault.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
        }
    }
}

fn read(file: &PathBuf) -> Result<Draw> {
    let bytes = std::fs::read(file)?;
    // A shell on Windows may have saved it as UTF-16, or with a byte order mark.
    Ok(serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)?)
}

async fn fetch(database: &DatabaseArgs, shop: &str, sale: String) -> Result<Draw> {
    let (database, actor) = (database.open_existing().await?, Actor::command_line(shop));
    let mut entries: Vec<Entry> = Vec::new();
    loop {
        let after = entries.len() as i64;
        let call = Call::read("draw_entries").arg("sale", sale.clone()).arg("after", after).arg("max_rows", PAGE);
        entries.extend(database.store.list(&actor, call).await?);
        if (entries.len() as i64) < after + PAGE {
            break;
        }
    }
    let found =
        database.store.call::<serde_json::Value>(&actor, Call::read("get_sale").arg("sale", sale.clone())).await?.body;
    let text = |field: &str| found["draw"][field].as_str().map(str::to_owned).context("the sale shows no draw");
    Ok(Draw { sale, seed_hash: text("seed_hash")?, seed: text("seed")?, entries })
}

/// The first thing in which the draw is not what its seed gives.
pub fn fault(draw: &Draw, announced_hash: Option<&str>) -> Option<String> {
    let hash = hex::encode(Sha256::digest(&draw.seed));
    if let Some(other) =
        [Some(&*draw.seed_hash), announced_hash].into_iter().flatten().find(|other| !other.eq_ignore_ascii_case(&hash))
    {
        return Some(format!("the seed has the hash {hash}, and not {}", json!(other)));
    }
    let mut ids = HashSet::new();
    if let Some(twice) = draw.entries.iter().find(|entry| !ids.insert(&entry.id)) {
        return Some(format!("{} is entered twice", json!(twice.id)));
    }
    let mut order: Vec<&Entry> = draw.entries.iter().collect();
    order.sort_by_cached_key(|entry| Sha256::digest(format!("{}:{}", draw.seed, entry.id)));
    let (rank, entry) = (1..).zip(order).find(|(rank, entry)| entry.rank != *rank)?;
    Some(format!("the seed gives {} the rank {rank}, and it is published with {}", json!(entry.id), entry.rank))
}
