//! From Earmark's flags to librdkafka's properties.

use anyhow::{Context, bail, ensure};
use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;

use super::Kafka;
use crate::worker::delivery::brokers::settings::{self, given};

/// What delivery and order rest on. None can be changed, and an empty one stays unset.
const FIXED: [(&str, &str); 7] = [
    ("enable.idempotence", "true"),
    ("acks", "all"),
    ("request.required.acks", "all"),
    ("delivery.report.only.error", "false"),
    // A topic that Kafka makes by itself has, by default, no replica.
    ("allow.auto.create.topics", "false"),
    // As Java's producers do.
    ("partitioner", "murmur2_random"),
    ("transactional.id", ""),
];

const DEFAULTS: [(&str, &str); 4] = [
    ("client.id", "earmark"),
    // A subject's next event waits for this one.
    ("linger.ms", "1"),
    // The broker's limit is on what is compressed, so it is for the broker to say what is too large.
    ("compression.type", "lz4"),
    ("message.max.bytes", "67108864"),
];

/// Other names for properties that are set here. With both given, either might win.
const ALIASES: [(&str, &str); 4] = [
    ("compression.codec", "compression.type"),
    ("metadata.broker.list", "bootstrap.servers"),
    ("queue.buffering.max.ms", "linger.ms"),
    ("sasl.mechanism", "sasl.mechanisms"),
];

pub fn configure(brokers: &str, settings: &settings::Kafka) -> anyhow::Result<Kafka> {
    ensure!(
        !brokers.contains(['@', '/', '=']),
        "EARMARK_KAFKA_BROKERS must be like host-1:9092,host-2:9092. A login goes in EARMARK_KAFKA_USERNAME and \
         EARMARK_KAFKA_PASSWORD"
    );
    let topic = settings.kafka_topic.clone();
    ensure!(
        (1..=249).contains(&topic.len()) && topic.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)),
        "EARMARK_KAFKA_TOPIC must be 1 to 249 letters, digits, dots, hyphens and underscores"
    );
    let mut properties = Vec::from(DEFAULTS);
    properties.push(("bootstrap.servers", brokers));
    let protocols = match (given(&settings.kafka_username), given(&settings.kafka_password)) {
        (Some(username), Some(password)) => {
            let mechanism = given(&settings.kafka_mechanism).unwrap_or("SCRAM-SHA-512");
            properties.extend([("sasl.username", username), ("sasl.password", password)]);
            properties.push(("sasl.mechanisms", mechanism));
            ["sasl_plaintext", "sasl_ssl"]
        }
        (None, None) => ["plaintext", "ssl"],
        _ => bail!("EARMARK_KAFKA_USERNAME and EARMARK_KAFKA_PASSWORD must be set together"),
    };
    properties.push(("security.protocol", protocols[usize::from(settings.kafka_tls)]));
    properties.extend(further_properties(given(&settings.kafka_properties).unwrap_or_default())?);
    properties.extend(FIXED.into_iter().filter(|(_, value)| !value.is_empty()));

    let config: ClientConfig = properties.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
    // librdkafka's own error quotes the value.
    if let Err(error) = config.create_native_config() {
        let name = if let KafkaError::ClientConfig(_, _, name, _) = &error { name } else { "a property" };
        bail!("EARMARK_KAFKA_PROPERTIES: librdkafka does not take {name}, or not that value for it");
    }
    Ok(Kafka { config, topic })
}

fn further_properties(lines: &str) -> anyhow::Result<Vec<(&str, &str)>> {
    let mut properties = Vec::new();
    for line in lines.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let is_name = |name: &str| name.trim().chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '.' | '_'));
        let pair = line.split_once('=').filter(|(name, _)| is_name(name));
        let (name, value) = pair.context("EARMARK_KAFKA_PROPERTIES must have a name=value on each line")?;
        let (name, value) = (name.trim(), value.trim());
        let value = if name.ends_with("acks") && value == "-1" { "all" } else { value };
        ensure!(
            FIXED.iter().all(|&(fixed, only)| fixed != name.trim_start_matches("topic.") || only == value),
            "EARMARK_KAFKA_PROPERTIES cannot change {name}, on which delivery and order rest"
        );
        properties.push((ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, ours)| ours), value));
    }
    Ok(properties)
}
