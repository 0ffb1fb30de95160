//! `DATABASE_URL` as people paste it.

use std::net::TcpListener;

use earmark::internals::Target;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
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
    assert_eq!(config.get_application_name(), Some(concat!("earmark/", env!("CARGO_PKG_VERSION"))));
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
