//! Errors in the command line.

use clap::error::{ContextKind, ContextValue, Error, ErrorKind};

/// clap quotes a word that it cannot place, which may be a key or part of an unquoted connection string.
pub fn without_secrets(mut error: Error) -> Error {
    let place = match error.kind() {
        ErrorKind::InvalidSubcommand => ContextKind::InvalidSubcommand,
        ErrorKind::UnknownArgument => ContextKind::InvalidArg,
        _ => return error,
    };
    let is_plain = |word: &str| word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    if matches!(error.get(place), Some(ContextValue::String(word)) if !is_plain(word)) {
        error.insert(place, ContextValue::String("***".into()));
    }
    error
}
