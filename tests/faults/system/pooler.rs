//! PgBouncer in transaction mode, in front of one server.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::process::Process;
use super::programs::Programs;
use super::{free_port, server_program, until};

pub struct Pooler {
    /// None while it is dead.
    pub process: Option<Process>,
    pub port: u16,
    folder: PathBuf,
    programs: Programs,
}

impl Pooler {
    pub async fn new(programs: &Programs, folder: &Path, server_port: u16) -> Result<Self> {
        let (port, folder) = (free_port()?, folder.join(format!("pgbouncer-{server_port}")));
        // By default it would wait 15 seconds after a failed login, whatever Earmark does.
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={server_port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\npool_mode = transaction\nserver_login_retry = 0\n\
             auth_type = plain\nauth_file = users\nlog_connections = 0\nlog_disconnections = 0\n"
        );
        fs::create_dir(&folder)?;
        fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
        programs.hand_over(&folder)?;
        for (name, text) in [("pgbouncer.ini", settings), ("users", format!("\"shop\" \"{}\"\n", programs.password))] {
            fs::write(folder.join(name), text)?;
            programs.hand_over(&folder.join(name))?;
        }
        let mut pooler = Self { process: None, port, folder, programs: programs.clone() };
        pooler.start().await.map(|()| pooler)
    }

    pub async fn start(&mut self) -> Result<()> {
        let mut command = self.programs.as_server(&server_program("pgbouncer"));
        command.arg("pgbouncer.ini").current_dir(&self.folder);
        self.process = Some(Process::start(&mut command, &self.folder.with_extension("log"))?);
        until("PgBouncer listens", async || Ok(tokio::net::TcpStream::connect(("127.0.0.1", self.port)).await.is_ok()))
            .await
    }
}
