//! Times as Earmark writes them: UTC, in microseconds unless the second is whole.

use chrono::{DateTime, SecondsFormat, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[schemars(inline, extend("format" = "date-time"))]
pub struct Time(#[schemars(with = "String")] pub DateTime<Utc>);

impl Time {
    fn text(self) -> String {
        let whole = self.0.timestamp_subsec_micros() == 0;
        self.0.to_rfc3339_opts(if whole { SecondsFormat::Secs } else { SecondsFormat::Micros }, true)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text())
    }
}

/// RFC 3339, perhaps without seconds, which Java leaves out where they are zero.
pub fn parse(text: &str) -> Result<DateTime<Utc>, &'static str> {
    let time = match text.split_at_checked("2027-03-01T10:00".len()) {
        Some((time, offset)) if !offset.starts_with(':') => DateTime::parse_from_rfc3339(&format!("{time}:00{offset}")),
        _ => DateTime::parse_from_rfc3339(text),
    };
    Ok(time.map_err(|_| "must be an RFC 3339 time with an offset, such as 2027-03-01T10:00:00+08:00")?.to_utc())
}

/// Postgres writes a row's times in the session's zone. Fields named `at` or `…_at` are times.
pub fn rewrite_in_utc(row: &mut Value) {
    for (name, field) in row.as_object_mut().into_iter().flatten() {
        if (name == "at" || name.ends_with("_at"))
            && let Some(Ok(time)) = field.as_str().map(DateTime::parse_from_rfc3339)
        {
            *field = Time(time.to_utc()).text().into();
        }
    }
}
