//! Flash sales and stock reservations on Postgres alone.

mod db;
mod import;

/// What the tests and benchmarks of this package need. No promise is made about it.
#[doc(hidden)]
pub mod internals {
    pub use crate::db::embedded::Embedded;
    pub use crate::db::target::Target;
}
