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
    /// Empty, and the lines too, for an id that was released with `remember` before it was reserved.
    pub(super) buyer: Cow<'a, str>,
    /// As it was asked for. Null for ordinary stock. A line may be in another.
    pub sale: Option<Cow<'a, str>>,
    /// Rises with every change.
    version: i32,
    lines: Vec<ReservationLine<'a>>,
    created_at: Time,
    /// The hold's deadline.
    expires_at: Option<Time>,
    /// When it was paid. Events that version 0.1.0 stored do not have it.
    confirmed_at: Option<Time>,
    /// As named in the confirm.
    payment: Option<Cow<'a, str>>,
    /// Any JSON, as it was sent.
    pub(super) metadata: Option<Cow<'a, RawValue>>,
    /// While it is `queued`: its place in the queue, from 1. Before a draw, that is only its order of entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<i32>,
    /// While it is `queued` in a sale with `admit_per_second`: about how long until its turn, while units are free.
    #[serde(skip_serializing_if = "Option::is_none")]
    estimated_wait_seconds: Option<i32>,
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
pub struct ReservationLine<'a> {
    sku: Cow<'a, str>,
    /// Where its units lie. Null while it has none, and for a kit whose components lie apart.
    location: Option<Cow<'a, str>>,
    quantity: i32,
    /// Shipped.
    fulfilled: i32,
    /// Taken back before shipping.
    refunded: i32,
    /// Shipped, and come back.
    returned: i32,
    /// Null for ordinary stock. Events that version 0.1.0 stored have neither this nor `item_metadata`.
    sale: Option<Cow<'a, str>>,
    /// The `metadata` that its sale had for the item when the line was taken.
    item_metadata: Option<Cow<'a, RawValue>>,
    /// Of a kit: the units that the line holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    components: Option<Vec<HeldComponent<'a>>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct HeldComponent<'a> {
    sku: Cow<'a, str>,
    /// Null only while it has no units.
    location: Option<Cow<'a, str>>,
    /// For all of the line's kits.
    quantity: i32,
}

/// For OpenAPI.
pub fn example(state: &str) -> Value {
    json!({
        "id": "order-1", "state": state, "buyer": "u-7", "sale": "drop", "version": 1,
        "lines": [{
            "sku": "SHOE-42", "location": "main", "quantity": 1, "fulfilled": 0, "refunded": 0, "returned": 0,
            "sale": "drop", "item_metadata": {"price": "89.00"}
        }],
        "created_at": "2027-03-01T02:00:00.120514Z", "expires_at": "2027-03-01T02:15:00.120514Z",
        "confirmed_at": (state == "confirmed").then_some("2027-03-01T02:03:41.502113Z"), "payment": null,
        "metadata": null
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
            ..,
            confirmed,
            _scopes,
            estimated_wait,
        ] = record_fields::<27>(row)?;
        Ok(Self {
            id: required(text(id)?)?.into(),
            buyer: required(text(buyer)?)?.into(),
            metadata: json(metadata)?.map(Cow::Borrowed),
            position: integer(position)?,
            estimated_wait_seconds: integer(estimated_wait)?,
            reason: text(reason)?.map(Cow::from),
            waited: !ticket.is_null(),
            ..Self::from_fields([created, expires, state, version, sale, payment, lines, confirmed])?
        })
    }

    /// Reads a `reservation_snapshot`, which has no id, buyer or metadata.
    pub(super) fn from_snapshot(snapshot: Raw<'a>) -> Decoded<Option<Self>> {
        (!snapshot.is_null()).then(|| Self::from_fields(record_fields(snapshot)?)).transpose()
    }

    fn from_fields(snapshot: [Raw<'a>; 8]) -> Decoded<Self> {
        let [created_at, expires_at, state, version, sale, payment, lines, confirmed_at] = snapshot;
        Ok(Self {
            id: Cow::default(),
            state: ReservationState::deserialize(IntoDeserializer::<serde_json::Error>::into_deserializer(required(
                text(state)?,
            )?))?,
            buyer: Cow::default(),
            sale: text(sale)?.map(Cow::from),
            version: required(integer(version)?)?,
            lines: ReservationLine::from_records(lines)?,
            created_at: required(time(created_at)?)?,
            expires_at: time(expires_at)?,
            confirmed_at: time(confirmed_at)?,
            payment: text(payment)?.map(Cow::from),
            metadata: None,
            position: None,
            estimated_wait_seconds: None,
            reason: None,
            waited: false,
        })
    }
}

impl<'a> ReservationLine<'a> {
    /// A kit is stored as the lines of its components, which are neighbours, and shown as one. See `bought_lines`.
    fn from_records(lines: Raw<'a>) -> Decoded<Vec<Self>> {
        let stored = elements(lines)?.into_iter().map(Self::from_record).collect::<Decoded<Vec<_>>>()?;
        let mut lines = Vec::with_capacity(stored.len());
        let mut stored = stored.into_iter().peekable();
        while let Some((first, kit)) = stored.next() {
            let Some((name, per_kit)) = kit else {
                lines.push(first);
                continue;
            };
            let mut parts = vec![first];
            while let Some((part, _)) =
                stored.next_if(|(part, kit)| kit.is_some_and(|kit| kit.0 == name) && part.sale == parts[0].sale)
            {
                parts.push(part);
            }
            lines.push(Self::of_kit(name, per_kit, &parts));
        }
        Ok(lines)
    }

    /// `per_kit` is that of the first component, whose figures stand for all.
    fn of_kit(sku: &'a str, per_kit: i32, parts: &[Self]) -> Self {
        let first = &parts[0];
        let kits = |figure: fn(&Self) -> i32| {
            parts.iter().filter(|part| part.sku == first.sku).map(figure).sum::<i32>() / per_kit
        };
        let held = |part: &Self| HeldComponent {
            sku: part.sku.clone(),
            location: part.location.clone(),
            quantity: part.quantity,
        };
        Self {
            sku: sku.into(),
            location: first.location.clone().filter(|_| parts.iter().all(|part| part.location == first.location)),
            quantity: kits(|part| part.quantity),
            fulfilled: kits(|part| part.fulfilled),
            refunded: kits(|part| part.refunded),
            returned: kits(|part| part.returned),
            sale: first.sale.clone(),
            item_metadata: first.item_metadata.clone(),
            components: Some(parts.iter().map(held).collect()),
        }
    }

    /// With the kit that it is a part of, and how many of its units make one.
    fn from_record(line: Raw<'a>) -> Decoded<(Self, Option<(&'a str, i32)>)> {
        let [quantity, sku, location, sale, fulfilled, refunded, returned, _restored, metadata, kit, per_kit] =
            record_fields(line)?;
        let line = Self {
            sku: required(text(sku)?)?.into(),
            // A waiter has none yet, unless it asked for one.
            location: text(location)?.map(Cow::from),
            quantity: required(integer(quantity)?)?,
            fulfilled: integer(fulfilled)?.unwrap_or(0),
            refunded: integer(refunded)?.unwrap_or(0),
            returned: integer(returned)?.unwrap_or(0),
            sale: text(sale)?.map(Cow::from),
            item_metadata: json(metadata)?.map(Cow::Borrowed),
            components: None,
        };
        Ok((line, text(kit)?.zip(integer(per_kit)?)))
    }
}

/// The waiters for one item: in a sale, or in ordinary stock.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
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
        let Reservation { id, mut lines, position, .. } = serde_json::from_slice(&json)?;
        let queue = lines.pop().map(|line| Queue {
            // A kit waits for its component.
            sku: line.components.and_then(|mut parts| parts.pop()).map_or(line.sku, |part| part.sku).into_owned(),
            sale: line.sale.map(Cow::into_owned),
        });
        Ok(Self { json, id: id.into_owned(), queue: queue.unwrap_or_default(), position })
    }
}
