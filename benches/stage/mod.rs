//! What workloads run on: a scratch folder, one Postgres, and a fresh shop for each turn.

mod earmark;
mod host;
mod machine;
mod process;
mod records;
mod redis;
mod shop;
mod turn;
mod usage;

pub use host::{Stage, wait_until};
pub use shop::{PLENTY, Shop, UNTIL_DONE};
pub use turn::Turn;
