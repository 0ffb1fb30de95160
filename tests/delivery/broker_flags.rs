//! What holds for brokers in every build.

use crate::support::{Database, Process};

/// A build that has the broker refuses the value, and one without it refuses any.
#[tokio::test]
async fn a_brokers_address_is_never_ignored_or_shown() {
    let database = Database::new().await;
    for name in ["EARMARK_ROCKETMQ_ENDPOINT", "EARMARK_KAFKA_BROKERS", "EARMARK_NATS_URL", "EARMARK_RABBITMQ_URL"] {
        let output = Process::command(&database).arg("worker").env(name, "hush://u:hush@").output().await.unwrap();
        let printed = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && printed.contains(name) && !printed.contains("hush"), "{printed}");
    }
}

#[tokio::test]
async fn an_empty_variable_counts_as_none() {
    let database = Database::new().await;
    let names = ["KAFKA_BROKERS", "KAFKA_TLS", "KAFKA_MECHANISM", "KAFKA_TYPES", "NATS_URL", "NATS_CREDENTIALS"];
    let mut process =
        Process::spawn(Process::command(&database).envs(names.map(|name| (format!("EARMARK_{name}"), ""))));
    assert!(process.url().await.starts_with("http://"));
}
