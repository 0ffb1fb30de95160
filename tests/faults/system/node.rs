//! One Postgres server.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::libc;
use tokio_postgres::{Client, NoTls, SimpleQueryMessage, SimpleQueryRow};

use super::clock::Clock;
use super::disk::Disk;
use super::pooler::Pooler;
use super::process::Process;
use super::programs::Programs;
use super::proxy::Proxy;
use super::{TIMEOUT, free_port, until};

/// Small segments that are never reused let a full disk reach the WAL at once.
const SETTINGS: &str = "
    listen_addresses = '127.0.0.1'
    unix_socket_directories = ''
    fsync = on
    synchronous_commit = on
    max_connections = 200
    shared_buffers = 256MB
    dynamic_shared_memory_type = mmap
    max_wal_size = 128MB
    wal_keep_size = 256MB
    wal_recycle = off
    wal_retrieve_retry_interval = 50ms
    log_min_error_statement = panic
";

/// What only some kinds of fault need.
pub struct Fittings {
    pub can_fill: bool,
    pub has_poolers: bool,
    pub clock: Option<Clock>,
}

pub struct Node {
    /// None while it is dead. It comes before the disk, to be dropped first.
    pub server: Option<Process>,
    pub disk: Disk,
    pub log: PathBuf,
    /// Earmark and psql connect through this.
    pub client_proxy: Proxy,
    /// Its standby connects through this.
    pub link: Proxy,
    /// It connects through `client_proxy` too.
    pub pooler: Option<Pooler>,
    pub port: u16,
    clock: Option<Clock>,
    programs: Programs,
    session: Option<Client>,
}

impl Node {
    pub async fn new(programs: &Programs, folder: &Path, name: &str, fittings: &Fittings) -> Result<Self> {
        let disk = Disk::new(folder.join(name), fittings.can_fill)?;
        programs.hand_over(&disk.folder)?;
        let port = free_port()?;
        let (client_proxy, link) = (Proxy::new(port, 11)?, Proxy::new(port, 1)?);
        let log = folder.join(format!("{name}.log"));
        let pooler = match fittings.has_poolers {
            true => Some(Pooler::new(programs, folder, client_proxy.port()).await?),
            false => None,
        };
        let (clock, programs) = (fittings.clock.clone(), programs.clone());
        Ok(Self { server: None, disk, log, client_proxy, link, pooler, port, clock, programs, session: None })
    }

    fn data(&self) -> PathBuf {
        self.disk.folder.join("data")
    }

    pub async fn create(&mut self) -> Result<()> {
        let password = self.disk.folder.join("password");
        fs::write(&password, &self.programs.password)?;
        self.programs.hand_over(&password)?;
        let mut initdb = self.programs.command("initdb");
        initdb.args(["--username=postgres", "--auth=password", "--encoding=UTF8", "--wal-segsize=1", "--no-sync"]);
        let created = self.run(initdb.arg("--pwfile").arg(&password).arg(self.data())).await;
        fs::remove_file(password)?;
        created?;
        let settings = self.data().join("postgresql.conf");
        Ok(fs::write(&settings, fs::read_to_string(&settings)? + SETTINGS)?)
    }

    /// Throws its data away, and makes it a standby.
    pub async fn follow(&mut self, primary: &Node) -> Result<()> {
        self.kill();
        self.forget_shared_memory();
        if self.data().exists() {
            fs::remove_dir_all(self.data())?;
        }
        let source = format!("host=127.0.0.1 port={} user=postgres", primary.port);
        let mut copy = self.programs.command("pg_basebackup");
        copy.args(["--checkpoint=fast", "--no-sync", "--no-manifest", "--dbname", &source, "--pgdata"]);
        self.run(copy.arg(self.data())).await?;
        fs::write(self.data().join("standby.signal"), "")?;
        self.programs.hand_over(&self.data().join("standby.signal"))?;
        let upstream = format!("primary_conninfo = 'host=127.0.0.1 port={} user=postgres'\n", primary.link.port());
        fs::write(self.data().join("postgresql.auto.conf"), upstream)?;
        self.ask("select").await.map(drop)
    }

    async fn run(&self, command: &mut Command) -> Result<()> {
        let has_succeeded = Process::start(command, &self.log)?.succeeds().await?;
        ensure!(has_succeeded, "{} failed: see {}", command.get_program().display(), self.log.display());
        Ok(())
    }

    /// Everything in the database, as lines of SQL.
    pub async fn dump(&self) -> Result<Vec<String>> {
        let (mut dump, file) = (self.programs.command("pg_dump"), self.disk.folder.join("dump.sql"));
        let source = format!("host=127.0.0.1 port={} user=postgres", self.port);
        self.run(dump.args(["--dbname", &source, "--file"]).arg(&file)).await?;
        // Its commands to psql have a random key, and no rollback gives a sequence its numbers back.
        let is_kept = |line: &&str| !line.starts_with('\\') && !line.starts_with("SELECT pg_catalog.setval");
        Ok(fs::read_to_string(file)?.lines().filter(is_kept).map(Into::into).collect())
    }

    pub fn kill(&mut self) {
        self.server = None;
    }

    pub fn process(&mut self) -> Result<&mut Process> {
        self.server.as_mut().context("Postgres is not running")
    }

    /// A killed server leaves its System V segment to the next start on the same data.
    fn forget_shared_memory(&self) {
        let lock = fs::read_to_string(self.data().join("postmaster.pid")).unwrap_or_default();
        if let Some(id) = lock.lines().nth(6).and_then(|line| line.split_whitespace().nth(1)?.parse().ok()) {
            // SAFETY: IPC_RMID reads no buffer.
            unsafe { libc::shmctl(id, libc::IPC_RMID, std::ptr::null_mut()) };
        }
    }

    /// Asks until it answers, and starts the server whenever it is not running.
    pub async fn ask(&mut self, sql: &str) -> Result<Vec<SimpleQueryRow>> {
        let mut last_error = None;
        let asking = async {
            loop {
                if self.server.as_mut().is_none_or(|server| server.exit().is_some()) {
                    let mut postgres = self.programs.command("postgres");
                    postgres.arg("-D").arg(self.data()).args(["-p", &self.port.to_string()]);
                    self.clock.iter().for_each(|clock| clock.impose_on(&mut postgres));
                    self.server = Some(Process::start(&mut postgres, &self.log)?);
                }
                match self.ask_once(sql).await {
                    Ok(rows) => return Ok(rows),
                    Err(error) if error.code().is_some_and(|code| code.code().starts_with("42")) => {
                        return Err(error.into());
                    }
                    Err(error) => last_error = Some(error),
                }
                tokio::time::sleep(Duration::from_millis(25)).await;
            }
        };
        let answer = tokio::time::timeout(TIMEOUT, asking).await;
        answer.with_context(|| format!("Postgres does not answer `{sql}`: {last_error:?}"))?
    }

    pub async fn ask_once(&mut self, sql: &str) -> Result<Vec<SimpleQueryRow>, tokio_postgres::Error> {
        let session = match self.session.take().filter(|session| !session.is_closed()) {
            Some(session) => session,
            None => {
                let address =
                    format!("host=127.0.0.1 port={} user=postgres password={}", self.port, self.programs.password);
                let (session, connection) = tokio_postgres::connect(&address, NoTls).await?;
                tokio::spawn(connection);
                session
            }
        };
        let messages = self.session.insert(session).simple_query(sql).await?;
        Ok(messages
            .into_iter()
            .filter_map(|m| if let SimpleQueryMessage::Row(row) = m { Some(row) } else { None })
            .collect())
    }

    pub async fn value(&mut self, sql: &str) -> Result<String> {
        Ok(self.ask(sql).await?.first().and_then(|row| row.get(0)).context("no value")?.to_owned())
    }

    pub async fn until_true(&mut self, condition: &str) -> Result<()> {
        until(condition, async || Ok(!self.ask(&format!("select where {condition}")).await?.is_empty())).await
    }

    /// For a service that is stuck: the logs show who gave up waiting, but not for whom.
    pub async fn print_open_transactions(&mut self) {
        let open = "select concat_ws(' ', pid, application_name, xact_start, state, wait_event, pg_blocking_pids(pid),
                                     left(query, 200))
                    from pg_stat_activity where backend_xid is not null";
        if let Ok(Ok(rows)) = tokio::time::timeout(TIMEOUT, self.ask_once(open)).await {
            rows.iter().filter_map(|row| row.get(0)).for_each(|session| println!("open        {session}"));
        }
    }

    /// Whether the server has ended the test's own session, as it does after any backend's crash.
    pub fn has_hung_up(&self) -> bool {
        self.session.as_ref().is_none_or(Client::is_closed)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.kill();
        self.forget_shared_memory();
    }
}
