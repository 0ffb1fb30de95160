//! A sale's events list its items, which can outgrow any broker's messages.

use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};

use crate::worker::delivery::sink::Event;

/// The fields of `data` that grow with the items.
const LONG_FIELDS: [&str; 4] = ["items", "short", "before", "after"];

/// Its values stay text, so that numbers keep their digits.
type Object = BTreeMap<String, Box<RawValue>>;

/// A sale's event without those fields, and with CloudEvents' `dataref`, which leads to the whole of it.
/// None for other events: an order must never arrive in part.
pub fn without_items(event: &Event) -> Option<Event> {
    if !event.r#type.starts_with("earmark.sale.") {
        return None;
    }
    let mut envelope: Object = serde_json::from_str(&event.body).ok()?;
    let mut data: Object = serde_json::from_str(envelope.get("data")?.get()).ok()?;
    data.retain(|field, _| !LONG_FIELDS.contains(&field.as_str()));
    let whole = format!("/v1/events?after={}&limit=1", event.position - 1);
    envelope.insert("data".into(), to_raw_value(&data).ok()?);
    envelope.insert("dataref".into(), to_raw_value(&whole).ok()?);
    Some(Event { body: serde_json::to_string(&envelope).ok()?, ..event.clone() })
}
