//! Statements that take a lock and change nothing. Rows are those of the shop `default`.

/// In the order in which Earmark locks them.
pub const ITEMS: &str = "select from earmark_core.items where shop = 'default' order by sku for no key update";
pub const STOCK: &str = "select from earmark_core.stock where shop = 'default' for update";
/// No reservation can be stored in any sale.
pub const ARRIVALS: &str = "lock table earmark_core.arrivals in exclusive mode";
pub const API_KEYS: &str = "lock table earmark_core.api_keys";
pub const MIGRATIONS: &str = "lock table earmark_core.migrations";
/// In an empty database, holds up a migration until it is rolled back.
pub const INSTALLATION: &str = "create schema earmark_core";

pub fn item(sku: &str) -> String {
    format!("select from earmark_core.items where shop = 'default' and sku = '{sku}' for no key update")
}

/// Answers a row unless someone else has the item.
pub fn item_if_free(sku: &str) -> String {
    format!("select from earmark_core.items where shop = 'default' and sku = '{sku}' for update skip locked")
}

pub fn reservation(id: &str) -> String {
    format!("select from earmark_core.reservations where shop = 'default' and id = '{id}' for update")
}
