//! Apache Kafka.

use crate::scenarios::logins::{accepted, changed, refused, trusting};
use crate::scenarios::{Advice, play};
use crate::servers::kafka::Kafka;
use crate::servers::{PASSWORD, Server};
use crate::site::folder;

#[tokio::test]
async fn kafka() {
    let server = Kafka::new(folder());
    let advice = Advice { missing_topic: "there is no topic missing: create it", too_large: "raise max.message.bytes" };
    play(&server, advice, logins(&server)).await;
}

async fn logins(server: &Kafka) {
    let login = |listener: &str, mechanism, user, password| {
        let (address, tls) = (server.address(listener), listener.ends_with("SSL").to_string());
        let changes = [
            ("EARMARK_KAFKA_BROKERS", &*address),
            ("EARMARK_KAFKA_TLS", &tls),
            ("EARMARK_KAFKA_MECHANISM", mechanism),
            ("EARMARK_KAFKA_USERNAME", user),
            ("EARMARK_KAFKA_PASSWORD", password),
        ];
        changed(server, &changes)
    };
    let properties = format!(
        "# A comment\nsecurity.protocol=SASL_SSL\nsasl.mechanism = SCRAM-SHA-256\nacks=all\nssl.ca.location={}",
        server.folder().path("ca.crt")
    );
    let mut by_properties = login("SASL_SSL", "SCRAM-SHA-512", "earmark", PASSWORD);
    by_properties.extend([("EARMARK_KAFKA_TLS", "false".into()), ("EARMARK_KAFKA_PROPERTIES", properties)]);
    tokio::join!(
        accepted(trusting(server, login("SSL", "PLAIN", "", ""))),
        accepted(trusting(server, login("SASL_SSL", "SCRAM-SHA-512", "earmark", PASSWORD))),
        accepted(login("SASL_PLAINTEXT", "PLAIN", "earmark", PASSWORD)),
        accepted(by_properties),
        refused(login("SSL", "PLAIN", "", ""), "certificate verify failed"),
        refused(login("SASL_PLAINTEXT", "SCRAM-SHA-512", "earmark", "hush-wrong"), "the login was refused: check"),
        refused(login("SASL_PLAINTEXT", "PLAIN", "", ""), "needs EARMARK_KAFKA_USERNAME"),
        refused(login("SASL_PLAINTEXT", "PLAIN", "stranger", PASSWORD), "grant it Write"),
    );
}
