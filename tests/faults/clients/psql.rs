//! A few psql sessions, each kept open until something goes wrong with it.

use std::cell::RefCell;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::system::process::{open_log, tether};
use crate::system::programs::Programs;

const SESSIONS: usize = 3;
/// A lost connection, a standby, a conflict that callers retry, a full disk, a cancel or shutdown, and failed I/O.
const EXPECTED_STATES: [&str; 6] = ["08", "25006", "40", "53", "57", "58"];

pub struct Psql {
    programs: Programs,
    url: String,
    log: PathBuf,
    turns: Semaphore,
    idle: RefCell<Vec<Session>>,
}

struct Session {
    _process: Child,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
}

impl Psql {
    pub fn new(programs: &Programs, database_url: &str, log: PathBuf) -> Self {
        // Arguments are public, and psql has the password in its environment.
        let url = database_url.replace(&format!(":{}@", programs.password), "@");
        let url = format!("{url}?target_session_attrs=read-write&connect_timeout=2");
        Self { programs: programs.clone(), url, log, turns: Semaphore::new(SESSIONS), idle: RefCell::default() }
    }

    pub fn has_room(&self) -> bool {
        self.turns.available_permits() > 0
    }

    /// No call is made until the answer is dropped.
    pub async fn stop(&self) -> Result<SemaphorePermit<'_>> {
        let all_turns = self.turns.acquire_many(SESSIONS as u32).await?;
        self.idle.borrow_mut().clear();
        Ok(all_turns)
    }

    /// The row as JSON, or None after an error or past the limit.
    pub async fn call(&self, call: &str, limit: Duration) -> Result<Option<String>> {
        let _turn = self.turns.acquire().await?;
        let idle = self.idle.borrow_mut().pop();
        let mut session = idle.map_or_else(|| self.open(), Ok)?;
        let asking = async {
            session.input.write_all(format!("select to_json(r) from earmark.{call} r;\n").as_bytes()).await.ok()?;
            session.output.next_line().await.ok()?
        };
        let row = tokio::time::timeout(limit, asking).await.ok().flatten();
        self.idle.borrow_mut().extend(row.is_some().then_some(session));
        Ok(row)
    }

    /// The errors that no fault explains.
    pub fn surprises(&self) -> Result<Vec<String>> {
        let log = if self.log.exists() { std::fs::read(&self.log)? } else { Vec::new() };
        let log = String::from_utf8_lossy(&log);
        let errors = log.lines().filter_map(|line| Some(line.split_once("ERROR:  ")?.1));
        let is_expected = |error: &&str| EXPECTED_STATES.iter().any(|state| error.starts_with(state));
        Ok(errors.filter(|error| !is_expected(error)).map(|error| format!("psql got the error {error}")).collect())
    }

    fn open(&self) -> Result<Session> {
        let mut command = self.programs.command("psql");
        tether(command.args(["-XAtq", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=verbose", "--dbname", &self.url]));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(open_log(&self.log)?);
        let mut process = Command::from(command).kill_on_drop(true).spawn().context("cannot start psql")?;
        let (input, output) = process.stdin.take().zip(process.stdout.take()).context("psql has no pipes")?;
        Ok(Session { _process: process, input, output: BufReader::new(output).lines() })
    }
}
