//! Reaching Postgres.

pub mod embedded;
pub mod target;
