//! A server's files and processes.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tempfile::TempDir;

use super::Profile;

pub const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/brokers");

/// A temporary folder, with `server.crt` and `server.key` for 127.0.0.1, and their authority `ca.crt`.
pub struct Folder(TempDir);

impl Folder {
    pub fn under(parent: &Path) -> Self {
        let folder = Self(TempDir::new_in(parent).unwrap());
        let mut authority = rcgen::CertificateParams::default();
        authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        authority.distinguished_name.push(rcgen::DnType::CommonName, "authority");
        let authority = rcgen::CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate().unwrap()).unwrap();
        let key = rcgen::KeyPair::generate().unwrap();
        let server = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        folder.write("ca.crt", &authority.pem());
        folder.write("server.crt", &server.signed_by(&key, &authority).unwrap().pem());
        folder.write("server.key", &key.serialize_pem());
        folder
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    /// Answers the file's path.
    pub fn write(&self, name: &str, text: &str) -> String {
        fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The start of a command that runs a class of the folder `jvm/{project}`.
    pub async fn java(&self, project: &str, profile: Profile) -> Vec<String> {
        let classpath = output_of(&[format!("{SOURCES}/jvm/classpath"), project.into()]).await;
        let tuning = match profile {
            Profile::Benchmark => "-XX:+UseParallelGC -Xms2g -Xmx2g",
            _ => "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xms128m -Xmx768m",
        };
        let home = format!("-Duser.home={}", self.path(""));
        let temporary = format!("-Djava.io.tmpdir={}", self.path(""));
        let rest = [&home, &temporary, "-Dfile.encoding=UTF-8", "-cp", classpath.trim()];
        ["java"].into_iter().chain(tuning.split(' ')).chain(rest).map(Into::into).collect()
    }
}

pub async fn output_of(words: &[String]) -> String {
    let output = tokio::process::Command::new(&words[0]).args(&words[1..]).kill_on_drop(true).output().await.unwrap();
    assert!(output.status.success(), "{words:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A server and its children, killed when this is dropped, so that only what it had written is left.
pub struct Group {
    /// It leads the group, and kills it should this process die.
    keeper: Child,
    server: Child,
    output: String,
}

impl Group {
    /// Answers once the server has printed `ready`.
    pub async fn start(command: &mut Command, folder: &Folder, ready: &str) -> Self {
        let mut keeper = Command::new("sh");
        let keeper = keeper.args(["-c", "read _; kill -9 0"]).stdin(Stdio::piped()).process_group(0).spawn().unwrap();
        let output = folder.path("output");
        let file = File::create(&output).unwrap();
        command.current_dir(folder.path("")).process_group(keeper.id() as i32);
        command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file);
        let server = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let mut group = Self { keeper, server, output };

        let started = Instant::now();
        while !group.printed().contains(ready) {
            let may_yet = group.server.try_wait().unwrap().is_none() && started.elapsed() < Duration::from_secs(300);
            assert!(may_yet, "{command:?} did not start: {}", group.printed());
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        group
    }

    fn printed(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.output).unwrap()).into()
    }

    pub fn signal(&self, signal: Signal) {
        let _ = killpg(Pid::from_raw(self.keeper.id() as i32), signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
        let _ = (self.keeper.wait(), self.server.wait());
    }
}
