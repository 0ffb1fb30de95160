//! The embedded Postgres: its life, its deaths, and where its programs come from.

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use axum::http::{StatusCode, Uri};
use earmark::internals::{Embedded, Target};
use flate2::{Compression, write::GzEncoder};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgid};
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio_postgres::config::Host;

/// As private as `/root`, where the default data folder lies for root.
fn private_dir() -> TempDir {
    let dir = TempDir::new().unwrap();
    fs::set_permissions(&dir, Permissions::from_mode(0o700)).unwrap();
    dir
}

async fn ask(target: &Target, query: &str) -> String {
    let client = target.connect().await.unwrap();
    client.query_one(query, &[]).await.unwrap().get(0)
}

async fn write_note(target: &Target) {
    let client = target.connect().await.unwrap();
    client.batch_execute("CREATE TABLE note AS SELECT 'kept' AS text").await.unwrap();
}

async fn assert_note_kept(target: &Target) {
    assert_eq!(ask(target, "SELECT text FROM note").await, "kept");
}

async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..3000 {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("never saw that {what}");
}

fn pid(id: u32) -> Pid {
    Pid::from_raw(id as i32)
}

fn is_alive(id: u32) -> bool {
    kill(pid(id), None).is_ok()
}

/// A second process that holds the embedded server: this binary again, running the calling test.
struct Peer(Child);

impl Peer {
    /// Tests that spawn a peer begin with this. In the peer it never returns.
    async fn act_if_peer() {
        let Some(dir) = std::env::var_os("EARMARK_TEST_PEER") else {
            return;
        };
        let server = Embedded::start(Path::new(&dir)).await;
        match &server {
            Ok(server) => eprintln!("{} {}", server.pid().unwrap(), server.target().url()),
            Err(error) => eprintln!("{}", format!("{error:#}").replace('\n', " ")),
        }
        let _ = std::io::stdin().read_line(&mut String::new());
        // No destructor runs, as for a value in a static.
        std::process::exit(0);
    }

    fn spawn(dir: &Path, variables: &[(&str, &str)]) -> Peer {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
        command.env("EARMARK_TEST_PEER", dir).envs(variables.iter().copied());
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        Peer(command.process_group(0).spawn().unwrap())
    }

    /// The server's process id and address, or the error that start-up gave.
    async fn outcome(&mut self) -> Result<(u32, Target), String> {
        let mut lines = BufReader::new(self.0.stderr.take().unwrap()).lines();
        let line = tokio::task::spawn_blocking(move || lines.next().unwrap().unwrap());
        let line = line.await.unwrap();
        let (id, url) = line.split_once(' ').unwrap();
        Ok((id.parse().map_err(|_| line.clone())?, Target::parse(url).unwrap()))
    }
}

/// Dropping a peer is `kill -9`.
impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[tokio::test]
async fn is_durable_and_private_in_an_awkward_folder() {
    let dir = private_dir();
    let data = dir.path().join("it's a \"$long\", päth ".repeat(6));
    let server = Embedded::start(&data).await.unwrap();
    let target = server.target();
    let facts = "SELECT concat_ws('|', current_database(), current_setting('server_encoding'), \
                 current_setting('is_superuser'), current_setting('fsync'), \
                 current_setting('listen_addresses'), current_setting('max_connections'))";
    assert_eq!(ask(&target, facts).await, "earmark|UTF8|on|on||200");
    let [Host::Unix(socket_dir)] = target.config().get_hosts() else {
        panic!("{target} is not one socket");
    };
    assert_eq!(socket_dir.metadata().unwrap().mode() & 0o777, 0o700);
    assert_eq!(dir.path().metadata().unwrap().mode() & 0o777, 0o700);
    let id = server.pid().unwrap();
    assert_ne!(getpgid(Some(pid(id))), getpgid(None));
    write_note(&target).await;
    server.stop().await;
    assert!(!is_alive(id) && !socket_dir.exists());

    let server = Embedded::start(&data).await.unwrap();
    let mut psql = server.target().psql().unwrap();
    let output = psql.args(["-XAtc", "TABLE note"]).output().unwrap();
    assert_eq!(output.stdout, b"kept\n");
}

#[tokio::test]
async fn processes_share_a_server_until_the_last_leaves() {
    Peer::act_if_peer().await;
    let dir = TempDir::new().unwrap();
    fs::set_permissions(&dir, Permissions::from_mode(0o755)).unwrap();
    let mut peers = [(); 3].map(|()| Peer::spawn(dir.path(), &[]));
    let (id, target) = peers[0].outcome().await.unwrap();
    for peer in &mut peers[1..] {
        assert_eq!(peer.outcome().await.unwrap().0, id);
    }
    let ours = Embedded::start(dir.path()).await.unwrap();
    let client = target.connect().await.unwrap();
    drop(peers);
    let mut last = Peer::spawn(dir.path(), &[]);
    assert_eq!(last.outcome().await.unwrap().0, id);
    ours.stop().await;
    client.batch_execute("SELECT").await.unwrap();
    drop(last.0.stdin.take());
    eventually("the server stopped", async || !is_alive(id)).await;
}

#[tokio::test]
async fn survives_kill_9_of_either_or_both() {
    Peer::act_if_peer().await;
    let dir = private_dir();
    let mut peer = Peer::spawn(dir.path(), &[]);
    let (id, target) = peer.outcome().await.unwrap();
    write_note(&target).await;
    drop(peer);
    eventually("the server stopped", async || !is_alive(id)).await;

    // Both die, and a living process now has the id in the lock file.
    let mut peer = Peer::spawn(dir.path(), &[]);
    let (id, _) = peer.outcome().await.unwrap();
    kill(pid(peer.0.id()), Signal::SIGSTOP).unwrap();
    kill(pid(id), Signal::SIGKILL).unwrap();
    drop(peer);
    let pid_file = dir.path().join("postgres/data/postmaster.pid");
    let owner = pid_file.metadata().unwrap().uid();
    let processes = File::open(dir.path().join("postgres/processes.lock")).unwrap();
    eventually("the backends left", async || processes.try_lock().is_ok()).await;
    processes.unlock().unwrap();
    let mut stranger = Peer(Command::new("sleep").arg("120").uid(owner).spawn().unwrap());
    let stale = fs::read_to_string(&pid_file).unwrap();
    fs::write(&pid_file, stale.replacen(&id.to_string(), &stranger.0.id().to_string(), 1)).unwrap();
    let server = Embedded::start(dir.path()).await.unwrap();
    assert_note_kept(&target).await;
    assert_eq!(stranger.0.try_wait().unwrap(), None);

    let id = server.pid().unwrap();
    kill(pid(id), Signal::SIGKILL).unwrap();
    eventually("the server came back", async || {
        server.pid().is_some_and(|new| new != id) && target.connect().await.is_ok()
    })
    .await;
    assert_note_kept(&target).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_query_that_outlives_the_server_does_not_block_its_restart() {
    let dir = private_dir();
    let server = Embedded::start(dir.path()).await.unwrap();
    let (id, target) = (server.pid().unwrap(), server.target());
    let client = target.connect().await.unwrap();
    let spin = "SET statement_timeout = '20s'; DO $$ BEGIN LOOP END LOOP; END $$";
    let query = tokio::spawn(async move { client.batch_execute(spin).await });
    let running = "SELECT count(*)::text FROM pg_stat_activity WHERE query LIKE 'SET%'";
    eventually("the query began", async || ask(&target, running).await == "1").await;
    kill(pid(id), Signal::SIGKILL).unwrap();
    let error = query.await.unwrap().unwrap_err();
    assert!(error.is_closed(), "the query ran on: {error:?}");
    eventually("the server came back", async || target.connect().await.is_ok()).await;
}

#[tokio::test]
async fn survives_an_interrupted_initdb() {
    Peer::act_if_peer().await;
    let dir = private_dir();
    let peer = Peer::spawn(dir.path(), &[]);
    let begun = dir.path().join("postgres/data.new/PG_VERSION");
    eventually("initdb began", async || begun.exists()).await;
    drop(peer);
    assert!(!dir.path().join("postgres/data").exists());
    let server = Embedded::start(dir.path()).await.unwrap();
    assert_eq!(ask(&server.target(), "SELECT current_user::text").await, "earmark");
}

#[tokio::test]
async fn failures_say_why_and_the_log_is_bounded() {
    Peer::act_if_peer().await;
    let dir = private_dir();
    let refused = Embedded::start_with(dir.path(), &[("work_mem", "plenty")]).await;
    let error = format!("{:#}", refused.err().unwrap());
    assert!(error.contains(r#""work_mem": "plenty""#), "{error}");

    let server = Embedded::start(dir.path()).await.unwrap();
    let client = server.target().connect().await.unwrap();
    let flood = "DO $$ BEGIN RAISE LOG '%', repeat('x', 9000000); END $$";
    client.batch_execute(flood).await.unwrap();
    let size = |name| dir.path().join(name).metadata().map_or(0, |file| file.len());
    eventually("the log was rotated", async || {
        size("postgres/postgres.log") < 8 << 20 && size("postgres/postgres.log.1") == 8 << 20
    })
    .await;
    server.stop().await;

    let variables = [("EARMARK_POSTGRES_BIN", "/no/such")];
    let error = Peer::spawn(dir.path(), &variables).outcome().await.unwrap_err();
    assert!(error.contains("EARMARK_POSTGRES_BIN names /no/such"), "{error}");
    fs::write(dir.path().join("postgres/data/PG_VERSION"), "99\n").unwrap();
    let error = format!("{:#}", Embedded::start(dir.path()).await.err().unwrap());
    for step in ["needs Postgres 99", "apt install postgresql-99", "earmark backup", "postgres-99'", "earmark restore"]
    {
        assert!(error.contains(step), "{error}");
    }
}

/// A release whose programs fail as they do where a library is missing.
fn pack_unlinked_release(name: &str) -> Vec<u8> {
    let script = "#!/bin/sh\necho 'error while loading shared libraries: libxml2.so.2' >&2\nexit 127\n";
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none()));
    for program in ["postgres", "initdb"] {
        let mut header = tar::Header::new_gnu();
        header.set_size(script.len() as u64);
        header.set_mode(0o755);
        archive.append_data(&mut header, format!("{name}/bin/{program}"), script.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

/// Packs the Postgres in `bin_dir` as a release. It keeps the folders' places relative to each
/// other, by which Postgres finds them, and links `bin` to the real one.
fn pack_release(bin_dir: &Path, [share, lib]: &[PathBuf; 2], name: &str) -> Vec<u8> {
    let inside = |path: &Path| Path::new(name).join(path.strip_prefix("/").unwrap());
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    let programs = ["postgres", "initdb"].map(|program| bin_dir.join(program));
    let libraries = lib.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let needed = libraries.filter(|path| {
        let name = path.file_name().unwrap().to_string_lossy();
        ["plpgsql.", "dict_snowball.", "libpq."].iter().any(|start| name.starts_with(start))
    });
    for file in needed.chain(programs) {
        tar.append_path_with_name(&file, inside(&file)).unwrap();
    }
    tar.append_dir_all(inside(share), share).unwrap();
    let mut link = tar::Header::new_gnu();
    link.set_entry_type(tar::EntryType::Symlink);
    link.set_size(0);
    let real = bin_dir.strip_prefix("/").unwrap();
    tar.append_link(&mut link, format!("{name}/bin"), real).unwrap();
    tar.into_inner().unwrap().finish().unwrap()
}

/// Serves a release under `/good`, and under `/corrupt` other bytes with the same checksum file.
async fn start_mirror(installed: &Embedded) -> String {
    let mut folders = [PathBuf::new(), PathBuf::new()];
    for (folder, name) in folders.iter_mut().zip(["SHAREDIR", "PKGLIBDIR"]) {
        let query = format!("SELECT setting FROM pg_config WHERE name = '{name}'");
        *folder = ask(&installed.target(), &query).await.into();
    }
    let bin_dir = installed.bin_dir().canonicalize().unwrap();
    let packed = std::sync::Arc::new(std::sync::OnceLock::new());
    let serve = move |uri: Uri| async move {
        let [_, kind, version, file] = uri.path().split('/').collect::<Vec<_>>()[..] else {
            panic!("{uri} is not a release's path");
        };
        let (name, suffix) = file.split_once(".tar.gz").unwrap();
        assert!(name.starts_with(&format!("postgresql-{version}-")));
        if kind == "unlinked" {
            let archive = pack_unlinked_release(name);
            return Ok(if suffix.is_empty() { archive } else { hex::encode(Sha256::digest(archive)).into_bytes() });
        }
        let (sum, archive) = packed.get_or_init(|| {
            let archive = pack_release(&bin_dir, &folders, name);
            (hex::encode(Sha256::digest(&archive)), archive)
        });
        match (kind, suffix) {
            ("good" | "corrupt", ".sha256") => Ok(format!("{sum}  {name}.tar.gz\n").into_bytes()),
            ("good", "") => Ok(archive.clone()),
            ("corrupt", "") => Ok(archive[..1000].to_vec()),
            ("endless", _) => Ok(vec![b'0'; 100_000]),
            _ => Err(StatusCode::NOT_FOUND),
        }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(serve)).into_future());
    url
}

#[tokio::test]
async fn downloads_once_and_only_what_matches_its_checksum() {
    Peer::act_if_peer().await;
    let (source, dir) = (private_dir(), private_dir());
    let installed = Embedded::start(source.path()).await.unwrap();
    let mirror = start_mirror(&installed).await;
    // The archive leaves out the libraries that some installations, such as conda's, keep beside their programs.
    let libraries = installed.bin_dir().with_file_name("lib").display().to_string();
    let download = |kind: &str| {
        let variables = [
            ("EARMARK_POSTGRES_BIN", "download"),
            ("EARMARK_POSTGRES_MIRROR", &format!("{mirror}/{kind}")),
            ("NO_PROXY", "127.0.0.1"),
            ("LD_LIBRARY_PATH", &libraries),
        ];
        Peer::spawn(dir.path(), &variables)
    };
    for (kind, cause) in [("gone", "404"), ("corrupt", "SHA-256"), ("endless", "bytes long")] {
        let error = download(kind).outcome().await.unwrap_err();
        assert!(error.contains(cause) && error.contains("apt install"), "{error}");
        assert!(!dir.path().join("postgres/programs").exists());
    }
    let error = download("unlinked").outcome().await.unwrap_err();
    assert!(error.contains("was downloaded, but cannot run") && error.contains("libxml2.so.2"), "{error}");
    fs::remove_dir_all(dir.path().join("postgres/programs")).unwrap();

    let mut first = download("good");
    write_note(&first.outcome().await.unwrap().1).await;
    drop(first);

    let mut offline = download("gone");
    assert_note_kept(&offline.outcome().await.unwrap().1).await;
    let attached = Embedded::start(dir.path()).await.unwrap();
    assert_ne!(attached.bin_dir(), installed.bin_dir());
    drop(offline);
}
