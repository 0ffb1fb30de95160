//! A PgBouncer in transaction mode, on a Unix socket, in front of one database.

use std::fs;
use std::io::Read;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use earmark::internals::Target;
use nix::unistd::{User, geteuid};
use tempfile::TempDir;
use tokio_postgres::config::Host;

use super::eventually;

/// Ends PgBouncer when standard input ends, so even where the tests are killed.
const GUARD: &str = r#"
PATH="$PATH:/usr/sbin:/usr/local/sbin"
exec 3<&0
pgbouncer --quiet pgbouncer.ini & pooler=$!
{ read -r _ <&3; kill -KILL "$pooler"; } >/dev/null 2>&1 &
wait "$pooler"
"#;

pub struct Pooler {
    pub target: Target,
    guard: Child,
    _folder: TempDir,
}

impl Pooler {
    pub async fn start(server: &Target, pool_size: u32) -> Self {
        let config = server.config();
        let (user, database) = (config.get_user().unwrap(), config.get_dbname().unwrap());
        let password = String::from_utf8_lossy(config.get_password().unwrap_or_default());
        let port = config.get_ports().first().unwrap_or(&5432);
        let (host, uid) = match &config.get_hosts()[0] {
            Host::Tcp(name) => (name.clone(), None),
            Host::Unix(folder) => (folder.display().to_string(), Some(folder.metadata().unwrap().uid())),
        };

        // Under /tmp, since a socket's path must be short.
        let folder = TempDir::new_in("/tmp").unwrap();
        let path = folder.path().display();
        // Round robin moves a client to another server connection as often as it can.
        let settings = format!(
            "[databases]\n* = host={host} port={port}\n[pgbouncer]\nunix_socket_dir = {path}\nlisten_port = 6432\n\
             pool_mode = transaction\ndefault_pool_size = {pool_size}\nmax_client_conn = 500\nserver_round_robin = 1\n\
             server_login_retry = 0\nauth_type = trust\nauth_file = users\nlog_connections = 0\nlog_disconnections = 0\n\
             logfile = log\n"
        );
        fs::write(folder.path().join("pgbouncer.ini"), settings).unwrap();
        fs::write(folder.path().join("users"), format!("\"{user}\" \"{}\"\n", password.replace('"', "\"\""))).unwrap();

        let mut command = Command::new("/bin/sh");
        command.args(["-c", GUARD]).current_dir(&folder).stdin(Stdio::piped()).stderr(Stdio::piped());
        // It refuses to be root, and only the server's own user can reach the embedded server's socket.
        if geteuid().is_root() {
            let uid =
                uid.filter(|&uid| uid != 0).unwrap_or_else(|| User::from_name("nobody").unwrap().unwrap().uid.as_raw());
            for name in ["", "pgbouncer.ini", "users"] {
                chown(folder.path().join(name), Some(uid), None).unwrap();
            }
            command.uid(uid);
        }
        let mut guard = command.spawn().unwrap();
        let target = Target::parse(&format!("host={path} port=6432 user={user} dbname={database}")).unwrap();
        eventually("PgBouncer listens", async || {
            if guard.try_wait().unwrap().is_some() {
                let mut complaint = String::new();
                guard.stderr.take().unwrap().read_to_string(&mut complaint).unwrap();
                panic!("PgBouncer did not start: {complaint}");
            }
            tokio::net::UnixStream::connect(folder.path().join(".s.PGSQL.6432")).await.ok()
        })
        .await;
        Self { target, guard, _folder: folder }
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        // This closes its standard input first.
        let _ = self.guard.wait();
    }
}
