//! The brokers' flags. Every build has them all, and refuses a broker that it was built without.

use clap::Args;
use clap::builder::{FalseyValueParser, PossibleValue};

use super::Broker;

#[derive(Args)]
#[group(id = "brokers")]
pub struct Settings {
    #[command(flatten)]
    rocketmq: RocketMq,
    #[command(flatten)]
    kafka: Kafka,
    #[command(flatten)]
    nats: Nats,
    #[command(flatten)]
    rabbitmq: RabbitMq,
}

impl Settings {
    pub fn configured(&self) -> anyhow::Result<Vec<Box<dyn Broker>>> {
        macro_rules! broker {
            ($name:literal, $module:ident.$address:ident, $types:ident) => {
                given(&self.$module.$address).map(|_address| {
                    #[cfg(feature = $name)]
                    return super::$module::configure(_address, &self.$module)
                        .map(|client| super::connection::broker($name, &self.$module.$types, client));
                    #[cfg(not(feature = $name))]
                    anyhow::bail!(
                        "EARMARK_{} is set, but this build is without that broker: build it with --features {}",
                        stringify!($address).to_uppercase(),
                        $name
                    )
                })
            };
        }
        let brokers = [
            broker!("rocketmq", rocketmq.rocketmq_endpoint, rocketmq_types),
            broker!("kafka", kafka.kafka_brokers, kafka_types),
            broker!("nats", nats.nats_url, nats_types),
            broker!("rabbitmq", rabbitmq.rabbitmq_url, rabbitmq_types),
        ];
        brokers.into_iter().flatten().collect()
    }
}

/// An empty variable counts as none.
pub fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().filter(|value| !value.is_empty())
}

#[derive(Args)]
#[command(next_help_heading = "Brokers")]
pub struct RocketMq {
    /// Publish every shop's events to RocketMQ 5, through its proxy at host:8081 or https://host:8081
    #[arg(long, env = "EARMARK_ROCKETMQ_ENDPOINT", hide_env_values = true)]
    rocketmq_endpoint: Option<String>,
    /// A FIFO topic, which must exist
    #[arg(long, env = "EARMARK_ROCKETMQ_TOPIC", default_value = "earmark-events")]
    pub rocketmq_topic: String,
    /// The user, where RocketMQ has an ACL
    #[arg(long, env = "EARMARK_ROCKETMQ_ACCESS_KEY", hide_env_values = true)]
    pub rocketmq_access_key: Option<String>,
    /// That user's password
    #[arg(long, env = "EARMARK_ROCKETMQ_SECRET_KEY", hide_env_values = true)]
    pub rocketmq_secret_key: Option<String>,
    /// Publish only these event types, as in reservation.*,payment.unmatched
    #[arg(long, env = "EARMARK_ROCKETMQ_TYPES", value_delimiter = ',')]
    rocketmq_types: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Brokers")]
pub struct Kafka {
    /// Publish every shop's events to Kafka, as in host-1:9092,host-2:9092
    #[arg(long, env = "EARMARK_KAFKA_BROKERS", hide_env_values = true)]
    kafka_brokers: Option<String>,
    /// A topic, which must exist
    #[arg(long, env = "EARMARK_KAFKA_TOPIC", default_value = "earmark.events")]
    pub kafka_topic: String,
    /// Connect with TLS
    #[arg(long, env = "EARMARK_KAFKA_TLS", value_parser = FalseyValueParser::new())]
    pub kafka_tls: bool,
    /// Log in with SASL as this user
    #[arg(long, env = "EARMARK_KAFKA_USERNAME", hide_env_values = true)]
    pub kafka_username: Option<String>,
    /// That user's password
    #[arg(long, env = "EARMARK_KAFKA_PASSWORD", hide_env_values = true)]
    pub kafka_password: Option<String>,
    /// The SASL mechanism [default: SCRAM-SHA-512]
    #[arg(long, env = "EARMARK_KAFKA_MECHANISM")]
    #[arg(value_parser = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", ""].map(|name| PossibleValue::new(name).hide(name.is_empty())))]
    pub kafka_mechanism: Option<String>,
    /// Further properties of librdkafka, a name=value on each line
    #[arg(long, env = "EARMARK_KAFKA_PROPERTIES", hide_env_values = true)]
    pub kafka_properties: Option<String>,
    /// Publish only these event types
    #[arg(long, env = "EARMARK_KAFKA_TYPES", value_delimiter = ',')]
    kafka_types: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Brokers")]
pub struct Nats {
    /// Publish every shop's events to NATS JetStream, as in nats://token@host:4222 or tls://user:password@host:4222
    #[arg(long, env = "EARMARK_NATS_URL", hide_env_values = true)]
    nats_url: Option<String>,
    /// Log in with this credentials file
    #[arg(long, env = "EARMARK_NATS_CREDENTIALS", value_name = "FILE", hide_env_values = true)]
    pub nats_credentials: Option<String>,
    /// Publish only these event types
    #[arg(long, env = "EARMARK_NATS_TYPES", value_delimiter = ',')]
    nats_types: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Brokers")]
pub struct RabbitMq {
    /// Publish every shop's events to RabbitMQ, as in amqp://user:password@host:5672/%2f
    #[arg(long, env = "EARMARK_RABBITMQ_URL", hide_env_values = true)]
    rabbitmq_url: Option<String>,
    /// The topic exchange, which is declared where it is missing
    #[arg(long, env = "EARMARK_RABBITMQ_EXCHANGE", default_value = "earmark")]
    pub rabbitmq_exchange: String,
    /// Publish only these event types
    #[arg(long, env = "EARMARK_RABBITMQ_TYPES", value_delimiter = ',')]
    rabbitmq_types: Vec<String>,
}
