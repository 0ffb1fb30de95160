//! A data folder of a test's own, and so a Postgres of its own.

use std::path::PathBuf;

use earmark::internals::Embedded;
use tempfile::TempDir;
use tokio::process::Command;

use crate::support::{ADMIN_KEY, Api, Process};

pub struct Site(TempDir);

impl Site {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub async fn postgres(&self, settings: &[(&str, &str)]) -> Embedded {
        Embedded::start_with(&self.path("data"), settings).await.unwrap()
    }

    /// It has no `EARMARK_ADMIN_KEY`, so only a stored key is let in.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Process::bare_command();
        command.current_dir(self.0.path()).env("EARMARK_DATA_DIR", "data").args(line.split(' '));
        command
    }

    pub async fn run(&self, line: &str) {
        succeeds(&mut self.command(line)).await;
    }

    pub async fn refuses(&self, line: &str, cause: &str) {
        fails(&mut self.command(line), cause).await;
    }
}

/// Returns what it printed and logged.
pub async fn succeeds(command: &mut Command) -> String {
    let output = command.output().await.unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{printed}");
    printed
}

pub async fn fails(command: &mut Command, cause: &str) {
    let output = command.output().await.unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && errors.contains(cause), "expected {cause:?}: {errors}");
}

pub async fn listening(command: &mut Command) -> (Process, Api) {
    let mut process = Process::spawn(command);
    let api = Api::new(&process.url().await, ADMIN_KEY);
    (process, api)
}
