//! Errors in the command line.

use clap::error::{ContextKind, ContextValue, Error, ErrorKind};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};

/// The flags of serving also stand before any command, where a command would never see them.
pub fn check_order(mut program: Command, matches: &ArgMatches) -> Result<(), Error> {
    let is_given = |flag: &&Arg| matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
    let early = program.get_arguments().filter(|flag| !flag.is_global_set()).find(is_given).and_then(Arg::get_long);
    let Some((flag, command)) = early.zip(matches.subcommand_name()) else { return Ok(()) };
    let message = format!("--{flag} does nothing before `{command}`: put it after the command");
    Err(program.error(ErrorKind::ArgumentConflict, message))
}

/// clap quotes a word that it cannot place, which may be a key or part of an unquoted connection string.
pub fn without_secrets(mut error: Error) -> Error {
    let place = match error.kind() {
        ErrorKind::InvalidSubcommand => ContextKind::InvalidSubcommand,
        ErrorKind::UnknownArgument => ContextKind::InvalidArg,
        _ => return error,
    };
    let is_plain = |word: &str| {
        word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-' || (byte == b'_' && word.starts_with("--")))
    };
    if matches!(error.get(place), Some(ContextValue::String(word)) if !is_plain(word)) {
        error.insert(place, ContextValue::String("***".into()));
    }
    error
}
