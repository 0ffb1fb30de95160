//! What a buyer token may call and send. A field that is not listed here is the backend's alone, as is any new one.

use axum::extract::MatchedPath;
use axum::http::request::Parts;
use serde_json::Value;

use crate::store::Error;

/// Whether a buyer token may make this call. Its handler then holds it to its buyer and sale.
pub fn is_for_buyers(parts: &Parts, method: &str) -> bool {
    matches!(
        (method, route_of(parts)),
        ("POST", "/v1/reservations" | "/v1/reservations/{id}/release")
            | ("GET" | "HEAD", "/v1/reservations" | "/v1/reservations/{id}" | "/v1/reservations/{id}/stream")
            | ("GET" | "HEAD", "/v1/sales/{sale}" | "/v1/sales/{sale}/challenge" | "/v1/time")
    )
}

pub fn route_of(parts: &Parts) -> &str {
    parts.extensions.get::<MatchedPath>().map_or("", MatchedPath::as_str)
}

/// A field of a list's entries is written `list.field`.
#[derive(Clone, Copy)]
pub struct BuyerFields(&'static [&'static str]);

/// Generated clients send every field. For these, null means the same as leaving them out, which is not so of all.
const MAY_BE_NULL: &[&str] =
    &["confirm", "hold_seconds", "identities", "lines.location", "metadata", "payment", "reason", "remember"];

impl BuyerFields {
    pub fn of_route(route: &str) -> Self {
        Self(match route {
            "/v1/reservations" => &[
                "id",
                "buyer",
                "sale",
                "lines",
                "lines.sku",
                "lines.quantity",
                "lines.sale",
                "waitlist",
                "code",
                "proof",
            ],
            _ => &[],
        })
    }

    pub fn confine(self, body: &[u8]) -> Result<(), Error> {
        let body = serde_json::from_slice(body).map_err(|error| Error::invalid(format!("the body: {error}")))?;
        self.check_fields("", &body)
    }

    fn check_fields(self, parent: &str, value: &Value) -> Result<(), Error> {
        match value {
            Value::Array(entries) => entries.iter().try_for_each(|entry| self.check_fields(parent, entry)),
            Value::Object(fields) => fields.iter().try_for_each(|(name, value)| {
                let is_this = |path: &&&str| path.rsplit_once('.').unwrap_or(("", path)) == (parent, name.as_str());
                let is_unset = value.is_null() || (name == "identities" && value.as_array().is_some_and(Vec::is_empty));
                match self.0.iter().find(is_this) {
                    Some(path) => self.check_fields(path, value),
                    None if is_unset && MAY_BE_NULL.iter().any(|path| is_this(&path)) => Ok(()),
                    None => Err(Error::refusal("forbidden", format!("a request with a buyer token cannot set {name}"))),
                }
            }),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_that_a_route_gains_is_not_for_buyers_even_as_null() {
        let confine = |route, body: &str| BuyerFields::of_route(route).confine(body.as_bytes());
        assert!(confine("/v1/reservations", r#"{"id": "o", "lines": [{"sku": "A", "location": null}]}"#).is_ok());
        for body in [r#"{"confirm": true}"#, r#"{"lines": [{"sku": "A", "price": null}]}"#, r#"{"lines.sku": "A"}"#] {
            assert!(confine("/v1/reservations", body).is_err(), "{body}");
        }
        assert!(confine("/v1/reservations/{id}/release", r#"{"remember": true}"#).is_err());
    }
}
