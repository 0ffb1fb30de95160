//! The lists in requests that SQL reads for itself, out of a `Document`. They are only ever described.

#![allow(dead_code)]

use serde::Deserialize;
use utoipa::ToSchema;

use super::Entries;
use crate::http::values::{Delta, Level, Name, Quantity};

pub type Cart = Entries<CartLine>;
pub type Allocations = Entries<Allocation>;
pub type Adjustments = Entries<Adjustment>;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CartLine {
    sku: Name,
    /// Default: 1.
    quantity: Option<Quantity>,
    /// Without it, any location serves.
    location: Option<Name>,
}

/// An item of a sale.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Allocation {
    sku: Name,
    /// The total, taken units included. Required unless the entry only changes `limit_per_buyer`.
    quantity: Option<Level>,
    /// Without it, the first location that has enough, else several.
    location: Option<Name>,
    /// The item's own limit, besides the sale's.
    limit_per_buyer: Option<Quantity>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Adjustment {
    sku: Name,
    /// Units to add, or below 0 to take. Not 0.
    delta: Delta,
    /// Default: `main`.
    location: Option<Name>,
}
