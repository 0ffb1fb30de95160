//! Upgrades a running shop from version 0.1.0, by the changelog's steps, while its clients go on trying.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;

use crate::catalog::{PLENTIFUL, nth_drop};
use crate::clients::followers::Follower;
use crate::clients::manager::Manager;
use crate::clients::probe;
use crate::history::{Line, Verb};
use crate::system::cluster::Cluster;
use crate::system::process::Process;
use crate::system::services::Services;
use crate::system::until;

/// One in each mode that 0.1.0 has.
pub const OLD_DROPS: usize = 3;
const LONG_HOLD_SECONDS: u16 = 600;
const REFUSAL: &str = "this database needs Earmark 0.2.0 or later";
const IN_FLIGHT: &str = "exists (select from earmark.reservations where state = 'held')
    and exists (select from earmark.reservations where state = 'queued' and sale = 'sale-10')
    and exists (select from earmark.reservations where state = 'queued' and sale = 'sale-12')
    and exists (select from earmark.endpoints where lag + retrying > 0 and retrying > 0)";
/// A lock on a table that nobody else can see yet.
const IS_HALFWAY: &str = "exists (select from pg_locks l where mode = 'AccessExclusiveLock' and relation is not null
                                  and not exists (select from pg_class c where c.oid = l.relation))";

/// Orders that span the upgrade.
pub struct InFlight {
    holds: Vec<u32>,
    waiter: u32,
    entries: Vec<u32>,
}

impl InFlight {
    /// Holds, a queue whose units are all held, an undrawn draw, and a webhook that takes nothing.
    pub async fn prepare(manager: &mut Manager<'_>, webhook: &Follower) -> Result<Self> {
        webhook.inbox().is_refusing = true;
        let mut orders = vec![manager.clients.place_alone(Line::ordinary(PLENTIFUL[0], 2), LONG_HOLD_SECONDS)];
        manager.each(&orders, Verb::Reserve).await?;
        orders.extend(manager.open_drop(LONG_HOLD_SECONDS).await?);
        let waiter = manager.clients.place_alone(Line::of_sale(nth_drop(1), 1), 1);
        manager.each(&[waiter], Verb::Reserve).await?;
        Ok(Self { holds: orders, waiter, entries: manager.open_drop(1).await? })
    }
}

pub struct Upgrade<'a> {
    pub new_binary: &'a Path,
    pub folder: &'a Path,
    pub cluster: &'a mut Cluster,
    pub services: &'a mut Services,
}

impl Upgrade<'_> {
    pub async fn play(&mut self, manager: &Manager<'_>, webhook: &Follower, in_flight: InFlight) -> Result<()> {
        let (clients, old_binary) = (manager.clients, self.services.binary.clone());
        self.cluster.primary.until_true(IN_FLIGHT).await?;
        let sql_callers = clients.psql.stop().await?;
        self.stop_services().await?;
        self.kill_migration_halfway().await?;
        self.services.start_the_dead()?;
        probe::until_served(clients).await.context("0.1.0 does not serve after a killed migration")?;

        let stopped = Instant::now();
        self.stop_services().await?;
        let backup = self.folder.join("shop.backup");
        let mut back_up = self.command(&old_binary, "backup");
        ensure!(self.succeeds(back_up.arg(&backup)).await?, "the backup failed");
        ensure!(self.succeeds(&mut self.command(self.new_binary, "migrate")).await?, "the migration failed");
        for command in ["serve", "worker", "migrate"] {
            std::fs::remove_file(self.log())?;
            let is_refused = !self.succeeds(&mut self.command(&old_binary, command)).await?;
            ensure!(is_refused && std::fs::read_to_string(self.log())?.contains(REFUSAL), "0.1.0's {command} ran");
        }
        self.services.binary = self.new_binary.into();
        self.services.start_the_dead()?;
        drop(sql_callers);
        probe::until_served(clients).await?;
        println!("upgraded    from 0.1.0, with service away for {:.2?}", stopped.elapsed());

        webhook.inbox().is_refusing = false;
        manager.add_what_is_new().await?;
        clients.is_old_version.set(false);
        let (paid, given_up) = in_flight.holds.split_at(2);
        manager.each(paid, Verb::Confirm(0)).await?;
        manager.each(given_up, Verb::Release).await?;
        manager.serve(nth_drop(1), &[in_flight.waiter]).await?;
        manager.serve(nth_drop(2), &in_flight.entries).await
    }

    async fn stop_services(&mut self) -> Result<()> {
        for mut process in self.services.all().filter_map(|service| service.process.take()).collect::<Vec<_>>() {
            process.signal(Signal::SIGTERM);
            until("0.1.0 has stopped", async || Ok(process.exit().is_some())).await?;
        }
        self.until_alone().await
    }

    async fn until_alone(&mut self) -> Result<()> {
        let is_alone = "not exists (select from pg_stat_activity where usename = 'shop' and state <> 'idle')";
        self.cluster.primary.until_true(is_alone).await
    }

    async fn kill_migration_halfway(&mut self) -> Result<()> {
        let before = self.cluster.primary.dump().await?;
        let migration = Process::start(&mut self.command(self.new_binary, "migrate"), &self.log())?;
        self.cluster.primary.until_true(IS_HALFWAY).await?;
        tokio::time::sleep(Duration::from_millis(50)).await;
        drop(migration);
        self.until_alone().await?;
        let after = self.cluster.primary.dump().await?;
        let change = before.iter().zip(&after).find(|(before, after)| before != after);
        ensure!(after == before, "a killed migration has changed the database: {change:?}");
        Ok(())
    }

    fn log(&self) -> std::path::PathBuf {
        self.folder.join("upgrade.log")
    }

    fn command(&self, binary: &Path, name: &str) -> Command {
        let mut command = Command::new(binary);
        command.arg(name).env("DATABASE_URL", &self.cluster.url).env("EARMARK_LISTEN", "127.0.0.1:0");
        command
    }

    async fn succeeds(&self, command: &mut Command) -> Result<bool> {
        Process::start(command, &self.log())?.succeeds().await
    }
}
