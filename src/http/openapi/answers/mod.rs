//! The shapes of answers. SQL makes the JSON itself, so these types are only ever described.
//! `.ci/check-openapi` compares them with what the server sends.
//!
//! An `Option` that is always there, perhaps as null, is marked `required`.

#![allow(dead_code)]

mod buyers;
mod problem;
mod reservations;
mod sales;
mod stock;

#[allow(unused_imports, reason = "for the routes that are not described yet")]
pub use self::{buyers::*, problem::*, reservations::*, sales::*, stock::*};
