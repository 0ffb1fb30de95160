//! Which database a command works on.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use clap::Args;
use serde_json::json;
use tokio::time::sleep;

use super::exit::Fault;
use super::output::JsonArg;
use crate::db::embedded::Embedded;
use crate::db::migrate::{check_migrated, is_installed, migrate, migrate_if_older};
use crate::db::pool::{Pool, is_outage};
use crate::db::server::Server;
use crate::db::target::Target;
use crate::store::{Error, Store};

const RETRY_PAUSE: Duration = Duration::from_millis(100);

#[derive(Args)]
#[command(next_help_heading = "Database")]
pub struct DatabaseArgs {
    /// Postgres 15 or later. Without it, Earmark runs a Postgres of its own
    #[arg(long, env = "DATABASE_URL", global = true, hide_env_values = true)]
    database_url: Option<String>,
    /// Where that embedded Postgres keeps its data [default: the user's data folder]
    #[arg(long, env = "EARMARK_DATA_DIR", global = true)]
    data_dir: Option<PathBuf>,
    /// The most connections that this process opens
    #[arg(long, env = "EARMARK_POOL_SIZE", global = true, default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=1000))]
    pool_size: u16,
}

/// The embedded server, if that is the one in use, runs until this is dropped.
pub struct Database {
    pub store: Store,
    pub target: Target,
    /// Where it is, for people to read.
    pub place: String,
    host: Host,
}

enum Host {
    Embedded(#[expect(dead_code, reason = "it runs until it is dropped")] Box<Embedded>),
    /// The server that was reached first.
    External(Server),
}

impl Database {
    pub fn is_embedded(&self) -> bool {
        matches!(self.host, Host::Embedded(_))
    }

    /// For work that is safe to repeat, and would wait for ever on a server that went silent.
    pub async fn while_answering<T>(&self, work: impl AsyncFn() -> Result<T>) -> Result<T> {
        match self.host {
            Host::Embedded(_) => work().await,
            Host::External(server) => self.target.while_answering(server, work).await.map_err(Fault::Unreachable)?,
        }
    }

    /// For a step of a start, which is safe to repeat. It is repeated where its server goes away, too.
    pub async fn outlasting_a_failover<T>(&self, step: impl AsyncFn() -> Result<T>) -> Result<T> {
        let (limit, mut first_loss) = (self.target.connect_limit(), None);
        loop {
            let started = Instant::now();
            match self.while_answering(&step).await {
                Err(error) if has_lost_its_server(&error) => {
                    // It has worked on a server for this long, so the earlier outage is over.
                    if started.elapsed() >= limit && had_connected(&error) {
                        first_loss = None;
                    }
                    if first_loss.get_or_insert_with(Instant::now).elapsed() >= limit {
                        return Err(Fault::Unreachable(error).into());
                    }
                    sleep(RETRY_PAUSE).await;
                }
                done => return done,
            }
        }
    }

    /// Names the database, since a shell without the service's settings reaches another one.
    pub fn report(&self, output: &JsonArg, outcome: &str) -> Result<()> {
        let place = &self.place;
        Ok(output.say(&json!({"ok": true, "database": place}), &format!("The database ({place}) {outcome}."))?)
    }

    async fn has_earmark(&self) -> Result<bool> {
        self.outlasting_a_failover(async || is_installed(&self.target.connect().await?).await).await
    }

    async fn check_migrated(&self) -> Result<()> {
        self.outlasting_a_failover(async || check_migrated(&self.target).await).await
    }

    /// Sets up a new database, but upgrading a shared one is a deployment's decision.
    pub async fn make_ready(&self) -> Result<()> {
        if self.is_embedded() || !self.has_earmark().await? {
            self.migrate().await
        } else {
            self.check_migrated().await
        }
    }

    /// Whatever build opens an embedded database is the one that its user wants.
    async fn migrate(&self) -> Result<()> {
        match self.host {
            Host::Embedded(_) => migrate(&self.target).await,
            Host::External(_) => self.outlasting_a_failover(async || migrate_if_older(&self.target).await).await,
        }
    }
}

fn has_lost_its_server(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Error::Unavailable(_))) || error.downcast_ref().is_some_and(is_outage)
}

fn had_connected(error: &anyhow::Error) -> bool {
    error.downcast_ref::<tokio_postgres::Error>().is_some_and(|error| error.is_closed() || error.code().is_some())
}

impl DatabaseArgs {
    fn url(&self) -> Result<Option<&str>, Fault> {
        match self.database_url.as_deref() {
            Some(url) if url.trim().is_empty() => {
                Err(Fault::Usage(anyhow!("DATABASE_URL is empty: name a database, or unset it for the embedded one")))
            }
            url => Ok(url),
        }
    }

    pub fn data_dir(&self) -> PathBuf {
        self.data_dir.clone().unwrap_or_else(Embedded::default_data_dir)
    }

    pub fn is_embedded_in_use(&self) -> Result<bool> {
        Ok(self.url()?.is_none() && Embedded::is_in_use(&self.data_dir())?)
    }

    /// Starts or creates an embedded server, and installs nothing.
    pub async fn reach(&self) -> Result<Database> {
        let (target, place, host) = match self.url()? {
            Some(url) => {
                let target = Target::parse(url).map_err(Fault::Usage)?;
                let (_, server) = target.reach().await.map_err(Fault::Unreachable)?;
                (target.clone(), target.to_string(), Host::External(server))
            }
            None => {
                let data_dir = self.data_dir();
                let embedded = Embedded::start(&data_dir).await.map_err(Fault::Unreachable)?;
                (embedded.target(), format!("embedded, in {}", data_dir.display()), Host::Embedded(embedded.into()))
            }
        };
        Ok(Database { store: Store::new(Pool::new(&target, self.pool_size.into())?), target, place, host })
    }

    /// Neither creates nor migrates it, and takes it in any version.
    pub async fn open_as_it_is(&self) -> Result<Database> {
        let data_dir = self.data_dir();
        if self.url()?.is_none() && matches!(data_dir.join("postgres/data").try_exists(), Ok(false)) {
            let cause = anyhow!("DATABASE_URL is not set, and {} holds no database", data_dir.display());
            return Err(Fault::Unreachable(cause).into());
        }
        self.reach().await
    }

    pub async fn open_and_migrate(&self) -> Result<Database> {
        let database = self.reach().await?;
        database.migrate().await?;
        Ok(database)
    }

    pub async fn open_unchanged(&self) -> Result<Database> {
        let database = self.reach().await?;
        database.check_migrated().await?;
        Ok(database)
    }

    /// For tools that write.
    pub async fn open(&self) -> Result<Database> {
        let database = self.reach().await?;
        database.make_ready().await?;
        Ok(database)
    }

    /// For tools that have nothing to do in a new database, whose emptiness would pass for an answer.
    pub async fn open_existing(&self) -> Result<Database> {
        let database = self.open_as_it_is().await?;
        if !database.has_earmark().await? {
            let cause = anyhow!("the database ({}) holds no Earmark: `earmark migrate` installs it", database.place);
            return Err(Fault::Unreachable(cause).into());
        } else if database.is_embedded() {
            database.migrate().await?;
        } else {
            database.check_migrated().await?;
        }
        Ok(database)
    }
}

#[derive(Args)]
pub struct ShopArg {
    /// The shop to work in
    #[arg(long, env = "EARMARK_SHOP", default_value = "default")]
    pub shop: String,
}
