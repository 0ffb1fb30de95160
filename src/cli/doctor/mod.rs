//! `earmark doctor`: checks a deployment before a sale, and changes nothing.

mod checks;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use nix::sys::statvfs::statvfs;
use serde::Serialize;
use serde_json::json;
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;

use self::checks::{Check, OF_EARMARK, OF_POSTGRES};
use super::database::DatabaseArgs;
use super::exit::Fault;
use super::output::{self, JsonArg};
use crate::db::migrate::{Newer, check_server, is_current};

/// Of one check. The rest are only counted.
const MAX_FINDINGS: usize = 20;
const CHECK_LIMITS: &str = "set local statement_timeout = '60s'; set local lock_timeout = '3s'; set local jit = off";

#[derive(Args)]
pub struct DoctorArgs {
    /// How far expiry, events, lines and deliveries may lag
    #[arg(long, env = "EARMARK_MAX_LAG_SECONDS", default_value_t = 10, value_name = "SECONDS")]
    max_lag_seconds: u32,
    /// How long a transaction may have been open
    #[arg(long, env = "EARMARK_MAX_TRANSACTION_SECONDS", default_value_t = 60, value_name = "SECONDS")]
    max_transaction_seconds: u32,
    /// How much room the embedded database's disk must have
    #[arg(long, env = "EARMARK_MIN_FREE_MEGABYTES", default_value_t = 256, value_name = "MEGABYTES")]
    min_free_megabytes: u32,
    #[command(flatten)]
    output: JsonArg,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    /// `ok`, `warn` or `fail`.
    status: String,
    detail: String,
    advice: Option<String>,
}

impl Finding {
    fn new(check: &'static str, status: &str, detail: impl Into<String>, advice: Option<&str>) -> Self {
        Self { check, status: status.into(), detail: detail.into(), advice: advice.map(Into::into) }
    }
}

pub async fn run(settings: &DatabaseArgs, args: DoctorArgs) -> Result<ExitCode> {
    let database = settings.open_as_it_is().await?;
    let mut client = database.target.connect().await.map_err(Fault::Unreachable)?;
    let progress = output::progress("Checking");
    let limits =
        [args.max_lag_seconds.into(), args.max_transaction_seconds.into(), database.store.pool().size() as i64];

    let mut findings = vec![versions(&client).await.context("cannot read the database's versions")?];
    let of_earmark = if findings[0].status == "fail" { &[] } else { OF_EARMARK };
    for check in OF_POSTGRES.iter().chain(of_earmark) {
        findings.extend(match examine(&mut client, check, limits).await {
            Ok(found) => found,
            Err(error) => match error.as_db_error().filter(|_| !client.is_closed()) {
                Some(cause) if *cause.code() == SqlState::INSUFFICIENT_PRIVILEGE => {
                    let detail = "not checked: it needs the role that owns Earmark's schema";
                    vec![Finding::new(check.name, "warn", detail, None)]
                }
                Some(cause) => {
                    vec![Finding::new(check.name, "warn", format!("not checked: {}", cause.message()), None)]
                }
                None => return Err(Fault::Unreachable(error.into()).into()),
            },
        });
    }
    if database.is_embedded() {
        findings.insert(1, disk(&settings.data_dir(), args.min_free_megabytes)?);
    }
    drop(progress);

    let ok = findings.iter().all(|finding| finding.status != "fail");
    args.output
        .either(&json!({"ok": ok, "checks": findings}), || output::print(&report(&database.place, &findings)))?;
    Ok(if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn versions(client: &Client) -> Result<Finding> {
    let finding = |status, detail: String, advice| Ok(Finding::new("versions", status, detail, advice));
    if let Err(error) = check_server(client).await {
        return finding("fail", error.to_string(), Some("Give Earmark another database."));
    }
    match is_current(client).await {
        Ok(true) => {}
        Ok(false) => {
            let advice = "Run `earmark migrate`. Until then, only Postgres itself can be checked.";
            return finding("fail", "the database is not migrated for this version of Earmark".into(), Some(advice));
        }
        Err(error) => {
            let advice = "Use that version of Earmark, or a later one.";
            return finding("fail", error.downcast::<Newer>()?.to_string(), Some(advice));
        }
    }
    let sql = "select split_part(current_setting('server_version'), ' ', 1), sql_revision,
                      (select max(v) from unnest(versions) v) from earmark_core.installed_version()";
    let row = client.query_typed_one(sql, &[]).await?;
    let (server, revision, migration): (&str, i32, i32) = (row.get(0), row.get(1), row.get(2));
    let earmark = env!("CARGO_PKG_VERSION");
    let detail = format!("Earmark {earmark} on Postgres {server}, migration {migration}, SQL revision {revision}");
    finding("ok", detail, None)
}

/// SQL cannot see the disk, so this is for the embedded server alone.
fn disk(data_dir: &Path, min_free_megabytes: u32) -> Result<Finding> {
    let space = statvfs(&data_dir.join("postgres/data")).context("cannot read the disk's free space")?;
    let free = (u128::from(space.blocks_available()) * u128::from(space.fragment_size())) >> 20;
    let is_full = free < min_free_megabytes.into();
    let advice = is_full.then_some("Make room. Once the disk is full, every write is refused.");
    Ok(Finding::new("disk", if is_full { "fail" } else { "ok" }, format!("{free} MB are free"), advice))
}

async fn examine(client: &mut Client, check: &Check, limits: [i64; 3]) -> Result<Vec<Finding>, tokio_postgres::Error> {
    let transaction = client.build_transaction().read_only(true).start().await?;
    transaction.batch_execute(CHECK_LIMITS).await?;
    let sql =
        format!("select f.*, count(*) over () from ({}) f (s, d, a) order by s, d limit {MAX_FINDINGS}", check.sql);
    let rows = transaction.query_typed(&sql, &limits.each_ref().map(|limit| (limit as _, Type::INT8))).await?;
    transaction.rollback().await?;

    let Some(last) = rows.last() else { return Ok(vec![Finding::new(check.name, "ok", check.all_well, None)]) };
    let unlisted = last.get::<_, i64>(3) - rows.len() as i64;
    let more = (unlisted > 0).then(|| Finding::new(check.name, last.get(0), format!("and {unlisted} more"), None));
    let listed = rows.iter().map(|row| Finding::new(check.name, row.get(0), row.get::<_, &str>(1), row.get(2)));
    Ok(listed.chain(more).collect())
}

fn report(place: &str, findings: &[Finding]) -> String {
    let mut lines = vec![format!("Database: {place}"), String::new()];
    // Advice that several findings share comes once, after the last of them.
    for (index, Finding { check, status, detail, advice }) in findings.iter().enumerate() {
        lines.push(format!("{status:4}  {check:17}  {detail}"));
        if findings.get(index + 1).is_none_or(|next| next.advice != *advice) {
            lines.extend(advice.iter().map(|advice| format!("{:25}{advice}", "")));
        }
    }
    let count = |status: &str| findings.iter().filter(|finding| finding.status == status).count();
    lines.push(String::new());
    lines.push(match (count("fail"), count("warn")) {
        (0, 0) => "Ready for a sale.".into(),
        (failures, warnings) => format!("Failures: {failures}. Warnings: {warnings}."),
    });
    // Users' text cannot steer the terminal.
    lines.iter().map(|line| line.replace(char::is_control, " ") + "\n").collect()
}
