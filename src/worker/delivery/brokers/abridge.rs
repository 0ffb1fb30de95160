//! A sale's events list its items, which can outgrow any broker's messages.

use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};

use crate::worker::delivery::sink::Event;

/// The fields that grow with the items.
const LONG_FIELDS: [&str; 3] = ["items", "kits", "short"];

/// Its values stay text, so that numbers keep their digits.
type Object = BTreeMap<String, Box<RawValue>>;

/// A sale's event without those fields, and with CloudEvents' `dataref`, which leads to the whole of it.
/// None for other events: an order must never arrive in part.
pub fn without_items(event: &Event) -> Option<Event> {
    if !event.r#type.starts_with("earmark.sale.") {
        return None;
    }
    let mut envelope: Object = serde_json::from_str(&event.body).ok()?;
    let whole = format!("/v1/events?after={}&limit=1", event.position - 1);
    envelope.insert("data".into(), shortened(envelope.get("data")?)?);
    envelope.insert("dataref".into(), to_raw_value(&whole).ok()?);
    Some(Event { body: serde_json::to_string(&envelope).ok()?, ..event.clone() })
}

fn shortened(json: &RawValue) -> Option<Box<RawValue>> {
    let mut fields: Object = serde_json::from_str(json.get()).ok()?;
    fields.retain(|field, _| !LONG_FIELDS.contains(&field.as_str()));
    for (_, values) in fields.iter_mut().filter(|(field, _)| ["before", "after"].contains(&field.as_str())) {
        *values = shortened(values)?;
    }
    to_raw_value(&fields).ok()
}
