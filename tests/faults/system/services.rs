//! The Earmark processes: some that serve the API, the first of them with workers, and one worker.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

use super::cluster::Cluster;
use super::free_port;
use super::process::Process;
use super::proxy::Proxy;

/// An environment variable.
pub type Setting = (&'static str, String);

pub struct Service {
    /// None while it is dead.
    pub process: Option<Process>,
    arguments: Vec<String>,
    settings: Vec<Setting>,
    pub log: PathBuf,
}

#[derive(Clone)]
pub struct Address {
    pub port: u16,
    /// Clients come through it only while it cuts connections.
    pub proxy: Proxy,
}

pub struct Services {
    pub binary: PathBuf,
    pub apis: Vec<Service>,
    pub worker: Service,
    pub addresses: Vec<Address>,
}

impl Service {
    pub fn start(&mut self, binary: &Path) -> Result<()> {
        let mut command = Command::new(binary);
        self.process = Some(Process::start(command.args(&self.arguments).envs(self.settings.clone()), &self.log)?);
        Ok(())
    }
}

impl Services {
    /// The last API process connects through the poolers.
    pub fn new(binary: &Path, folder: &Path, cluster: &Cluster, apis: usize, settings: &[Setting]) -> Result<Self> {
        let service = |name: &str, url: &str, arguments: &[&str]| Service {
            process: None,
            arguments: [arguments, &["--webhook-allow-private"]].concat().into_iter().map(Into::into).collect(),
            settings: [settings, &[("DATABASE_URL", url.into())]].concat(),
            log: folder.join(format!("{name}.log")),
        };
        let worker = service("worker", &cluster.url, &["worker"]);
        let mut services = Self { binary: binary.into(), apis: Vec::new(), worker, addresses: Vec::new() };
        for number in 0..apis {
            let (port, url) = (free_port()?, if number + 1 == apis { &cluster.pooled_url } else { &cluster.url });
            let mut api = service(&format!("api-{number}"), url, &["serve", "--listen", &format!("127.0.0.1:{port}")]);
            api.arguments.extend((number > 0).then(|| "--no-workers".into()));
            services.apis.push(api);
            services.addresses.push(Address { port, proxy: Proxy::new(port, 2)? });
        }
        Ok(services)
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut Service> {
        self.apis.iter_mut().chain([&mut self.worker])
    }

    /// Starts those that the test has killed, and no other: Earmark must outlast every outage by itself.
    pub fn start_the_dead(&mut self) -> Result<()> {
        let binary = self.binary.clone();
        self.all().filter(|service| service.process.is_none()).try_for_each(|service| service.start(&binary))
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
