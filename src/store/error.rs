use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde_json::{Map, Value};
use tokio_postgres::error::SqlState;

use crate::db::pool::DbError;

/// An answer of "no", with one of the public codes.
#[derive(Debug, thiserror::Error)]
#[error("{detail} ({code})")]
pub struct Refusal {
    pub code: String,
    pub detail: String,
    pub fields: Map<String, Value>,
    /// A crowd shares one refusal, so whoever first renders it leaves the result here.
    pub rendered: OnceLock<Bytes>,
}

impl Refusal {
    pub fn new(code: impl Into<String>, detail: impl Into<String>, fields: Map<String, Value>) -> Self {
        Self { code: code.into(), detail: detail.into(), fields, rendered: OnceLock::new() }
    }

    /// Reads the message of a refusal that SQL has raised: `code: detail`, then perhaps a line of JSON.
    pub fn parse(text: &str) -> Self {
        let (head, fields) = text.split_once('\n').unwrap_or((text, ""));
        let (code, detail) = head.split_once(": ").unwrap_or((head, ""));
        Self::new(code, detail, serde_json::from_str(fields).unwrap_or_default())
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(Arc<Refusal>),
    /// Someone else's lock, or its duplicate of this request, was in the way. Nothing changed.
    #[error("another transaction holds a lock on what this request needs")]
    Contended,
    /// The call may or may not have committed, and is safe to send again.
    #[error("{0}")]
    Unavailable(Arc<str>),
    #[error("{0}")]
    Internal(Arc<str>),
}

impl Error {
    pub fn refusal(code: &str, detail: impl Into<String>) -> Self {
        Refusal::new(code, detail, Map::new()).into()
    }

    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::refusal("invalid_request", detail)
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Self::Internal(format!("{cause:#}").into())
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(Arc::new(refusal))
    }
}

impl From<DbError> for Error {
    fn from(error: DbError) -> Self {
        let code = match (error.code(), &error) {
            (Some(code), _) => code,
            // The server did its part, and the driver could not read the answer.
            (None, DbError::Statement(_)) => return Self::internal(anyhow::Error::from(error)),
            (None, _) => return Self::Unavailable(error.to_string().into()),
        };
        match *code {
            SqlState::LOCK_NOT_AVAILABLE | SqlState::T_R_DEADLOCK_DETECTED | SqlState::T_R_SERIALIZATION_FAILURE => {
                Self::Contended
            }
            SqlState::QUERY_CANCELED => Self::Unavailable(error.to_string().into()),
            _ if code.code() == "EM000" => Refusal::parse(&error.to_string()).into(),
            SqlState::PROGRAM_LIMIT_EXCEEDED => {
                Self::invalid(format!("the names in this request are together too long to store: {error}"))
            }
            SqlState::CHARACTER_NOT_IN_REPERTOIRE | SqlState::UNTRANSLATABLE_CHARACTER => {
                Self::invalid(format!("text must not contain NUL: {error}"))
            }
            _ => Self::internal(format_args!("{error} (SQLSTATE {})", code.code())),
        }
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::internal(error)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(error)
    }
}
