//! A reservation as the API shows it. Batches answer with whole table rows in Postgres's binary
//! form, so that JSON is made here and not while the item is locked.

use std::borrow::Cow;
use std::error::Error as StdError;

use bytes::Bytes;
use fallible_iterator::FallibleIterator;
use postgres_protocol::types::{array_from_sql, int4_from_sql, text_from_sql};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use tokio_postgres::types::{FromSql, Type};

use super::Error;
use super::time::Time;

pub type Decoded<T> = Result<T, Box<dyn StdError + Send + Sync>>;

#[derive(Deserialize, Serialize)]
pub struct Reservation<'a> {
    id: Cow<'a, str>,
    state: Cow<'a, str>,
    buyer: Cow<'a, str>,
    sale: Option<Cow<'a, str>>,
    version: i32,
    lines: Vec<CartLine<'a>>,
    created_at: Time,
    expires_at: Option<Time>,
    payment: Option<Cow<'a, str>>,
    #[serde(borrow)]
    metadata: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Cow<'a, str>>,
    #[serde(skip)]
    pub waited: bool,
}

#[derive(Deserialize, Serialize)]
struct CartLine<'a> {
    sku: Cow<'a, str>,
    location: Option<Cow<'a, str>>,
    quantity: i32,
    fulfilled: i32,
    refunded: i32,
    returned: i32,
}

impl<'a> Reservation<'a> {
    pub fn from_json(row: &str) -> serde_json::Result<Box<RawValue>> {
        to_raw_value(&serde_json::from_str::<Reservation>(row)?)
    }

    /// Reads a row of `earmark_core.reservations`. Later releases only add columns at the end.
    pub fn from_row(raw: &'a [u8]) -> Decoded<Self> {
        let [
            _shop,
            id,
            state,
            version,
            created_at,
            expires_at,
            buyer,
            sale,
            skus,
            locations,
            quantities,
            fulfilled,
            refunded,
            returned,
            payment,
            metadata,
            ticket,
            position,
            reason,
        ] = record_fields(raw)?;
        let text = |field: Option<&'a [u8]>| field.map(|raw| text_from_sql(raw).map(Cow::Borrowed)).transpose();
        let time =
            |field: Option<&[u8]>| field.map(|raw| FromSql::from_sql(&Type::TIMESTAMPTZ, raw).map(Time)).transpose();
        let number = |column: &[&[u8]], line: usize| column.get(line).map_or(Ok(0), |raw| int4_from_sql(raw));

        // A waiter has no location yet, unless it asked for one.
        let mut locations = array_from_sql(required(locations)?)?.values();
        let quantities = elements(quantities)?;
        let (fulfilled, refunded, returned) = (elements(fulfilled)?, elements(refunded)?, elements(returned)?);
        let lines = elements(skus)?.into_iter().enumerate().map(|(line, sku)| {
            Ok(CartLine {
                sku: required(text(Some(sku))?)?,
                location: text(locations.next()?.flatten())?,
                quantity: number(&quantities, line)?,
                fulfilled: number(&fulfilled, line)?,
                refunded: number(&refunded, line)?,
                returned: number(&returned, line)?,
            })
        });
        Ok(Self {
            id: required(text(id)?)?,
            state: required(text(state)?)?,
            buyer: required(text(buyer)?)?,
            sale: text(sale)?,
            version: int4_from_sql(required(version)?)?,
            lines: lines.collect::<Decoded<_>>()?,
            created_at: required(time(created_at)?)?,
            expires_at: time(expires_at)?,
            payment: text(payment)?,
            // Binary jsonb is a version byte, then the text.
            metadata: metadata.and_then(|raw| raw.get(1..)).map(serde_json::from_slice).transpose()?,
            position: position.map(int4_from_sql).transpose()?,
            reason: text(reason)?,
            waited: ticket.is_some(),
        })
    }
}

/// The waiters for one item: in a sale, or in ordinary stock.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Line {
    pub sku: String,
    pub sale: Option<String>,
}

/// A reservation's JSON, and what it takes to watch it.
#[derive(Clone)]
pub struct Standing {
    pub json: Bytes,
    pub id: String,
    pub line: Line,
    /// None once it is not queued.
    pub position: Option<i32>,
}

impl Standing {
    pub fn of(json: Bytes) -> Result<Self, Error> {
        let Reservation { id, sale, mut lines, position, .. } = serde_json::from_slice(&json)?;
        let sku = lines.pop().map(|line| line.sku.into_owned()).unwrap_or_default();
        let (id, line) = (id.into_owned(), Line { sku, sale: sale.map(Cow::into_owned) });
        Ok(Self { json, id, line, position })
    }
}

fn required<T>(field: Option<T>) -> Decoded<T> {
    field.ok_or_else(|| "a reservation lacks a field".into())
}

/// The first `N` fields of a binary record: a count, then for each its type, length and bytes.
pub fn record_fields<const N: usize>(raw: &[u8]) -> Decoded<[Option<&[u8]>; N]> {
    const SHORT: &str = "a record is cut short";
    let mut rest = raw.get(4..).ok_or(SHORT)?;
    let mut fields = [None; N];
    for field in &mut fields {
        let (head, tail) = rest.split_at_checked(8).ok_or(SHORT)?;
        rest = tail;
        if let Ok(length) = usize::try_from(int4_from_sql(&head[4..])?) {
            let (value, tail) = rest.split_at_checked(length).ok_or(SHORT)?;
            (*field, rest) = (Some(value), tail);
        }
    }
    Ok(fields)
}

/// The elements of a binary array without nulls. A null array has none.
pub fn elements(raw: Option<&[u8]>) -> Decoded<Vec<&[u8]>> {
    let Some(raw) = raw else { return Ok(Vec::new()) };
    array_from_sql(raw)?.values().map(required).collect()
}
