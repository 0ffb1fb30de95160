//! Splits a pasted connection string into names and values.
//!
//! Any part of a malformed string may be the password, so errors here quote none of it.

use std::net::Ipv6Addr;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;

use super::parameters::is_known;

pub type Pairs = Vec<(String, String)>;

/// Cloud providers' access tokens, used as passwords, run to a few thousand bytes.
const MAX_BYTES: usize = 16 * 1024;
const EXPECTED: &str = "expected postgres://user:password@host:port/database or key=value pairs";
const ENCODE: &str = "percent-encode any @ / ? or % in the user, password and database name";

pub fn read(text: &str) -> Result<Pairs> {
    ensure!(text.len() <= MAX_BYTES, "it is over {MAX_BYTES} bytes long");
    let mut text = unquote(text);
    for prefix in ["export ", "DATABASE_URL=", "psql "] {
        text = unquote(text.strip_prefix(prefix).unwrap_or(text));
    }
    match text.strip_prefix("jdbc:") {
        Some(url) => Ok(read_plain(url)?.into_iter().map(from_jdbc).collect()),
        None => read_plain(text),
    }
}

/// Unlike libpq, pgJDBC takes `ssl` to ask for a check of the certificate and of the host's name.
fn from_jdbc((key, value): (String, String)) -> (String, String) {
    let value = match (key.to_ascii_lowercase().as_str(), value.to_ascii_lowercase().as_str()) {
        ("ssl", "true" | "") => "verify-full".into(),
        ("ssl", "false") => "prefer".into(),
        _ => value,
    };
    (key, value)
}

fn read_plain(text: &str) -> Result<Pairs> {
    ensure!(!text.is_empty(), "it is empty");
    match text.split_once("://") {
        Some((scheme, rest)) if !scheme.contains('=') => {
            let product = scheme.split('+').next().unwrap_or_default();
            ensure!(
                ["postgres", "postgresql"].contains(&product.to_ascii_lowercase().as_str()),
                "it must start with postgres:// or postgresql://"
            );
            read_url(rest)
        }
        _ => read_keywords(text),
    }
}

fn unquote(text: &str) -> &str {
    let text = text.trim();
    ['"', '\''].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote)).map_or(text, str::trim)
}

/// An unescaped password may hold `@`, `/` and `?`, so every `@` is tried as the end of the
/// credentials. The earliest that leaves a well-formed rest wins: that is the standard reading
/// whenever there is one.
fn read_url(text: &str) -> Result<Pairs> {
    let splits = text.match_indices('@').map(|(at, _)| (&text[..at], &text[at + 1..]));
    for (credentials, rest) in [("", text)].into_iter().chain(splits) {
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let Some(location) = read_location(rest).filter(|_| !user.contains(['/', '?'])) else {
            continue;
        };
        ensure!(
            !rest.contains('@') || location.iter().all(|(key, _)| is_known(key)),
            "it has an unknown parameter or an ambiguous password; {ENCODE}"
        );
        let mut pairs = vec![("user".into(), decode(user)), ("password".into(), decode(password))];
        pairs.extend(location);
        return Ok(pairs);
    }
    bail!("its host, port or parameters are malformed; {EXPECTED}; {ENCODE}")
}

/// Reads `host:port,host:port/database?key=value&key=value`.
fn read_location(text: &str) -> Option<Pairs> {
    let (path, query) = text.split_once('?').unwrap_or((text, ""));
    let (addresses, database) = path.split_once('/').unwrap_or((path, ""));
    if database.contains(['@', '/']) {
        return None;
    }
    let addresses: Option<Vec<_>> = addresses.split(',').map(read_address).collect();
    let (hosts, ports): (Vec<_>, Vec<_>) = addresses?.into_iter().unzip();
    let mut pairs =
        vec![("host".into(), hosts.join(",")), ("port".into(), ports.join(",")), ("dbname".into(), decode(database))];
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (key, value) = pair.split_once('=').filter(|(key, _)| is_name(key))?;
        pairs.push((key.into(), decode(value)));
    }
    Some(pairs)
}

fn read_address(text: &str) -> Option<(String, &str)> {
    let (host, port) = match text.strip_prefix('[') {
        Some(bracketed) => {
            let (host, rest) = bracketed.split_once(']')?;
            host.split('%').next()?.parse::<Ipv6Addr>().ok()?;
            let port = rest.strip_prefix(':').or(rest.is_empty().then_some(""))?;
            (host, port)
        }
        None => text
            .split_once(':')
            .or(Some((text, "")))
            .filter(|(host, _)| host.chars().all(|c| is_name_char(c) || "%~".contains(c)))?,
    };
    (port.is_empty() || port.parse::<u16>().is_ok()).then(|| (decode(host), port))
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.".contains(c)
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_name_char)
}

/// Text that is not valid percent-encoding was never encoded, and is taken as it stands.
fn decode(text: &str) -> String {
    let starts_with_hex = |part: &str| part.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    match percent_decode_str(text).decode_utf8() {
        Ok(decoded) if text.split('%').skip(1).all(starts_with_hex) => decoded.into_owned(),
        _ => text.to_owned(),
    }
}

fn read_keywords(mut text: &str) -> Result<Pairs> {
    let mut pairs = Pairs::new();
    while !text.is_empty() {
        let (key, rest) = text.split_once('=').filter(|(key, _)| is_name(key.trim_end())).context(EXPECTED)?;
        let (value, rest) = read_value(rest.trim_start())?;
        pairs.push((key.trim_end().into(), value));
        text = rest.trim_start();
    }
    Ok(pairs)
}

fn read_value(text: &str) -> Result<(String, &str)> {
    let quoted = text.starts_with('\'');
    let mut chars = text[usize::from(quoted)..].chars();
    let mut value = String::new();
    loop {
        match chars.next() {
            Some('\\') => value.extend(chars.next()),
            Some('\'') if quoted => break,
            Some(c) if quoted || !c.is_whitespace() => value.push(c),
            None if quoted => bail!("a quoted value has no closing quote"),
            _ => break,
        }
    }
    Ok((value, chars.as_str()))
}
