//! Too many requests, too many connections, and no database.

mod breaker;
pub mod client;
mod cold_pool;
mod connections;
mod few_connections;
mod lossy_poolers;
pub mod proxy;
mod shedding;
mod start;
