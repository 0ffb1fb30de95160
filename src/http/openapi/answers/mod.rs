//! The shapes of answers. SQL makes the JSON itself, so these types are only ever described.
//! `.ci/check-openapi` compares them with what the server sends.
//!
//! An `Option` that is always there, perhaps as null, is marked `required`.

#![allow(dead_code)]

mod buyers;
mod feed;
mod problem;
mod reservations;
mod sales;
mod stock;
mod webhooks;

pub use self::{buyers::*, feed::*, problem::*, reservations::*, sales::*, stock::*, webhooks::*};
