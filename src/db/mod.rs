//! Reaching Postgres: where it is, the pool, the schema, backups and the embedded server.

pub mod backup;
mod breaker;
pub mod embedded;
pub mod migrate;
pub mod pool;
pub mod server;
pub mod target;
