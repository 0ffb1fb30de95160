//! Publishing to real brokers. `.ci/check-brokers` installs them.

mod debezium;
mod kafka;
mod nats;
mod rabbitmq;
mod rocketmq;
mod scenarios;
mod servers;
mod settings;
mod site;
#[allow(dead_code, unused_imports, reason = "the suite uses the rest")]
#[path = "../support/mod.rs"]
mod support;

use support::free_port;
