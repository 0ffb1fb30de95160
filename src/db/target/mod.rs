//! Where a Postgres server is, and how to reach it.

mod environment;
mod hosts;
mod parameters;
mod syntax;
mod tls;
mod watch;

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use tokio::task::JoinHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::embedded::find_psql;
use super::server::Server;
use hosts::Hosts;
use parameters::Parameters;

/// Those of libpq's variables that only say how to show things.
const SESSION_VARIABLES: [&str; 5] = ["PGCLIENTENCODING", "PGDATESTYLE", "PGTZ", "PG_COLOR", "PG_COLORS"];

/// A checked connection string. `Debug` and `Display` leave out the password.
#[derive(Clone)]
pub struct Target {
    parameters: Parameters,
    config: Config,
    hosts: Hosts,
    tls: MakeRustlsConnect,
    bin_dir: Option<PathBuf>,
}

impl Target {
    /// Reads a URL or a `key=value` string, libpq's variables for TLS, and the certificate files that they name.
    pub fn parse(text: &str) -> Result<Target> {
        let variables = environment::read()?;
        syntax::read(text).and_then(|pairs| Target::from_pairs(pairs, &variables)).with_context(|| {
            let names: Vec<_> = variables.iter().map(|variable| variable.name).collect();
            let with = if names.is_empty() { "" } else { " with " };
            format!("the database URL cannot be used{with}{}", names.join(", "))
        })
    }

    /// The embedded server, whose own `psql` lies in `bin_dir`.
    pub(super) fn local(pairs: &[(&str, &str)], bin_dir: &Path) -> Result<Target> {
        let pairs = pairs.iter().map(|&(key, value)| (key.into(), value.into()));
        Ok(Target { bin_dir: Some(bin_dir.to_owned()), ..Target::from_pairs(pairs.collect(), &[])? })
    }

    fn from_pairs(pairs: syntax::Pairs, variables: &[environment::Variable]) -> Result<Target> {
        let parameters = Parameters::new(pairs, variables)?;
        let (config, hosts) = (parameters.config()?, Hosts::new(parameters.config_of_each_host()?));
        Ok(Target { config, hosts, tls: tls::connector(&parameters)?, parameters, bin_dir: None })
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn tls(&self) -> MakeRustlsConnect {
        self.tls.clone()
    }

    /// Like `connect`, with no limit on its time.
    pub(super) async fn dial(&self) -> Result<(Client, JoinHandle<()>), tokio_postgres::Error> {
        self.hosts.connect(&self.tls).await
    }

    /// Opens one connection, which a spawned task drives until the client is dropped.
    pub async fn connect(&self) -> Result<Client> {
        Ok(self.reach().await?.0)
    }

    /// The same, with the server that has answered.
    pub async fn reach(&self) -> Result<(Client, Server)> {
        let limit = self.connect_limit();
        // The driver's timeout covers only the TCP handshake, not a server that then says nothing.
        let outcome = match tokio::time::timeout(limit, self.dial_until_answered()).await {
            Ok(outcome) => outcome.map_err(anyhow::Error::from),
            Err(_) => Err(anyhow!("no answer within {} s", limit.as_secs())),
        };
        outcome.with_context(|| format!("cannot connect to Postgres at {self}"))
    }

    pub fn connect_limit(&self) -> Duration {
        let hosts = self.config.get_hosts().len() as u32;
        self.config.get_connect_timeout().map_or(Duration::MAX, |per_host| *per_host * hosts)
    }

    /// A slot may be about to come free, such as that of a connection which this process has just closed.
    async fn dial_until_answered(&self) -> Result<(Client, Server), tokio_postgres::Error> {
        let mut tries_left = 20;
        loop {
            match self.dial().await {
                Err(error) if error.code() == Some(&SqlState::TOO_MANY_CONNECTIONS) && tries_left > 0 => {
                    tries_left -= 1;
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
                dialled => {
                    // A pooler logs a client in by itself, and may have no server behind it.
                    let (client, _) = dialled?;
                    return Server::behind(&client).await.map(|server| (client, server));
                }
            }
        }
    }

    /// The same server and credentials, with another database.
    pub fn with_database(&self, name: &str) -> Target {
        let mut target = self.clone();
        target.parameters.set("dbname", name);
        target.config.dbname(name);
        target.hosts.set_database(name);
        target
    }

    /// A URL that both `parse` and libpq accept. It holds the password: never log it.
    pub fn url(&self) -> String {
        self.for_libpq().url()
    }

    /// A `psql` for this database, to which the caller may add arguments.
    pub fn psql(&self) -> Result<Command> {
        let mut command = Command::new(find_psql(self.bin_dir.as_deref())?);
        let mut parameters = self.for_libpq();
        // libpq would fill in from these what the URL leaves out, and so reach another database than Earmark does.
        let is_for_connecting = |name: &str| name.starts_with("PG") && !SESSION_VARIABLES.contains(&name);
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_for_connecting)) {
            command.env_remove(name);
        }
        // An older libpq refuses these, and reaches the server without them.
        parameters.remove("load_balance_hosts");
        parameters.remove("sslnegotiation");
        // Every user of the machine can read a process's arguments.
        if let Some(password) = parameters.remove("password") {
            command.env("PGPASSWORD", password);
        }
        command.arg("--dbname").arg(parameters.url());
        Ok(command)
    }

    fn for_libpq(&self) -> Parameters {
        let mut parameters = self.parameters.clone();
        if let Some(file) = tls::roots_file_for_libpq(&parameters) {
            parameters.set("sslrootcert", file);
        }
        parameters
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(user) = self.parameters.get("user") {
            write!(f, "{}@", user.escape_debug())?;
        }
        write!(f, "{}", self.parameters.addresses(str::to_owned))?;
        if let Some(database) = self.parameters.get("dbname") {
            write!(f, "/{}", database.escape_debug())?;
        }
        Ok(())
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Target({self})")
    }
}
