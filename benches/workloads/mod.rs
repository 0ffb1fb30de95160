//! The workloads. Each is a file with one function, `run`, and a line in [`ALL`].

mod adoption;
#[cfg(any(feature = "kafka", feature = "nats", feature = "rocketmq"))]
mod brokers;
mod bulky;
mod bystanders;
mod bytes;
mod carts;
mod codes;
mod confirm;
mod connections;
mod crash;
mod draw;
mod drop;
mod entries;
mod erasure;
mod expiry;
mod feed;
mod filters;
mod hot;
mod identities;
mod import;
mod kits;
mod limits;
mod locations;
mod lock;
mod many;
mod metadata;
mod mixed;
mod neighbours;
mod overload;
mod pages;
mod processes;
mod public;
mod repeats;
mod scarce;
mod shipping;
mod single;
mod soak;
mod stored;
mod waiters;
mod webhooks;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;

use crate::report::Section;
use crate::stage::Stage;

/// The size of the crowd, unless a workload says otherwise.
const CONNECTIONS: usize = 256;

pub struct Workload {
    pub name: &'static str,
    by_default: bool,
    pub run: fn(&Stage) -> LocalBoxFuture<'_, Result<Section>>,
}

macro_rules! workload {
    ($module:ident, by_default: $by_default:literal) => {
        Workload { name: stringify!($module), by_default: $by_default, run: |stage| Box::pin($module::run(stage)) }
    };
}

const ALL: &[Workload] = &[
    workload!(hot, by_default: true),
    workload!(scarce, by_default: true),
    workload!(crash, by_default: true),
    workload!(drop, by_default: true),
    workload!(many, by_default: true),
    workload!(lock, by_default: true),
    workload!(confirm, by_default: true),
    workload!(shipping, by_default: true),
    workload!(carts, by_default: true),
    workload!(single, by_default: true),
    workload!(processes, by_default: true),
    workload!(stored, by_default: false),
    workload!(bytes, by_default: true),
    workload!(expiry, by_default: true),
    workload!(neighbours, by_default: true),
    workload!(connections, by_default: true),
    workload!(pages, by_default: false),
    workload!(locations, by_default: false),
    workload!(identities, by_default: false),
    workload!(limits, by_default: false),
    workload!(codes, by_default: false),
    workload!(kits, by_default: false),
    workload!(mixed, by_default: false),
    workload!(public, by_default: false),
    workload!(adoption, by_default: false),
    workload!(erasure, by_default: false),
    workload!(metadata, by_default: false),
    workload!(bulky, by_default: false),
    workload!(repeats, by_default: false),
    workload!(overload, by_default: false),
    workload!(entries, by_default: false),
    workload!(draw, by_default: false),
    workload!(waiters, by_default: false),
    workload!(import, by_default: false),
    workload!(webhooks, by_default: false),
    #[cfg(feature = "rocketmq")]
    Workload { name: "rocketmq", by_default: false, run: |stage| Box::pin(brokers::rocketmq::run(stage)) },
    #[cfg(feature = "kafka")]
    Workload { name: "kafka", by_default: false, run: |stage| Box::pin(brokers::kafka(stage)) },
    #[cfg(feature = "nats")]
    Workload { name: "nats", by_default: false, run: |stage| Box::pin(brokers::nats(stage)) },
    workload!(filters, by_default: false),
    workload!(feed, by_default: false),
    workload!(soak, by_default: false),
];

pub fn names() -> Vec<&'static str> {
    ALL.iter().map(|workload| workload.name).collect()
}

/// Those that are named, or the usual ones where none is.
pub fn chosen(names: &[String]) -> impl Iterator<Item = &'static Workload> {
    ALL.iter().filter(|one| names.iter().any(|name| name == one.name) || (names.is_empty() && one.by_default))
}
