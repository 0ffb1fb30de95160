//! The event feed, its consumers, change data capture and retention.

mod bodies;
mod capture;
mod checkout;
mod consumers;
mod old_snapshot;
mod pages;
mod retention;
mod retention_of_reservations;
pub mod steps;
mod streams;
mod tail;
mod waiting;
