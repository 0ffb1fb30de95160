//! Connection parameters under libpq's names, with Earmark's defaults filled in.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio_postgres::Config;

use super::environment::Variable;
use super::syntax::Pairs;

const HONOURED: &str = "host hostaddr port user password dbname options application_name \
    connect_timeout tcp_user_timeout keepalives keepalives_idle keepalives_interval \
    keepalives_count target_session_attrs load_balance_hosts channel_binding \
    sslmode sslnegotiation sslrootcert sslcert sslkey ssl gssencmode";

/// Other drivers' names for the same things.
const ALIASES: &[(&str, &str)] = &[
    ("username", "user"),
    ("database", "dbname"),
    ("applicationname", "application_name"),
    ("connecttimeout", "connect_timeout"),
    ("channelbinding", "channel_binding"),
    ("keepalives_retries", "keepalives_count"),
    ("targetservertype", "target_session_attrs"),
    ("ssl-mode", "sslmode"),
];

/// Hints to other drivers and pools, which change neither where nor how safely Earmark connects.
const IGNORED: &str = "pgbouncer schema currentschema search_path connection_limit pool_timeout \
    socket_timeout sockettimeout logintimeout statement_cache_size statement-cache-capacity \
    prepared_statement_cache_size max_idle_connection_lifetime max_connection_lifetime supa \
    workaround pool pool_size pool_mode pool_max_conns pool_min_conns pooling reconnect \
    prepared_statements preparethreshold rewritebatchedinserts tcpkeepalive uselibpqcompat \
    default_query_exec_mode binary_parameters encoding charset client_encoding timezone \
    serverversion fallback_application_name sslcompression sslsni";

const DEFAULTS: &[(&str, &str)] = &[
    ("host", "localhost"),
    ("port", "5432"),
    ("sslmode", "prefer"),
    ("connect_timeout", "10"),
    // A server that vanishes is noticed in a minute rather than the kernel's two hours.
    ("keepalives_idle", "30"),
    ("keepalives_interval", "10"),
    ("keepalives_count", "3"),
];

const SSL_MODES: [&str; 6] = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

#[derive(Clone)]
pub struct Parameters(BTreeMap<&'static str, String>);

pub fn is_known(key: &str) -> bool {
    honoured_name(key).is_some() || listed(IGNORED, key).is_some()
}

fn listed(names: &'static str, key: &str) -> Option<&'static str> {
    names.split(' ').find(|name| name.eq_ignore_ascii_case(key))
}

fn honoured_name(key: &str) -> Option<&'static str> {
    let alias = ALIASES.iter().find(|(a, _)| a.eq_ignore_ascii_case(key));
    alias.map(|&(_, name)| name).or(listed(HONOURED, key))
}

impl Parameters {
    pub fn new(pairs: Pairs, variables: &[Variable]) -> Result<Parameters> {
        let mut parameters = Parameters(BTreeMap::new());
        let mut follows_password = false;
        for (key, value) in pairs {
            // An unquoted password may run on into what looks like the next parameter.
            ensure!(
                is_known(&key) || !follows_password,
                "an unknown parameter follows the password; if it is part of it, quote or percent-encode it"
            );
            ensure!(is_known(&key), "unknown parameter `{key}`");
            follows_password = key.eq_ignore_ascii_case("password");
            // Errors show the other values.
            ensure!(
                follows_password || !value.to_ascii_lowercase().contains("password="),
                "the password has run into `{key}`: a value or a separator is missing"
            );
            ensure!(!value.contains('\0'), "`{key}` holds a NUL byte");
            if let Some(name) = honoured_name(&key) {
                parameters.give(name, &value);
            }
        }
        parameters.fill_safety(variables)?;
        parameters.fill_defaults();
        parameters.check()?;
        Ok(parameters)
    }

    /// An empty value counts as none, but an empty mode is left to be refused.
    fn give(&mut self, name: &'static str, value: &str) {
        if !value.is_empty() || ["sslmode", "ssl"].contains(&name) {
            self.set(name, libpq_value(name, value));
        }
    }

    /// An `sslmode` in the string decides. Without one, the strictest of all else that speaks of TLS does.
    fn fill_safety(&mut self, variables: &[Variable]) -> Result<()> {
        let root_file = self.get("sslrootcert").filter(|&roots| roots != "system").map(|_| "verify-ca".to_owned());
        let (stated, ssl) = (self.remove("sslmode"), self.remove("ssl"));
        for variable in variables {
            if self.get(variable.parameter).is_none() {
                self.give(variable.parameter, &variable.value);
            }
        }
        // One that is no mode comes out on top, and is refused.
        let strictness = |mode: &String| SSL_MODES.iter().position(|known| known == mode).unwrap_or(usize::MAX);
        let implied = [ssl, root_file, self.remove("sslmode")].into_iter().flatten().max_by_key(strictness);
        self.0.extend(stated.or(implied).map(|mode| ("sslmode", mode)));
        let gss = self.remove("gssencmode");
        ensure!(gss.as_deref() != Some("require"), "`gssencmode=require` is not supported; use `sslmode`");
        Ok(())
    }

    fn fill_defaults(&mut self) {
        if let Some(addresses) = self.0.get("hostaddr").cloned() {
            self.0.entry("host").or_insert(addresses);
        }
        if self.get("sslrootcert") == Some("system") {
            self.0.entry("sslmode").or_insert("verify-full".into());
        }
        for &(name, value) in DEFAULTS {
            self.0.entry(name).or_insert(value.into());
        }
        if self.list("host").len() > 1 {
            let attributes = self.0.entry("target_session_attrs");
            attributes.or_insert("read-write".into());
        }
    }

    fn check(&self) -> Result<()> {
        let (hosts, ports) = (self.list("host"), self.list("port"));
        ensure!(!hosts.contains(&""), "`host` has an empty entry");
        ensure!(ports.len() == 1 || ports.len() == hosts.len(), "`port` needs one entry, or one for each host");
        ensure!(
            self.get("hostaddr").is_none() || self.list("hostaddr").len() == hosts.len(),
            "`hostaddr` needs one entry for each host"
        );
        ensure!(
            self.get("sslrootcert") != Some("system") || self.get("sslmode") == Some("verify-full"),
            "`sslrootcert=system` needs `sslmode=verify-full`: anyone can get a public certificate"
        );
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn set(&mut self, name: &'static str, value: &str) {
        self.0.insert(name, value.to_owned());
    }

    pub fn remove(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    fn list(&self, name: &str) -> Vec<&str> {
        self.get(name).unwrap_or_default().split(',').collect()
    }

    /// What the driver needs. It only decides whether to use TLS; `tls` does the verifying.
    pub fn config(&self) -> Result<Config> {
        let only_sockets = self.list("host").iter().all(|host| host.starts_with('/'));
        let mut text = String::new();
        for (&name, value) in &self.0 {
            let (name, value) = match (name, value.as_str()) {
                ("sslrootcert" | "sslcert" | "sslkey", _) => continue,
                ("keepalives_count", count) => ("keepalives_retries", count),
                ("sslmode", mode) => {
                    let mode = driver_ssl_mode(mode)?;
                    (name, if only_sockets { "disable" } else { mode })
                }
                other => other,
            };
            let value = value.replace('\\', "\\\\").replace('\'', "\\'");
            text += &format!("{name}='{value}' ");
        }
        let mut config: Config = text.parse()?;
        // An upgrade finds older processes by this. It comes first, since Postgres cuts a long name short.
        let name = concat!("earmark/", env!("CARGO_PKG_VERSION"));
        config.application_name(self.get("application_name").map_or(name.into(), |own| format!("{name} {own}")));
        Ok(config)
    }

    pub fn config_of_each_host(&self) -> Result<Vec<Config>> {
        let config = |host: usize| {
            let mut one = self.clone();
            for name in ["host", "hostaddr", "port"].into_iter().filter(|name| self.get(name).is_some()) {
                let entries = self.list(name);
                one.set(name, entries[host % entries.len()]);
            }
            one.config()
        };
        (0..self.list("host").len()).map(config).collect()
    }

    /// `host:port,host:port`, with each name or socket folder passed through `escape`.
    pub fn addresses(&self, escape: fn(&str) -> String) -> String {
        let ports = self.list("port").into_iter().cycle();
        let addresses = self.list("host").into_iter().zip(ports).map(|(host, port)| {
            let port = if port.is_empty() { "5432" } else { port };
            if host.contains(':') && !host.starts_with('/') {
                format!("[{}]:{port}", host.replace('%', "%25"))
            } else {
                format!("{}:{port}", escape(host))
            }
        });
        addresses.collect::<Vec<_>>().join(",")
    }

    pub fn url(&self) -> String {
        let part = |name| self.get(name).map(encode).unwrap_or_default();
        let credentials = match (part("user"), part("password")) {
            (user, password) if !password.is_empty() => format!("{user}:{password}@"),
            (user, _) if !user.is_empty() => format!("{user}@"),
            _ => String::new(),
        };
        let query: Vec<_> = (self.0.iter())
            .filter(|(name, _)| !["user", "password", "host", "port", "dbname"].contains(name))
            .map(|(name, value)| format!("{name}={}", encode(value)))
            .collect();
        let (addresses, database) = (self.addresses(encode), part("dbname"));
        format!("postgresql://{credentials}{addresses}/{database}?{}", query.join("&"))
    }
}

fn libpq_value<'a>(name: &str, value: &'a str) -> &'a str {
    match (name, value) {
        ("sslmode" | "ssl", "true" | "True" | "1" | "no-verify") => "require",
        ("sslmode" | "ssl", "false" | "False" | "0") => "disable",
        ("target_session_attrs", "primary" | "master") => "read-write",
        _ => value,
    }
}

fn driver_ssl_mode(mode: &str) -> Result<&'static str> {
    Ok(match mode {
        "disable" => "disable",
        "allow" | "prefer" => "prefer",
        "require" | "verify-ca" | "verify-full" => "require",
        _ => bail!("`sslmode` must be disable, allow, prefer, require, verify-ca or verify-full"),
    })
}

fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}
