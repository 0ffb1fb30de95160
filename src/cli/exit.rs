//! How a command that did not finish says so, to people and to scripts.

use std::process::ExitCode;

use serde_json::{Map, Value, json};

use super::output;
use crate::store::Error;

pub const CODES: &str = "\
Exit codes:
  0  success
  1  findings, a refusal, or another failure
  2  wrong usage
  3  the database cannot be reached, or is busy";

/// The failures that have an exit code of their own.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0:#}")]
    Usage(anyhow::Error),
    #[error("{0:#}")]
    Unreachable(anyhow::Error),
}

pub fn report(error: &anyhow::Error, as_json: bool) -> ExitCode {
    output::remark(&format!("error: {error:#}"));
    if format!("{error:#}").contains("permission denied for ") {
        output::remark("This command needs the Postgres role that owns Earmark's schema. A grant does not cover it.");
    }
    let cause = error.downcast_ref::<Error>();
    let (status, code) = match (error.downcast_ref::<Fault>(), cause) {
        (Some(Fault::Usage(_)), _) => (2, "wrong_usage"),
        (Some(Fault::Unreachable(_)), _) => (3, "unreachable"),
        (_, Some(Error::Unavailable(_) | Error::Contended)) => (3, "busy"),
        (_, Some(Error::Refused(refusal))) => (1, refusal.code.as_str()),
        _ => (1, "failed"),
    };
    if as_json {
        let (detail, fields) = match cause {
            Some(Error::Refused(refusal)) => (refusal.detail.clone(), refusal.fields.clone()),
            _ => (format!("{error:#}"), Map::new()),
        };
        let head = [("code".to_owned(), json!(code)), ("detail".to_owned(), json!(detail))];
        let _ = output::json(&json!({"error": head.into_iter().chain(fields).collect::<Map<String, Value>>()}));
    }
    ExitCode::from(status)
}
