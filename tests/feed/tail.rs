use nix::sys::signal::Signal;
use serde_json::Value;

use super::steps::hold_many;
use crate::support::{Process, World, eventually};

async fn tail(world: &World, args: &[&str]) -> Result<String, String> {
    let output =
        Process::command(&world.database).args(["events", "tail", "--no-follow"]).args(args).output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[tokio::test]
async fn it_prints_the_end_of_the_feed_or_what_is_asked_for() {
    let world = World::without_workers().await;
    world.stock("A", 100).await;
    hold_many(&world.sql, "o", 15, "chr(155) || '2J'").await;
    let latest = tail(&world, &[]).await.unwrap();
    let subjects: Vec<&str> = latest.lines().map(|line| line.split_whitespace().nth(3).unwrap()).collect();
    assert_eq!(subjects, (6..=15).map(|n| format!("o-{n}")).collect::<Vec<_>>());
    assert!(!latest.contains('\u{9b}'));

    let printed = tail(&world, &["--after", "0", "--json", "--type", "stock.*"]).await.unwrap();
    let events: Vec<Value> = printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(events, world.events("stock.").await);
    assert!(tail(&world, &["--type", "hold"]).await.unwrap_err().contains("`hold`"));
    assert!(tail(&world, &["--shop", "nowhere"]).await.unwrap_err().contains("no shop"));
}

#[tokio::test]
async fn it_follows_until_it_is_interrupted() {
    let world = World::without_workers().await;
    world.stock("A", 100).await;
    let mut tail = Process::spawn(Process::command(&world.database).args(["events", "tail"]));
    eventually("it has started", async || tail.printed().contains("stock.adjusted").then_some(())).await;
    world.reserve("o-1", "u", None, "A", 1).await.expect(201);
    eventually("it shows the hold", async || tail.printed().contains("reservation.held").then_some(())).await;
    tail.signal(Signal::SIGINT);
    assert!(tail.wait().await.success());
}
