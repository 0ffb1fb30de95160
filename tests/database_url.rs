//! `DATABASE_URL` as people paste it, and TLS against a real server.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use earmark::internals::{Embedded, Target};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;
use tokio_postgres::config::{SslMode, TargetSessionAttrs};

fn parse(text: &str) -> Target {
    Target::parse(text).unwrap_or_else(|error| panic!("{text}: {error:#}"))
}

#[test]
fn pasted_forms_name_the_same_database() {
    for text in [
        "postgres://u:pw@h/d",
        "  \"postgresql://u:pw@h:5432/d\"\n",
        "psql 'postgresql://u:pw@h/d?sslmode=require&channel_binding=require'",
        "export DATABASE_URL='postgres://u:pw@h/d'",
        "jdbc:postgresql://h/d?user=u&password=pw&ssl=true&ApplicationName=x",
        "postgresql+asyncpg://u:pw@h/d?ssl=require",
        "postgres://u:pw@h/d?pgbouncer=true&connection_limit=1&schema=public&supa=base-pooler.x",
        "postgres://u:pw@h/d?options=endpoint%3Dep-1&sslmode=verify-full&sslrootcert=system",
        "host=h user = u password='pw' dbname=d",
        "psql \"host=h port=5432 user=u password=pw dbname=d\"",
    ] {
        let target = parse(text);
        assert_eq!(target.to_string(), "u@h:5432/d", "{text}");
        assert_eq!(target.config().get_password(), Some(&b"pw"[..]), "{text}");
        assert_eq!(parse(&target.url()).config(), target.config(), "{text}");
    }
}

#[test]
fn hosts_take_every_form() {
    for (text, shown) in [
        ("postgres://[::1]:6432/d", "[::1]:6432/d"),
        ("postgres://a:1,[::2],c/d", "a:1,[::2]:5432,c:5432/d"),
        ("host=a,b port=7", "a:7,b:7"),
        ("postgres:///d?host=/run/pg", "/run/pg:5432/d"),
        ("postgres://%2Frun%2Fpg/d", "/run/pg:5432/d"),
        ("postgres://u:p@/d?host=/cloudsql/a:b:c", "u@/cloudsql/a:b:c:5432/d"),
        ("postgres://me@srv:p@srv.example/d", "me@srv@srv.example:5432/d"),
        ("postgres://h:1/d?user=me@srv", "me@srv@h:1/d"),
        ("hostaddr=127.0.0.1", "127.0.0.1:5432"),
    ] {
        assert_eq!(parse(text).to_string(), shown);
        assert_eq!(parse(&parse(text).url()).to_string(), shown);
    }
}

#[test]
fn defaults_apply_unless_overridden() {
    let several = parse("postgres://a,b/d");
    let config = several.config();
    assert_eq!(config.get_target_session_attrs(), TargetSessionAttrs::ReadWrite);
    assert_eq!(config.get_application_name(), Some("earmark"));
    assert_eq!(config.get_connect_timeout().unwrap().as_secs(), 10);
    assert_eq!(config.get_keepalives_idle().as_secs(), 30);
    let own = parse("postgres://a,b/d?target_session_attrs=any&sslmode=require&ssl=false");
    assert_eq!(own.config().get_target_session_attrs(), TargetSessionAttrs::Any);
    assert_eq!(own.config().get_ssl_mode(), SslMode::Require);
    assert_eq!(own.with_database("e f").to_string(), "a:5432,b:5432/e f");
}

#[test]
fn unescaped_passwords_are_read() {
    for password in ["p@ss", "a/b", "a?b", "a#b", "100%", "a:b", "p@s/s?#", "12/3", "[x] &=+"] {
        let target = parse(&format!("postgres://u:{password}@h:1/d?sslmode=require"));
        assert_eq!(target.config().get_password(), Some(password.as_bytes()));
        assert_eq!(format!("{target:?}"), "Target(u@h:1/d)");
    }
}

#[test]
fn refusals_name_the_cause_and_hide_the_password() {
    for (text, cause) in [
        ("", "empty"),
        ("mysql://u:hunter2@h/d", "postgres://"),
        ("postgres://u:hunter2@h/d?colour=red", "`colour`"),
        ("postgres://u:hunter2@h:99999/d", "port"),
        ("postgres://u:hunter2/d", "malformed"),
        ("postgres://u:1?hunter2=x@h/d", "ambiguous"),
        ("postgres://u:hunter2%00@h/d", "NUL"),
        ("postgres://u:hunter2@h/d?sslmode=verify", "`sslmode` must be"),
        ("postgres://u:hunter2@h/d?connect_timeout=soon", "connect_timeout"),
        ("password=hunter2 sslmode=require sslrootcert=system", "verify-full"),
        ("password=hunter2 sslmode=verify-ca sslrootcert=/no/ca", "/no/ca"),
        ("password=hunter2 sslcert=/no/cert", "sslkey"),
        ("password=hunter2 gssencmode=require", "gssencmode"),
        ("password='hunter2", "closing quote"),
        ("password=a hunter2", "key=value"),
        ("password=a hunter2=b", "follows the password"),
        ("host= password=hunter2", "run into `host`"),
        ("postgres://u@h/d&password=hunter2", "run into `dbname`"),
        ("postgres://h/d?user=u;password=hunter2", "run into `user`"),
        (&"hunter2".repeat(3000), "bytes long"),
    ] {
        let error = format!("{:#}", Target::parse(text).unwrap_err());
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_credentials_survive_the_url(user in "[ -~é]{1,12}", password in "[ -~é]{1,20}") {
        let quote = |text: &str| text.replace('\\', "\\\\").replace('\'', "\\'");
        let first = parse(&format!("user='{}' password='{}'", quote(&user), quote(&password)));
        let second = parse(&first.with_database(&user).url());
        prop_assert_eq!(second.config().get_user(), Some(&*user));
        prop_assert_eq!(second.config().get_dbname(), Some(&*user));
        prop_assert_eq!(second.config().get_password(), Some(password.as_bytes()));
    }
}

#[tokio::test]
async fn a_silent_server_times_out_by_name() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    let target = parse(&format!("postgres://u:hunter2@{address}/d?connect_timeout=1"));
    let error = format!("{:#}", target.connect().await.unwrap_err());
    assert_eq!(error, format!("cannot connect to Postgres at u@{address}/d: no answer within 1 s"));
}

/// Writes two authorities, and the first one's certificates for `localhost` and for the user.
fn write_certificates(dir: &TempDir, owner: u32) {
    let write = |name: &str, pem: String| {
        let path = dir.path().join(name);
        fs::write(&path, pem).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
        // The server's files belong to its user, and libpq wants the client's to be ours.
        if !name.starts_with("earmark") {
            chown(&path, Some(owner), None).unwrap();
        }
    };
    let named = |name: &str| {
        let mut params = CertificateParams::new([name.to_owned()]).unwrap();
        params.distinguished_name.push(DnType::CommonName, name);
        params
    };
    let [ca, _] = ["ca", "other"].map(|name| {
        let mut params = named(name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let ca = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        write(&format!("{name}.crt"), ca.pem());
        write(&format!("{name}.key"), ca.key().serialize_pem());
        ca
    });
    for name in ["localhost", "earmark"] {
        let key = KeyPair::generate().unwrap();
        write(&format!("{name}.crt"), named(name).signed_by(&key, &ca).unwrap().pem());
        write(&format!("{name}.key"), key.serialize_pem());
    }
}

#[tokio::test]
async fn each_sslmode_means_what_it_does_in_libpq() {
    let (data, files) = (TempDir::new().unwrap(), TempDir::new_in("/tmp").unwrap());
    fs::set_permissions(&files, Permissions::from_mode(0o755)).unwrap();
    Embedded::start(data.path()).await.unwrap().stop().await;
    write_certificates(&files, data.path().join("postgres/data").metadata().unwrap().uid());
    let dir = files.path().display();
    let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
    let port = free.unwrap().port().to_string();
    let settings = [
        ("listen_addresses", "127.0.0.1"),
        ("port", &port),
        ("ssl", "on"),
        ("ssl_cert_file", &format!("{dir}/localhost.crt")),
        ("ssl_key_file", &format!("{dir}/localhost.key")),
        ("ssl_ca_file", &format!("{dir}/ca.crt")),
    ];
    let server = Embedded::start_with(data.path(), &settings).await.unwrap();
    let password = server.target().config().get_password().unwrap().to_vec();
    let password = String::from_utf8(password).unwrap();

    const SEEN: &str = "SELECT CASE WHEN NOT ssl THEN 'plain' ELSE coalesce(client_dn, 'tls') END \
                        FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    for (parameters, expected) in [
        ("sslmode=disable", Ok("plain")),
        ("", Ok("tls")),
        ("ssl=true", Ok("tls")),
        ("sslmode=require&channel_binding=require", Ok("tls")),
        ("sslmode=disable&channel_binding=require", Err("channel binding")),
        ("sslmode=require&sslrootcert=DIR/other.crt", Err("UnknownIssuer")),
        ("sslmode=verify-ca&sslrootcert=DIR/ca.crt&host=127.0.0.1", Ok("tls")),
        ("sslmode=verify-ca&sslrootcert=DIR/other.crt", Err("UnknownIssuer")),
        ("sslmode=verify-full&sslrootcert=DIR/ca.crt", Ok("tls")),
        ("sslmode=verify-full&sslrootcert=DIR/ca.crt&host=127.0.0.1", Err("not valid for name")),
        ("sslmode=verify-full", Err("UnknownIssuer")),
        ("sslrootcert=system", Err("UnknownIssuer")),
        ("sslcert=DIR/earmark.crt&sslkey=DIR/earmark.key", Ok("/CN=earmark")),
        ("password=wrong", Err("password authentication failed")),
    ] {
        let query = parameters.replace("DIR", &dir.to_string());
        let target = parse(&format!("postgres://earmark:{password}@localhost:{port}/earmark?{query}"));
        match (target.connect().await, expected) {
            (Ok(client), Ok(seen)) => {
                let row = client.query_one(SEEN, &[]).await.unwrap();
                assert_eq!(row.get::<_, &str>(0), seen, "{parameters}");
            }
            (Err(error), Err(cause)) => assert!(format!("{error:#}").contains(cause), "{error:#}"),
            (outcome, _) => panic!("{parameters}: {:?}", outcome.map(drop)),
        }
        let mut psql = server.target().psql().unwrap();
        let by_url = psql.args(["-XAtc", SEEN, "--dbname", &target.url()]).output().unwrap();
        let printed = String::from_utf8(by_url.stdout).unwrap();
        assert_eq!(printed.trim(), expected.unwrap_or(""), "psql with {parameters}");
    }

    let psql = server.target().psql().unwrap();
    assert!(psql.get_args().all(|arg| !arg.to_string_lossy().contains(&password)));
    assert!(psql.get_envs().any(|(_, value)| value == Some(password.as_ref())));
    server.stop().await;

    // A self-signed server is trusted by naming its own certificate.
    let (certificate, key) = (format!("{dir}/other.crt"), format!("{dir}/other.key"));
    let own = [("ssl_cert_file", &*certificate), ("ssl_key_file", &*key)];
    let settings = [&settings[..], &own].concat();
    let _server = Embedded::start_with(data.path(), &settings).await.unwrap();
    let url = format!("postgres://earmark:{password}@localhost:{port}/earmark?sslmode=verify-ca");
    for (root, trusted) in [("other", true), ("ca", false)] {
        let target = parse(&format!("{url}&sslrootcert={dir}/{root}.crt"));
        assert_eq!(target.connect().await.is_ok(), trusted, "{root}");
    }
}
