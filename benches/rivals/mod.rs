//! The other ways to sell stock, each served by a child process on plain axum, with no code of Earmark's.
//!
//! Each allows one order per buyer in a sale, and records it. None checks a key or a sale's window,
//! and only the bare batch keeps a ledger and events.

mod api;
pub mod bare_batch;
pub mod pipeline;
pub mod postgres;
pub mod redis;

use std::path::PathBuf;

use anyhow::{Context, Result};
use axum::Router;
use clap::Parser;

use crate::contender::{Contender, Store};
use api::{Outcome, Request, Reserve};

/// The first argument that makes the benchmark's binary serve a rival.
pub const COMMAND: &str = "serve-rival";

#[derive(Parser)]
struct Settings {
    contender: Contender,
    pool: usize,
    #[arg(long, env = "DATABASE_URL")]
    database: Option<String>,
    #[arg(long)]
    redis: Option<PathBuf>,
}

#[tokio::main]
pub async fn main() -> Result<()> {
    let router = router(Settings::parse_from(std::env::args_os().skip(1))).await?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("Listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, router).await?)
}

async fn router(settings: Settings) -> Result<Router> {
    let Settings { contender, pool, .. } = settings;
    let database = settings.database.context("DATABASE_URL is not set");
    let socket = settings.redis.context("--redis is missing");
    match contender.store() {
        Store::Postgres if contender == Contender::BareBatch => {
            Ok(api::router(bare_batch::Lane::start(postgres::pool(&database?, pool).await?)))
        }
        Store::Postgres => Ok(postgres::router(postgres::pool(&database?, pool).await?)),
        Store::Redis(_) => {
            let socket = socket?;
            if contender == Contender::Pipeline {
                pipeline::start_consumer(&socket, &database?).await?;
            }
            let rival = redis::Rival::connect(contender, &socket, pool).await?;
            Ok(api::router(rival))
        }
        Store::Nowhere => Ok(api::router(Ceiling)),
        Store::Earmark => anyhow::bail!("Earmark is served by its own binary"),
    }
}

struct Ceiling;

impl Reserve for Ceiling {
    async fn reserve(&self, _: &Request) -> Result<Outcome> {
        Ok(Outcome::Held)
    }
}
