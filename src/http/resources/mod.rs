//! What the API answers with. Each type reads SQL's JSON, writes the answer, and is its schema in OpenAPI.
//!
//! An `Option` is always there, perhaps as null, unless it has `skip_serializing_if`: then it is never null.

mod buyers;
mod events;
mod feed;
mod imports;
mod orders;
mod sales;
mod stock;
mod webhooks;

pub use self::{buyers::*, events::*, feed::*, imports::*, orders::*, sales::*, stock::*, webhooks::*};
pub use crate::store::reservation::ReservationState;

/// Batches read it too, so it lies in the store.
pub type Reservation = crate::store::reservation::Reservation<'static>;
