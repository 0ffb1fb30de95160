//! Too many requests, too many connections, and no database.

mod breaker;
pub mod client;
mod connections;
mod proxy;
mod shedding;
