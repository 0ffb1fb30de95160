//! A RabbitMQ node of the test's own: its ports on loopback, its own epmd, its files in a temporary folder.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use lapin::{Connection, ConnectionProperties};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tempfile::TempDir;

/// Debian's `rabbitmq-server` on the path is a wrapper for the system's own node.
const DEBIAN_SCRIPT: &str = "/usr/lib/rabbitmq/bin/rabbitmq-server";
pub const PASSWORD: &str = "hush-rabbit";

/// A process and its children, killed when this is dropped.
struct Group(Child);

impl Group {
    fn spawn(command: &mut Command) -> Self {
        Self(
            command
                .process_group(0)
                .stdin(Stdio::null())
                .spawn()
                .unwrap_or_else(|error| panic!("{command:?}: {error}")),
        )
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.0.id() as i32), Signal::SIGKILL);
        let _ = self.0.wait();
    }
}

pub struct Node {
    pub url: String,
    server: Option<Group>,
    _epmd: Group,
    epmd_port: u16,
    cluster_port: u16,
    folder: TempDir,
}

impl Node {
    pub fn new() -> Self {
        let free = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [port, epmd_port, cluster_port] = free.map(|listener| listener.local_addr().unwrap().port());
        let folder = TempDir::new().unwrap();
        let settings =
            format!("listeners.tcp.1 = 127.0.0.1:{port}\ndefault_user = earmark\ndefault_pass = {PASSWORD}\n");
        std::fs::write(folder.path().join("rabbitmq.conf"), settings).unwrap();
        std::fs::write(folder.path().join("plugins"), "[].").unwrap();
        let epmd = Group::spawn(Command::new("epmd").args(["-address", "127.0.0.1", "-port", &epmd_port.to_string()]));
        let url = format!("amqp://earmark:{PASSWORD}@127.0.0.1:{port}/%2f");
        Self { url, server: None, _epmd: epmd, epmd_port, cluster_port, folder }
    }

    /// Starts the server, and answers a connection to it.
    pub async fn start(&mut self) -> Connection {
        let file = |name| self.folder.path().join(name);
        let output = std::fs::File::create(file("output")).unwrap();
        let mut command =
            Command::new(if Path::new(DEBIAN_SCRIPT).exists() { DEBIAN_SCRIPT } else { "rabbitmq-server" });
        command
            .current_dir(self.folder.path())
            .env("HOME", self.folder.path())
            .env("ERL_EPMD_PORT", self.epmd_port.to_string())
            .env("ERL_EPMD_ADDRESS", "127.0.0.1")
            .env("RABBITMQ_NODENAME", "earmark-test@localhost")
            .env("RABBITMQ_DIST_PORT", self.cluster_port.to_string())
            .env("RABBITMQ_CONF_ENV_FILE", file("no-env.conf"))
            .env("RABBITMQ_CONFIG_FILE", file("rabbitmq.conf"))
            .env("RABBITMQ_ADVANCED_CONFIG_FILE", file("no-advanced.config"))
            .env("RABBITMQ_ENABLED_PLUGINS_FILE", file("plugins"))
            .env("RABBITMQ_MNESIA_BASE", file("data"))
            .env("RABBITMQ_LOG_BASE", file("log"))
            .env(
                "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS",
                "+S 1 -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
            )
            .stdout(output.try_clone().unwrap())
            .stderr(output);
        let server = self.server.insert(Group::spawn(&mut command));

        let started = Instant::now();
        loop {
            if let Ok(connection) = Connection::connect(&self.url, ConnectionProperties::default()).await {
                return connection;
            }
            let may_yet_start = server.0.try_wait().unwrap().is_none() && started.elapsed() < Duration::from_secs(180);
            assert!(may_yet_start, "RabbitMQ did not start: {}", std::fs::read_to_string(file("output")).unwrap());
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }

    /// `kill -9`, so that only what it had on disk is left.
    pub fn kill(&mut self) {
        self.server = None;
    }
}
