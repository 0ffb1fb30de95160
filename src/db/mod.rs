//! Reaching Postgres: where it is, the pool, the schema and the embedded server.

mod breaker;
pub mod embedded;
pub mod migrate;
pub mod pool;
pub mod target;
