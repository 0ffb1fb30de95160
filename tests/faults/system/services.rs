//! The Earmark processes: some that serve the API, the first of them with workers, and one worker.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

use super::free_port;
use super::process::Process;
use super::proxy::Proxy;

pub struct Service {
    /// None while it is dead.
    pub process: Option<Process>,
    command: Command,
    log: PathBuf,
}

#[derive(Clone)]
pub struct Address {
    pub port: u16,
    /// Clients come through it only while it cuts connections.
    pub proxy: Proxy,
}

pub struct Services {
    pub apis: Vec<Service>,
    pub worker: Service,
    pub addresses: Vec<Address>,
}

impl Services {
    pub fn new(binary: &Path, folder: &Path, database_url: &str, key: &str, apis: usize) -> Result<Self> {
        let service = |name: &str, arguments: &[&str]| {
            let mut command = Command::new(binary);
            command.args(arguments).env("DATABASE_URL", database_url).env("EARMARK_ADMIN_KEY", key);
            Service { process: None, command, log: folder.join(format!("{name}.log")) }
        };
        let mut services = Self { apis: Vec::new(), worker: service("worker", &["worker"]), addresses: Vec::new() };
        for number in 0..apis {
            let port = free_port()?;
            let mut api = service(&format!("api-{number}"), &["serve", "--listen", &format!("127.0.0.1:{port}")]);
            api.command.args((number > 0).then_some("--no-workers"));
            services.apis.push(api);
            services.addresses.push(Address { port, proxy: Proxy::new(port, 2)? });
        }
        Ok(services)
    }

    fn all(&mut self) -> impl Iterator<Item = &mut Service> {
        self.apis.iter_mut().chain([&mut self.worker])
    }

    /// Starts those that the test has killed, and no other: Earmark must outlast every outage by itself.
    pub fn start_the_dead(&mut self) -> Result<()> {
        for service in self.all().filter(|service| service.process.is_none()) {
            service.process = Some(Process::start(&mut service.command, &service.log)?);
        }
        Ok(())
    }

    pub fn check_alive(&mut self) -> Result<()> {
        for service in self.all() {
            if let Some(status) = service.process.as_mut().and_then(Process::exit) {
                bail!("an Earmark process ended by itself ({status}): see {}", service.log.display());
            }
        }
        Ok(())
    }
}
