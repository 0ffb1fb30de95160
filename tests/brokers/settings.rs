//! Settings that are wrong.

use std::net::TcpListener;

use crate::servers::SECRET;
use crate::support::{Database, Process};

#[tokio::test]
async fn wrong_settings_stop_the_start_and_show_no_secret() {
    let database = Database::new().await;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let cases: &[(&[&str], &str)] = &[
        (&["RABBITMQ_URL=ampq://u:hush@HOST"], "EARMARK_RABBITMQ_URL must be"),
        (&["RABBITMQ_URL=amqp://u:hush@HOST", "RABBITMQ_TYPES=stok.*"], "stok.*"),
        (&["ROCKETMQ_ENDPOINT=u:hush@HOST"], "EARMARK_ROCKETMQ_ENDPOINT must be"),
        (&["ROCKETMQ_ENDPOINT=HOST;HOST"], "EARMARK_ROCKETMQ_ENDPOINT must be"),
        (&["ROCKETMQ_ENDPOINT=HOST", "ROCKETMQ_TOPIC=earmark.events"], "EARMARK_ROCKETMQ_TOPIC must be"),
        (&["ROCKETMQ_ENDPOINT=HOST", "ROCKETMQ_SECRET_KEY=hush"], "must be set together"),
        (&["KAFKA_BROKERS=u:hush@HOST"], "EARMARK_KAFKA_BROKERS must be"),
        (&["KAFKA_BROKERS=HOST", "KAFKA_TOPIC=a b"], "EARMARK_KAFKA_TOPIC must be"),
        (&["KAFKA_BROKERS=HOST", "KAFKA_PASSWORD=hush"], "must be set together"),
        (&["KAFKA_BROKERS=HOST", "KAFKA_PROPERTIES=sasl.password: hush="], "a name=value on each line"),
        (&["KAFKA_BROKERS=HOST", "KAFKA_PROPERTIES=sasl.pasword=hush"], "does not take sasl.pasword"),
        (&["KAFKA_BROKERS=HOST", "KAFKA_PROPERTIES=security.protocol=hush"], "does not take security.protocol"),
        (&["KAFKA_BROKERS=HOST", "KAFKA_PROPERTIES=acks=1"], "cannot change acks"),
        (&["KAFKA_BROKERS=HOST", "KAFKA_PROPERTIES=topic.partitioner=random"], "cannot change topic.partitioner"),
        (&["NATS_URL=http://u:hush@HOST"], "EARMARK_NATS_URL must be"),
        (&["NATS_URL=nats://HOST/hush@HOST"], "EARMARK_NATS_URL must be"),
        (&["NATS_URL=nats://HOST", "NATS_CREDENTIALS=hush"], "cannot read the file"),
    ];
    for (settings, cause) in cases {
        let mut command = Process::command(&database);
        for (name, value) in settings.iter().map(|setting| setting.split_once('=').unwrap()) {
            command.env(format!("EARMARK_{name}"), value.replace("HOST", &host));
        }
        let output = command.arg("worker").output().await.unwrap();
        let printed = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && printed.contains(cause) && !printed.contains(SECRET), "{printed}");
        let help = String::from_utf8(command.arg("--help").output().await.unwrap().stdout).unwrap();
        assert!(help.contains("EARMARK_KAFKA_BROKERS") && !help.contains(SECRET), "{help}");
    }
}
