//! An Earmark that publishes to a broker, and what its operator sees of that.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::servers::{Folder, SECRET, Server, Settings};
use crate::support::{ADMIN_KEY, Api, Database, Process, Session, World};

pub fn folder() -> Folder {
    Folder::under(&std::env::temp_dir())
}

/// It has plenty of the item `A`, and logs all that it can.
pub async fn world(settings: Settings) -> World {
    let database = Database::new().await;
    let mut process = Process::spawn(Process::command(&database).env("EARMARK_LOG", "trace").envs(settings));
    let api = Api::new(&process.url().await, ADMIN_KEY);
    let world = World { api, sql: database.session().await, process, database };
    world.stock("A", 1_000_000).await;
    world
}

/// Holds a unit of `A` for each of the orders `o-N`.
pub async fn hold(world: &World, orders: Range<u32>) {
    let requests: Value =
        orders.map(|n| json!({"id": format!("o-{n}"), "buyer": "u", "lines": [{"sku": "A"}]})).collect();
    let outcomes = format!("select distinct outcome from earmark.reserve_many(requests => '{requests}')");
    assert_eq!(world.sql.value(&outcomes).await, "ok");
}

/// Holds, extends and confirms them: three events for each.
pub async fn sell(world: &World, orders: Range<u32>) {
    hold(world, orders.clone()).await;
    let (first, last) = (orders.start, orders.end - 1);
    for call in ["extend(id => 'o-' || n, expires_at => now() + interval '1 hour')", "confirm(id => 'o-' || n)"] {
        let outcomes = format!("select distinct outcome from generate_series({first}, {last}) n, earmark.{call}");
        assert_eq!(world.sql.value(&outcomes).await, "ok");
    }
}

/// Waits until the broker's row of every shop meets the condition.
pub async fn until(world: &World, condition: &str) {
    until_of(&world.sql, "true", condition).await
}

/// The same, for the rows that pass a filter. Unlike `eventually`, it says how they stand when it gives up.
pub async fn until_of(sql: &Session, filter: &str, condition: &str) {
    let is_met = format!("select bool_and(coalesce({condition}, false)) from earmark.endpoints where {filter}");
    let started = Instant::now();
    while sql.value(&is_met).await != true {
        if started.elapsed() > Duration::from_secs(180) {
            panic!("gave up waiting for {condition}: {}", json!(sql.rows("table earmark.endpoints").await));
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// Waits until all is delivered, and answers the feed.
pub async fn caught_up(world: &World) -> Vec<Value> {
    let feed = world.events("").await;
    until(world, "lag = 0 and retrying = 0 and state = 'active'").await;
    feed
}

/// The view, the console's route and the doctor all say these words, and nothing shows a secret.
pub async fn assert_reported(world: &World, words: &str) {
    until(world, &format!("state = 'failing' and last_error like '%{words}%'")).await;
    let doctor = Process::command(&world.database).arg("doctor").output().await.unwrap();
    let reports =
        [world.api.get("/v1/brokers").await.expect(200).to_string(), String::from_utf8(doctor.stdout).unwrap()];
    for report in reports {
        assert!(report.contains("failing") && report.contains(words) && !report.contains(SECRET), "{report}");
    }
    assert_no_secret(world, SECRET).await;
}

pub async fn assert_no_secret(world: &World, secret: &str) {
    let attempts = json!(world.sql.rows("select distinct error from earmark.delivery_attempts").await);
    let shown = format!("{attempts}{}", world.process.printed());
    assert!(!shown.contains(secret), "{shown}");
}

/// The topic has these events, unchanged, and without its repeats each subject's are in order. Answers the repeats.
pub async fn assert_arrived(server: &impl Server, topic: &str, expected: &[Value]) -> usize {
    let arrived = server.read(topic, expected.len()).await;
    let repeats = arrived.len().saturating_sub(expected.len());
    let (arrived, expected) = (by_subject(&arrived), by_subject(expected));
    for (subject, events) in &expected {
        let ids = |events: &[&Value]| events.iter().map(|event| event["id"].clone()).collect::<Vec<_>>();
        assert_eq!(arrived.get(subject).map(|events| ids(events)), Some(ids(events)), "{subject:?}");
        assert!(arrived[subject] == *events, "an event of {subject:?} was changed");
    }
    assert_eq!(arrived.len(), expected.len());
    repeats
}

fn by_subject(events: &[Value]) -> HashMap<[&Value; 2], Vec<&Value>> {
    let (mut seen, mut subjects) = (HashSet::new(), HashMap::<_, Vec<_>>::new());
    for event in events.iter().filter(|event| seen.insert(&event["id"])) {
        subjects.entry([&event["source"], &event["subject"]]).or_default().push(event);
    }
    subjects
}
