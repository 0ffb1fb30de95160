//! The one way into the private schema, for what `earmark` and HTTP cannot do or show.
//!
//! A function that takes a session does its work at once. The others, and the constants, are SQL for a test to run
//! where it needs it: within a transaction, beside a rival, or through psql.

pub mod calls;
pub mod clock;
pub mod damage;
pub mod filler;
pub mod locks;
pub mod stored;
pub mod stubs;

pub const SCHEMA: &str = "earmark_core";
