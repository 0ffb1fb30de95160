//! A reservation as the API shows it. Batches answer with whole table rows in Postgres's binary
//! form, so that JSON is made here and not while the item is locked.

use std::borrow::Cow;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::Error;
use super::binary::{Decoded, Raw, elements, integer, json, record_fields, required, text, time};
use super::time::Time;

#[derive(Deserialize, Serialize)]
pub struct Reservation<'a> {
    pub(super) id: Cow<'a, str>,
    state: Cow<'a, str>,
    pub(super) buyer: Cow<'a, str>,
    sale: Option<Cow<'a, str>>,
    version: i32,
    lines: Vec<CartLine<'a>>,
    created_at: Time,
    expires_at: Option<Time>,
    payment: Option<Cow<'a, str>>,
    #[serde(borrow)]
    pub(super) metadata: Option<&'a RawValue>,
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

    /// Reads a row of `earmark_core.reservations`.
    pub(super) fn from_row(row: Raw<'a>) -> Decoded<Self> {
        let [
            created,
            expires,
            state,
            version,
            sale,
            payment,
            lines,
            _shop,
            id,
            buyer,
            metadata,
            ticket,
            position,
            reason,
        ] = record_fields(row)?;
        Ok(Self {
            id: required(text(id)?)?.into(),
            buyer: required(text(buyer)?)?.into(),
            metadata: json(metadata)?,
            position: integer(position)?,
            reason: text(reason)?.map(Cow::from),
            waited: !ticket.is_null(),
            ..Self::from_fields([created, expires, state, version, sale, payment, lines])?
        })
    }

    /// Reads a `reservation_snapshot`, which has no id, buyer or metadata.
    pub(super) fn from_snapshot(snapshot: Raw<'a>) -> Decoded<Option<Self>> {
        (!snapshot.is_null()).then(|| Self::from_fields(record_fields(snapshot)?)).transpose()
    }

    /// A row begins with the fields of a snapshot.
    fn from_fields([created_at, expires_at, state, version, sale, payment, lines]: [Raw<'a>; 7]) -> Decoded<Self> {
        Ok(Self {
            id: Cow::default(),
            state: required(text(state)?)?.into(),
            buyer: Cow::default(),
            sale: text(sale)?.map(Cow::from),
            version: required(integer(version)?)?,
            lines: elements(lines)?.into_iter().map(CartLine::from_record).collect::<Decoded<_>>()?,
            created_at: required(time(created_at)?)?,
            expires_at: time(expires_at)?,
            payment: text(payment)?.map(Cow::from),
            metadata: None,
            position: None,
            reason: None,
            waited: false,
        })
    }
}

impl<'a> CartLine<'a> {
    fn from_record(line: Raw<'a>) -> Decoded<Self> {
        let [quantity, sku, location, _sale, fulfilled, refunded, returned] = record_fields(line)?;
        Ok(Self {
            sku: required(text(sku)?)?.into(),
            // A waiter has none yet, unless it asked for one.
            location: text(location)?.map(Cow::from),
            quantity: required(integer(quantity)?)?,
            fulfilled: integer(fulfilled)?.unwrap_or(0),
            refunded: integer(refunded)?.unwrap_or(0),
            returned: integer(returned)?.unwrap_or(0),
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
