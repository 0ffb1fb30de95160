//! TLS against a real server with a private authority.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

use earmark::internals::{Embedded, Target};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd};
use serde_json::json;
use tempfile::TempDir;

use super::assert_an_abandoned_statement_is_cancelled;
use crate::support::{ADMIN_KEY, Api, Process, Session, eventually, free_port};

const VERIFIED: &str = "sslmode=verify-full&sslrootcert=DIR/ca.crt";
const CLIENT: &str = "sslcert=DIR/earmark.crt&sslkey=DIR/earmark.key";

/// Two authorities, `ca` and `other`, and what the first has issued: for the user `earmark`, and for
/// the host `localhost` directly, through an intermediate (`chained`) and long ago (`expired`).
fn write_certificates(dir: &Path, servers_uid: u32) {
    let write = |name: &str, certificate: String, key: &KeyPair| {
        for (extension, pem) in [("crt", certificate), ("key", key.serialize_pem())] {
            let path = dir.join(name).with_extension(extension);
            fs::write(&path, pem).unwrap();
            fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
            // The server's files belong to its user, and libpq wants the client's to be ours.
            if name != "earmark" {
                chown(&path, Some(servers_uid), None).unwrap();
            }
        }
    };
    let named = |name: &str| {
        let mut params = CertificateParams::new([name.to_owned()]).unwrap();
        params.distinguished_name.push(DnType::CommonName, name);
        params
    };
    let authority = |name: &str| {
        let mut params = named(name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params
    };
    let new_key = || KeyPair::generate().unwrap();
    let [ca, _] = ["ca", "other"].map(|name| {
        let ca = CertifiedIssuer::self_signed(authority(name), new_key()).unwrap();
        write(name, ca.pem(), ca.key());
        ca
    });
    let intermediate = CertifiedIssuer::signed_by(authority("intermediate"), new_key(), &ca).unwrap();
    let mut expired = named("localhost");
    expired.not_after = date_time_ymd(2001, 1, 1);
    for (name, params) in [("localhost", named("localhost")), ("earmark", named("earmark")), ("expired", expired)] {
        let key = new_key();
        write(name, params.signed_by(&key, &ca).unwrap().pem(), &key);
    }
    let key = new_key();
    write("chained", named("localhost").signed_by(&key, &intermediate).unwrap().pem() + &intermediate.pem(), &key);
}

pub struct Server {
    postgres: Embedded,
    port: String,
    password: String,
    files: TempDir,
    data: TempDir,
}

impl Server {
    /// Without TLS so far.
    pub async fn start() -> Self {
        let (data, files) = (TempDir::new().unwrap(), TempDir::new_in("/tmp").unwrap());
        fs::set_permissions(&files, Permissions::from_mode(0o755)).unwrap();
        let port = free_port().to_string();
        let postgres =
            Embedded::start_with(data.path(), &[("listen_addresses", "127.0.0.1"), ("port", &port)]).await.unwrap();
        write_certificates(files.path(), data.path().join("postgres/data").metadata().unwrap().uid());
        let password = String::from_utf8(postgres.target().config().get_password().unwrap().to_vec()).unwrap();
        Self { postgres, port, password, files, data }
    }

    pub async fn present(&self, name: &str) {
        let (sql, dir) = (Session::open(&self.postgres.target()).await, self.files.path().display());
        let (certificate, key) = (format!("{dir}/{name}.crt"), format!("{dir}/{name}.key"));
        for (setting, value) in [
            ("ssl", "on"),
            ("ssl_ca_file", &format!("{dir}/ca.crt")),
            ("ssl_key_file", &key),
            ("ssl_cert_file", &certificate),
        ] {
            sql.run(&format!("alter system set {setting} = '{value}'")).await;
        }
        sql.run("select pg_reload_conf()").await;
        // The postmaster passes the signal on before it reads the certificates, but accepts nobody in between.
        let in_use = "select current_setting('ssl_cert_file')";
        eventually("the server reloads", async || (sql.value(in_use).await == *certificate).then_some(())).await;
    }

    /// Puts the certificates' folder for `DIR`.
    pub fn with_files(&self, text: &str) -> String {
        text.replace("DIR", &self.files.path().display().to_string())
    }

    pub fn url(&self, parameters: &str) -> String {
        format!(
            "postgresql://earmark:{}@localhost:{}/earmark?{}",
            self.password,
            self.port,
            self.with_files(parameters)
        )
    }

    fn target(&self, parameters: &str) -> Target {
        Target::parse(&self.url(parameters)).unwrap()
    }

    /// How the server sees the connection, or why there is none. psql must fare the same.
    async fn expect(&self, parameters: &str, expected: Result<&str, &str>) {
        const SEEN: &str = "select case when not ssl then 'plain' else coalesce(client_dn, 'tls') end
                            from pg_stat_ssl where pid = pg_backend_pid()";
        let target = self.target(parameters);
        match (target.connect().await, expected) {
            (Ok(client), Ok(seen)) => assert_eq!(Session(client).value(SEEN).await, seen, "{parameters}"),
            (Err(error), Err(cause)) => assert!(format!("{error:#}").contains(cause), "{parameters}: {error:#}"),
            (outcome, _) => panic!("{parameters}: {:?}", outcome.map(drop)),
        }
        let mut psql = self.postgres.target().psql().unwrap();
        let by_url = psql.args(["-XAtc", SEEN, "--dbname", &target.url()]).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&by_url.stdout).trim(), expected.unwrap_or(""), "psql with {parameters}");
    }
}

#[tokio::test]
async fn each_sslmode_means_what_it_does_in_libpq_and_earmark_serves_over_the_strictest() {
    let server = Server::start().await;
    server.expect("", Ok("plain")).await;
    server.expect("sslmode=require", Err("does not support TLS")).await;

    server.present("localhost").await;
    for (parameters, expected) in [
        ("sslmode=disable", Ok("plain")),
        ("", Ok("tls")),
        ("ssl=true", Ok("tls")),
        ("sslmode=require&channel_binding=require", Ok("tls")),
        ("sslmode=disable&channel_binding=require", Err("channel binding")),
        ("sslmode=require&sslrootcert=DIR/other.crt", Err("UnknownIssuer")),
        ("sslmode=verify-ca&sslrootcert=DIR/ca.crt&host=127.0.0.1", Ok("tls")),
        ("sslmode=verify-ca&sslrootcert=DIR/other.crt", Err("UnknownIssuer")),
        (VERIFIED, Ok("tls")),
        ("sslmode=verify-full&sslrootcert=DIR/ca.crt&host=127.0.0.1", Err("not valid for name")),
        ("sslmode=verify-full", Err("UnknownIssuer")),
        ("sslrootcert=system", Err("UnknownIssuer")),
        (CLIENT, Ok("/CN=earmark")),
        ("password=wrong", Err("password authentication failed")),
    ] {
        server.expect(parameters, expected).await;
    }
    let psql = server.postgres.target().psql().unwrap();
    assert!(psql.get_args().all(|arg| !arg.to_string_lossy().contains(&server.password)));
    assert!(psql.get_envs().any(|(_, value)| value == Some(server.password.as_ref())));

    server.present("expired").await;
    server.expect(VERIFIED, Err("expired")).await;
    server.expect("sslmode=require", Ok("tls")).await;

    // A self-signed server is trusted by naming its own certificate.
    server.present("other").await;
    server.expect("sslmode=verify-ca&sslrootcert=DIR/other.crt", Ok("tls")).await;
    server.expect("sslmode=verify-ca&sslrootcert=DIR/ca.crt", Err("invalid peer certificate")).await;

    let rules = "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256 clientcert=verify-full\n";
    fs::write(server.data.path().join("postgres/data/pg_hba.conf"), rules).unwrap();
    server.present("chained").await;
    server.expect(VERIFIED, Err("client certificate")).await;
    serve(&server.target(&format!("{VERIFIED}&{CLIENT}&channel_binding=require"))).await;
    server.postgres.stop().await;
}

async fn serve(target: &Target) {
    let mut process = Process::spawn(
        Process::bare_command()
            .env("DATABASE_URL", target.url())
            .env("EARMARK_ADMIN_KEY", ADMIN_KEY)
            .arg("--no-workers"),
    );
    let api = Api::new(&process.url().await, ADMIN_KEY);
    api.put("/v1/items/A", json!({})).await.expect(201);
    api.post_once("/v1/items/A/adjustments", json!({"delta": 1})).await.expect(200);
    api.post("/v1/reservations", json!({"id": "o", "buyer": "u", "lines": [{"sku": "A"}]})).await.expect(201);
    assert_an_abandoned_statement_is_cancelled(&api, &Session::open(target).await).await;
}
