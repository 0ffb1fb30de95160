//! Reads records and arrays in Postgres's binary form. The driver would look their types up first, with a named
//! statement, which old poolers refuse.

use std::error::Error as StdError;

use fallible_iterator::FallibleIterator;
use postgres_protocol::types::{array_from_sql, int4_from_sql, int8_from_sql, text_from_sql};
use serde::Deserialize;
use tokio_postgres::types::{FromSql, Type};

use super::time::Time;

const SHORT: &str = "a record is cut short";

pub type Decoded<T> = Result<T, Box<dyn StdError + Send + Sync>>;

/// A value of any type, or null.
#[derive(Clone, Copy)]
pub struct Raw<'a>(Option<&'a [u8]>);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Type, bytes: &'a [u8]) -> Decoded<Self> {
        Ok(Self(Some(bytes)))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

impl Raw<'_> {
    pub fn is_null(self) -> bool {
        self.0.is_none()
    }
}

pub fn required<T>(value: Option<T>) -> Decoded<T> {
    value.ok_or_else(|| "a value is missing".into())
}

pub fn text(raw: Raw<'_>) -> Decoded<Option<&str>> {
    raw.0.map(text_from_sql).transpose()
}

pub fn integer(raw: Raw) -> Decoded<Option<i32>> {
    raw.0.map(int4_from_sql).transpose()
}

pub fn time(raw: Raw) -> Decoded<Option<Time>> {
    raw.0.map(|bytes| FromSql::from_sql(&Type::TIMESTAMPTZ, bytes).map(Time)).transpose()
}

/// Binary jsonb is a version byte, then the text.
pub fn json<'a, T: Deserialize<'a>>(raw: Raw<'a>) -> Decoded<Option<T>> {
    Ok(raw.0.and_then(|bytes| bytes.get(1..)).map(serde_json::from_slice).transpose()?)
}

/// The first `N` fields of a record: a count, then for each its type, length and bytes.
pub fn record_fields<const N: usize>(raw: Raw<'_>) -> Decoded<[Raw<'_>; N]> {
    let mut rest = required(raw.0)?.get(4..).ok_or(SHORT)?;
    let mut fields = [Raw(None); N];
    for field in &mut fields {
        *field = next_field(&mut rest)?;
    }
    Ok(fields)
}

/// The last field of a record, where that is a bigint and not null.
pub fn last_bigint(raw: Raw<'_>) -> Option<i64> {
    let (mut rest, mut field) = (raw.0?.get(4..)?, Raw(None));
    while !rest.is_empty() {
        field = next_field(&mut rest).ok()?;
    }
    int8_from_sql(field.0?).ok()
}

fn next_field<'a>(rest: &mut &'a [u8]) -> Decoded<Raw<'a>> {
    let head = rest.split_off(..8).ok_or(SHORT)?;
    match usize::try_from(int4_from_sql(&head[4..])?) {
        Ok(length) => Ok(Raw(Some(rest.split_off(..length).ok_or(SHORT)?))),
        Err(_) => Ok(Raw(None)),
    }
}

/// A null array has none.
pub fn elements(raw: Raw<'_>) -> Decoded<Vec<Raw<'_>>> {
    let Some(bytes) = raw.0 else { return Ok(Vec::new()) };
    array_from_sql(bytes)?.values().map(|element| Ok(Raw(element))).collect()
}
