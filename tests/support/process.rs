//! The real binary.

use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::process::{Child, Command};

use super::{Api, Database, eventually};

pub const ADMIN_KEY: &str = "an-admin-key-for-tests";

/// A running `earmark`, which is killed when this is dropped.
pub struct Process {
    child: Child,
    printed: Arc<Mutex<String>>,
}

impl Process {
    /// `earmark` with none of the developer's own settings.
    pub fn bare_command() -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_earmark"));
        for (name, _) in
            std::env::vars().filter(|(name, _)| name.starts_with("EARMARK_") && !name.starts_with("EARMARK_POSTGRES_"))
        {
            command.env_remove(name);
        }
        command.env_remove("DATABASE_URL").env("EARMARK_LISTEN", "127.0.0.1:0").stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    pub fn command(database: &Database) -> Command {
        let mut command = Self::bare_command();
        command.env("DATABASE_URL", database.target.url()).env("EARMARK_ADMIN_KEY", ADMIN_KEY);
        // Where a first key's file goes.
        command.env("EARMARK_DATA_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/data"));
        command
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let printed = Arc::<Mutex<String>>::default();
        tokio::spawn(collect(child.stdout.take().unwrap(), printed.clone()));
        tokio::spawn(collect(child.stderr.take().unwrap(), printed.clone()));
        Self { child, printed }
    }

    /// `earmark serve` with these further arguments, once it listens.
    pub async fn serve(database: &Database, args: &[&str]) -> (Self, Api) {
        let mut process = Self::spawn(Self::command(database).arg("serve").args(args));
        let api = Api::new(&process.url().await, ADMIN_KEY);
        (process, api)
    }

    pub async fn url(&mut self) -> String {
        eventually("the server listens", async || {
            assert_eq!(self.child.try_wait().unwrap(), None, "{}", self.printed());
            Some(self.printed().split_once("listening on ")?.1.lines().next()?.to_owned())
        })
        .await
    }

    /// The file that the greeting names, where this process made the first key.
    pub async fn first_key_file(&self) -> Option<PathBuf> {
        let line = async || Some(self.printed().split_once("admin key: ")?.1.lines().next()?.to_owned());
        eventually("the server greets", line).await.strip_prefix("in the file ").map(PathBuf::from)
    }

    /// Standard output and the log, so far.
    pub fn printed(&self) -> String {
        self.printed.lock().unwrap().clone()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().unwrap() as i32), signal).unwrap();
    }

    pub async fn wait(&mut self) -> ExitStatus {
        self.child.wait().await.unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let printed = self.printed();
            printed
                .lines()
                .filter(|line| !line.contains(" INFO "))
                .take(40)
                .for_each(|line| eprintln!("earmark: {line}"));
        }
    }
}

async fn collect(stream: impl AsyncRead + Unpin, printed: Arc<Mutex<String>>) {
    let mut lines = BufReader::new(stream).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        *printed.lock().unwrap() += &(line + "\n");
    }
}
