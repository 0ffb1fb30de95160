//! Runs Earmark with secrets of every kind and every log turned up, and searches all that it shows.

use std::net::SocketAddr;

use earmark::internals::Embedded;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::AsyncReadExt;
use tokio::net::TcpListener;
use tokio::process::Command;

use super::function_table::VIEWS;
use super::route_table::ROUTES;
use super::routes::send;
use super::shop::{Shop, text};
use crate::delivery::receiver::{Answer, OK, Receiver};
use crate::support::internals::stored;
use crate::support::{Api, Process, Session, eventually, free_port};

/// In each secret that the test chooses.
const CHOSEN: &str = "sesame";
/// A secret that Postgres has to be sent: in a webhook's URL, or by mistake in place of an id.
const PARAMETER: &str = "sesame-as-a-parameter";
const ADMIN_KEY: &str = "sesame-of-the-admin";
const EVERY_LOG: &str = "trace,tokio_postgres::query=trace,reqwest::connect=trace,lapin::io_loop=trace";

#[derive(Default)]
struct Search {
    secrets: Vec<String>,
    /// Where it was shown, and what.
    shown: Vec<(String, String)>,
}

/// Hangs up on whatever it is sent.
async fn broken_server() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let _ = stream.read(&mut [0; 4096]).await;
        }
    });
    address
}

fn earmark(database_url: &str) -> Command {
    let mut command = Process::bare_command();
    command.envs([("DATABASE_URL", database_url), ("EARMARK_ADMIN_KEY", ADMIN_KEY), ("EARMARK_LOG", EVERY_LOG)]);
    command
}

#[tokio::test]
async fn no_secret_shows_in_a_log_an_error_a_view_or_a_command_line() {
    let folder = TempDir::new().unwrap();
    let port = free_port().to_string();
    let settings = [
        ("listen_addresses", "127.0.0.1"),
        ("port", &port),
        ("log_statement", "all"),
        ("log_connections", "on"),
        ("log_parameter_max_length", "-1"),
    ];
    let server = Embedded::start_with(folder.path(), &settings).await.unwrap();
    let password = String::from_utf8(server.target().config().get_password().unwrap().to_vec()).unwrap();
    let url = format!("postgres://earmark:{password}@127.0.0.1:{port}/earmark");
    let (mut search, broken) = (Search::default(), broken_server().await);
    search.secrets.extend([CHOSEN.into(), password.clone()]);

    let mut process = Process::spawn(earmark(&url).arg("--webhook-allow-private"));
    let (api, sql) = (Api::new(&process.url().await, ADMIN_KEY), Session::open(&server.target()).await);
    let key = search.use_the_api(&api, &sql, broken).await;
    process.signal(nix::sys::signal::SIGTERM);
    process.wait().await;
    search.shown.push(("the log".into(), process.printed()));

    let pairs = format!("host=127.0.0.1 port={port} user=earmark dbname=earmark password={password}");
    search.run_commands(&url, &pairs, &key, broken).await;

    // Postgres was told to log parameters, of which docs/api.md warns.
    let log = std::fs::read_to_string(folder.path().join("postgres/postgres.log")).unwrap();
    assert!(log.contains("password authentication failed") && log.contains(PARAMETER));
    let is_parameter = |line: &str| line.to_lowercase().contains("detail:  parameters: $1");
    let lines = log.lines().map(|line| if is_parameter(line) { line.replace(PARAMETER, "") } else { line.into() });
    search.shown.push(("Postgres's log".into(), lines.collect::<Vec<_>>().join("\n")));
    let stored = stored::as_text(&sql, stored::API_KEYS).await;
    search.shown.push(("the table of keys".into(), stored));
    search.assert_nothing_leaked();
}

impl Search {
    /// Answers an API key.
    async fn use_the_api(&mut self, api: &Api, sql: &Session, broken: SocketAddr) -> String {
        let (working, refusing) = (Receiver::always(OK).await, Receiver::always(Answer::Status(500)).await);
        let shop = Shop::filled(sql, "default", &working.url).await;
        let with_secrets =
            |url: &str| format!("{}?t={PARAMETER}", url.replace("//", &format!("//{PARAMETER}:{PARAMETER}@")));
        for url in [&working.url, &refusing.url, &format!("http://{broken}/hook")] {
            let webhook = api.post("/v1/webhooks", json!({"url": with_secrets(url)})).await.expect(201);
            assert_eq!(webhook["url"], url.replace("//", "//***@") + "?***");
            let rotate = format!("/v1/webhooks/{}/rotate-secret", text(&webhook["id"]));
            api.post_once(&rotate, json!({})).await.expect(200);
        }
        let token = api.post("/v1/buyer-tokens", json!({"buyer": "ann", "sale": "proven"})).await.expect(201);
        let (token, key) = (text(&token["token"]), shop.key(sql, "read").await);
        self.secrets.extend([token.rsplit('.').next().unwrap().into(), key.clone(), hex::encode(&key)]);
        // The keys of proofs of work are made from the built-in signing secret.
        let stored = stored::secrets(sql).await;
        assert_eq!(stored.len(), 2 + 1 + 5 + 3);

        let reads = ROUTES.iter().filter(|(.., call)| call.starts_with("GET")).map(|(.., call)| shop.fill(call));
        let mut calls: Vec<(String, String)> = reads.map(|call| (ADMIN_KEY.into(), call)).collect();
        for credential in [key.clone(), token.clone(), format!("{key}x"), format!("{token}x"), stored[0].clone()] {
            let with_proof = r#"POST /v1/reservations {"lines": [{"sku": "A"}], "proof": "e30="}"#;
            let own = ["GET /metrics", "GET /v1/me", "GET /v1/sales/proven/challenge", with_proof];
            calls.extend(own.map(|call| (credential.clone(), call.into())));
        }
        let bad_urls = [" x", &"x".repeat(2000)].map(|end| with_secrets(&working.url) + end);
        let bad_urls = bad_urls.into_iter().chain(["ftp://127.0.0.1", "http://127.0.0.1:port"].map(with_secrets));
        calls.extend(bad_urls.map(|url| (ADMIN_KEY.into(), format!("POST /v1/webhooks {}", json!({"url": url})))));
        calls.push((ADMIN_KEY.into(), r#"POST /v1/items/A/adjustments {"delta": 1}"#.into()));
        for (credential, call) in calls {
            self.shown.push((format!("{call:.40}"), send(api, Some(&credential), &call).await.1));
        }
        // In two parts, since Postgres logs the statement.
        let by_secret = sql.call("revoke_signing_secret('ses' || 'ame')").await.to_string();
        self.shown.push(("a secret in place of its id".into(), by_secret));
        let in_query = send(api, None, &format!("GET /v1/items?key={key}")).await.1;
        self.shown.push(("a key in the query".into(), in_query));

        let untried = "select count(*) from earmark.endpoints where id <> 'broker' and last_error is null and last_delivered_at is null";
        eventually("every endpoint has been tried", async || (sql.value(untried).await == 0).then_some(())).await;
        for (_, view) in VIEWS {
            self.shown
                .push((view.to_string(), Value::from(sql.rows(&format!("table earmark.{view}")).await).to_string()));
        }
        self.secrets.extend(stored);
        key
    }

    async fn run_commands(&mut self, url: &str, pairs: &str, key: &str, broken: SocketAddr) {
        let wrong = format!("{pairs} password={CHOSEN}");
        let elsewhere = format!("host={} port={}", broken.ip(), broken.port());
        let own_arguments = r"\! tr '\0' ' ' < /proc/$PPID/cmdline";
        // The database, the arguments, and words that show the command to have gone as meant.
        let runs: &[(&str, &[&str], &str)] = &[
            (url, &["--help"], "DATABASE_URL"),
            (pairs, &["worker", "--help"], "DATABASE_URL"),
            (url, &["doctor"], "dead deliveries"),
            (pairs, &["doctor", "--json"], "dead deliveries"),
            (pairs, &["keys", "list"], "EARMARK_ADMIN_KEY"),
            (pairs, &["events", "tail", "--after", "0", "--no-follow"], "stock.adjusted"),
            (url, &["psql", "-c", own_arguments], "--dbname"),
            (pairs, &["psql", "-c", own_arguments], "--dbname"),
            (url, &["serve", "--admin-key", CHOSEN], "16 characters"),
            (url, &["serve", "--listen", "127.0.0.1:port"], "cannot listen"),
            (url, &["serve", "--pool-size", "0"], "--pool-size"),
            (url, &["demo", "--url", &format!("ftp://u:{CHOSEN}@{broken}")], "--url"),
            (url, &[url], "unrecognized subcommand"),
            (url, &["doctor", "--database-url", "user=earmark", &format!("password={CHOSEN}")], "unexpected argument"),
            (url, &["keys", "list", key], "unexpected argument"),
            (url, &["keys", "revoke", key], "by its id"),
            (url, &["keys", "revoke", PARAMETER], "no key"),
            (&wrong, &["migrate", "--json"], "password authentication failed"),
            (&format!("postgres://u:{CHOSEN}@{broken}/db"), &["doctor"], "cannot connect"),
            (&format!("{elsewhere} user=u password={CHOSEN}"), &["serve"], "cannot connect"),
            (&format!("mysql://u:{CHOSEN}@{broken}/db"), &["serve"], "postgres://"),
            (&format!("{elsewhere} password='{CHOSEN}"), &["serve"], "closing quote"),
            (&format!("{elsewhere} password=open {CHOSEN}=1"), &["serve"], "cannot be used"),
            (&format!("{elsewhere} user=u dbname= password={CHOSEN}"), &["serve"], "error"),
            (&format!("postgres://u@{broken}/db&password={CHOSEN}"), &["serve"], "error"),
        ];
        for (n, (database, args, words)) in runs.iter().enumerate() {
            let output = earmark(database).args(*args).output().await.unwrap();
            let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert!(printed.contains(words), "run {n}: {printed}");
            self.shown.push((format!("run {n}, of `earmark {:.20}`", args[0]), printed));
        }
    }

    fn assert_nothing_leaked(&self) {
        let leaks = self.shown.iter().filter_map(|(place, text)| {
            let secret = self.secrets.iter().find(|secret| text.contains(*secret))?;
            Some(format!("{place}: {:.500}", text.lines().find(|line| line.contains(secret))?))
        });
        let leaks: Vec<_> = leaks.collect();
        assert!(leaks.is_empty(), "{}", leaks.join("\n"));
    }
}
