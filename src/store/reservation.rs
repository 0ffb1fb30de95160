//! A reservation as the API shows it. Batches answer with whole table rows in Postgres's binary
//! form, so that JSON is made here and not while the item is locked.

use std::borrow::Cow;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Error;
use super::binary::{Decoded, Raw, elements, integer, json, record_fields, required, text, time};
use super::time::Time;

/// One buyer's cart.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = example("held"))]
pub struct Reservation<'a> {
    pub(super) id: Cow<'a, str>,
    state: ReservationState,
    pub(super) buyer: Cow<'a, str>,
    /// Null for ordinary stock.
    sale: Option<Cow<'a, str>>,
    /// Rises with every change.
    version: i32,
    lines: Vec<ReservationLine<'a>>,
    created_at: Time,
    /// The hold's deadline.
    expires_at: Option<Time>,
    /// As named in the confirm.
    payment: Option<Cow<'a, str>>,
    /// Any JSON, as it was sent.
    pub(super) metadata: Option<Cow<'a, RawValue>>,
    /// While it is `queued`: its place in the queue, from 1. Before a draw, that is only its order of entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<i32>,
    /// Why it was `rejected`: `sold_out`, `sale_ended`, `waited_too_long` or `blocked`.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Cow<'a, str>>,
    #[serde(skip)]
    pub waited: bool,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReservationState {
    Held,
    Confirmed,
    Released,
    Expired,
    Queued,
    Rejected,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct ReservationLine<'a> {
    sku: Cow<'a, str>,
    /// Where its units lie. Null only while it has none.
    location: Option<Cow<'a, str>>,
    quantity: i32,
    /// Shipped.
    fulfilled: i32,
    /// Taken back before shipping.
    refunded: i32,
    /// Shipped, and come back.
    returned: i32,
}

/// For OpenAPI.
pub fn example(state: &str) -> Value {
    json!({
        "id": "order-1", "state": state, "buyer": "u-7", "sale": "drop", "version": 1,
        "lines": [{"sku": "SHOE-42", "location": "main", "quantity": 1, "fulfilled": 0, "refunded": 0, "returned": 0}],
        "created_at": "2027-03-01T02:00:00.120514Z", "expires_at": "2027-03-01T02:15:00.120514Z",
        "payment": null, "metadata": null
    })
}

impl<'a> Reservation<'a> {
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
            metadata: json(metadata)?.map(Cow::Borrowed),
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
            state: ReservationState::deserialize(IntoDeserializer::<serde_json::Error>::into_deserializer(required(
                text(state)?,
            )?))?,
            buyer: Cow::default(),
            sale: text(sale)?.map(Cow::from),
            version: required(integer(version)?)?,
            lines: elements(lines)?.into_iter().map(ReservationLine::from_record).collect::<Decoded<_>>()?,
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

impl<'a> ReservationLine<'a> {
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
pub struct Queue {
    pub sku: String,
    pub sale: Option<String>,
}

/// A reservation's JSON, and what it takes to watch it.
#[derive(Clone)]
pub struct Status {
    pub json: Bytes,
    pub id: String,
    pub queue: Queue,
    /// None once it is not queued.
    pub position: Option<i32>,
}

impl Status {
    pub fn of(json: Bytes) -> Result<Self, Error> {
        let Reservation { id, sale, mut lines, position, .. } = serde_json::from_slice(&json)?;
        let sku = lines.pop().map(|line| line.sku.into_owned()).unwrap_or_default();
        let (id, queue) = (id.into_owned(), Queue { sku, sale: sale.map(Cow::into_owned) });
        Ok(Self { json, id, queue, position })
    }
}
