//! What engineers work with: the API's description, the command line, and the doctor.

mod commands;
mod description;
mod doctor;
mod doctor_of_postgres;
mod roles;

use serde_json::Value;
use tokio::process::Command;

struct Run {
    code: i32,
    printed: String,
    errors: String,
}

impl Run {
    async fn of(command: &mut Command) -> Self {
        let output = command.output().await.unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), printed: text(output.stdout), errors: text(output.stderr) }
    }

    #[track_caller]
    fn json(&self) -> Value {
        assert_eq!(self.printed.lines().count(), 1, "{}{}", self.printed, self.errors);
        serde_json::from_str(&self.printed).unwrap()
    }
}
