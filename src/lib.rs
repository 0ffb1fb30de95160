//! Flash sales and stock reservations on Postgres alone.
//!
//! Earmark is a program: its interfaces are HTTP, SQL and the command line. Imports run one way:
//! `cli` → `http`, `worker` → `batch` → `store` → `db`, and any of them may use the other modules.
//! The stock rules are in `sql/`.

mod batch;
mod cli;
mod db;
mod http;
mod import;
mod metrics;
mod public_address;
mod store;
mod trace;
mod worker;

#[doc(hidden)]
pub use cli::run;

/// What the tests and benchmarks of this package need. No promise is made about it.
#[doc(hidden)]
pub mod internals {
    pub use crate::db::embedded::Embedded;
    pub use crate::db::migrate::{distribute, migrate};
    pub use crate::db::pool::{Pool, Share};
    pub use crate::db::target::Target;
    pub use crate::http::server::serve;
}
