//! What these tests share: forced races, and short ways to say common things.

use std::collections::{BTreeMap, HashSet};
use std::pin::pin;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::internals::{clock, locks};
use crate::support::{ADMIN_KEY, Api, Database, Process, Reply, Session, World, eventually};

pub const RESERVE: &str = "/v1/reservations";

/// An open transaction, behind whose locks rivals wait.
pub struct Gate(pub Session);

impl Gate {
    pub async fn after(world: &World, sql: &str) -> Self {
        let session = world.database.session().await;
        // It could not start over after a serialization failure.
        session.run(&format!("begin isolation level read committed; {sql}")).await;
        Self(session)
    }

    pub async fn on_items(world: &World) -> Self {
        Self::after(world, locks::ITEMS).await
    }

    /// Runs the rivals until that many parties (API processes or SQL sessions) have met the lock,
    /// then does `ending`. A batch waits only briefly and then retries, so having been sent counts.
    pub async fn race<T>(&self, parties: usize, ending: &str, rivals: impl Future<Output = T>) -> T {
        let mut rivals = pin!(rivals);
        tokio::select! {
            _ = &mut rivals => panic!("the rivals did not wait for the lock"),
            () = self.until_met(parties) => self.0.run(ending).await,
        }
        rivals.await
    }

    /// On Citus, a session that waits for a lock on a worker shows as reading from a socket.
    pub async fn until_met(&self, parties: usize) {
        let query = "select case when is_batch then application_name else pid::text end
                     from pg_stat_activity, lateral (select strpos(query, '_batch($' || '1') > 0) b (is_batch)
                     where datname = current_database() and query_start > now() and (is_batch or wait_event_type = 'Lock'
                         or (current_setting('citus.version', true) is not null and state = 'active' and wait_event = 'ClientRead'))
                       and backend_type = 'client backend' and pid <> pg_backend_pid()";
        let mut seen = HashSet::new();
        eventually("the rivals have met the lock", async || {
            self.0.run("select pg_stat_clear_snapshot()").await;
            seen.extend(self.0.rows(query).await.iter().map(Value::to_string));
            (seen.len() >= parties).then_some(())
        })
        .await;
    }
}

/// Another API process on the same database, which `Gate` can tell from the first.
pub async fn second_process(world: &World) -> (Process, Api) {
    let url = world.database.target.url();
    let url = format!("{url}{}application_name=second", if url.contains('?') { '&' } else { '?' });
    let mut process = Process::spawn(Process::command(&world.database).env("DATABASE_URL", url).arg("--no-workers"));
    let api = Api::new(&process.url().await, ADMIN_KEY);
    (process, api)
}

/// Sends again after `busy`, as a client does: on a slow machine a gate may outlast the API's timeout.
pub async fn insist(api: &Api, path: &str, body: Value) -> Reply {
    for _ in 0..4 {
        let reply = api.post(path, body.clone()).await;
        if reply.code() != "busy" {
            return reply;
        }
    }
    api.post(path, body).await
}

pub fn cart(id: &str, buyer: &str, sale: Option<&str>, lines: &[(&str, i64)]) -> Value {
    let lines: Vec<Value> = lines.iter().map(|(sku, quantity)| json!({"sku": sku, "quantity": quantity})).collect();
    json!({"id": id, "buyer": buyer, "sale": sale, "lines": lines})
}

/// One unit, for a buyer who is named as the reservation is.
pub fn unit(id: &str, sale: Option<&str>, sku: &str) -> Value {
    cart(id, id, sale, &[(sku, 1)])
}

/// A line of a cart that names its sale, or with None ordinary stock.
pub fn line(sku: &str, sale: Option<&str>, quantity: i64) -> Value {
    json!({"sku": sku, "sale": sale, "quantity": quantity})
}

/// Stocks each item, and makes a sale of that many of each, with these further terms.
pub async fn open_sale(world: &World, sale: &str, skus: &[&str], units: i64, mut terms: Value) -> Value {
    let mut items = Vec::new();
    for sku in skus {
        world.stock(sku, units).await;
        let mut item = terms["each"].as_object().cloned().unwrap_or_default();
        item.extend([("sku".into(), json!(sku)), ("quantity".into(), json!(units))]);
        items.push(item);
    }
    terms.as_object_mut().unwrap().remove("each");
    terms["items"] = json!(items);
    put_sale(world, sale, terms).await.expect(201)
}

pub async fn amend(world: &World, id: &str, lines: Value) -> Reply {
    world.api.put(&format!("{RESERVE}/{id}/lines"), json!({"lines": lines})).await
}

/// Sends the requests all at once: in turn to two processes and to three SQL sessions. Answers their outcomes.
pub async fn rush(world: &World, other: &Api, requests: &[Value]) -> Vec<String> {
    let over_http =
        requests.iter().enumerate().filter(|(n, _)| n % 5 != 4).map(async |(n, body)| {
            outcome(&insist([&world.api, other][n % 2], RESERVE, body.clone()).await).to_owned()
        });
    let from_sql = (0..3).map(async |session| {
        let (sql, mut outcomes) = (world.database.session().await, Vec::new());
        for body in requests.iter().skip(4).step_by(5).skip(session).step_by(3) {
            let call = format!(
                "select r.outcome from jsonb_to_record('{body}') b (id text, buyer text, sale text, lines jsonb,
                                                                    identities text[], code text),
                 earmark.reserve(b.id, b.buyer, sale => b.sale, lines => b.lines, identities => b.identities,
                                 code => b.code) r"
            );
            outcomes.push(sql.value(&call).await.as_str().unwrap().to_owned());
        }
        outcomes
    });
    let (over_http, from_sql) = tokio::join!(join_all(over_http), join_all(from_sql));
    over_http.into_iter().chain(from_sql.into_iter().flatten()).collect()
}

/// How many deadlocks Postgres has broken in this database.
pub async fn deadlocks(world: &World) -> Value {
    world.sql.value("select deadlocks from pg_stat_database where datname = current_database()").await
}

/// A reply as SQL would put it.
pub fn outcome(reply: &Reply) -> &str {
    match reply.code() {
        "" if reply.replayed() => "replayed",
        "" => "ok",
        code => code,
    }
}

/// As in `"4 ok, 116 sold_out"`, in the order of the outcomes' names.
pub fn tally<'a>(outcomes: impl IntoIterator<Item = &'a str>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    outcomes.into_iter().for_each(|outcome| *counts.entry(outcome).or_default() += 1);
    counts.iter().map(|(outcome, count)| format!("{count} {outcome}")).collect::<Vec<_>>().join(", ")
}

pub async fn put_sale(world: &World, sale: &str, body: Value) -> Reply {
    world.api.put(&format!("/v1/sales/{sale}"), body).await
}

pub async fn steer(world: &World, sale: &str, verb: &str) -> Reply {
    world.api.post(&format!("/v1/sales/{sale}/{verb}"), json!({})).await
}

/// As if the clock had just passed a sale's `starts_at` or `ends_at`.
pub async fn pass(world: &World, sale: &str, moment: &str) {
    world.sql.run(&clock::sale_time(sale, moment, "now()")).await;
}

pub async fn until_figures(world: &World, sku: &str, figures: [i64; 6]) {
    eventually(&format!("{sku} is at {figures:?}"), async || (world.figures(sku).await == figures).then_some(())).await;
}

/// Each event as its type without the prefix, a space, and its subject.
pub async fn story(world: &World, prefix: &str) -> Vec<String> {
    let text = |event: &Value, field: &str| event[field].as_str().unwrap().replace(&format!("earmark.{prefix}"), "");
    world
        .events(prefix)
        .await
        .iter()
        .map(|event| format!("{} {}", text(event, "type"), text(event, "subject")))
        .collect()
}

/// Runs a command to its end: the exit code, standard output and standard error.
pub async fn earmark(database: &Database, args: &[&str]) -> (i32, String, String) {
    let output = Process::command(database).args(args).output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}
