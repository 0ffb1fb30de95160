//! Reads Earmark's JSON into the history's terms.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use chrono::DateTime;
use serde::{Deserialize, Deserializer};

use crate::history::{Answer, Change, Event, Line, Lines, Location, State, Step, Units, Verb, View};

const CODES: [&str; 11] = [
    "sold_out",
    "limit_reached",
    "code_used_up",
    "sale_ended",
    "sale_paused",
    "expired",
    "wrong_state",
    "duplicate_payment",
    "exceeds_purchase",
    "insufficient_stock",
    "not_found",
];

/// The fields of a reservation, a refusal and an event's data.
#[derive(Deserialize)]
struct Body<'a> {
    outcome: Option<&'a str>,
    code: Option<&'a str>,
    id: Option<&'a str>,
    state: Option<&'a str>,
    version: Option<u16>,
    buyer: Option<&'a str>,
    sale: Option<&'a str>,
    lines: Option<Vec<WireLine<'a>>>,
    created_at: Option<&'a str>,
    expires_at: Option<&'a str>,
    payment: Option<&'a str>,
    reference: Option<&'a str>,
    on_hand: Option<i64>,
    draw: Option<Draw<'a>>,
}

#[derive(Deserialize)]
struct Draw<'a> {
    seed: Option<&'a str>,
}

#[derive(Deserialize)]
struct WireLine<'a> {
    sku: &'a str,
    /// In version 0.1.0 a line has no such field, and is in its reservation's sale.
    #[serde(default, deserialize_with = "present")]
    sale: Option<Option<&'a str>>,
    location: Option<&'a str>,
    quantity: Option<u8>,
    fulfilled: Option<u8>,
    refunded: Option<u8>,
    returned: Option<u8>,
}

fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(field: D) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

#[derive(Deserialize)]
struct WireEvent<'a> {
    id: &'a str,
    r#type: &'a str,
    time: &'a str,
    sequence: &'a str,
    subject: &'a str,
    data: Body<'a>,
}

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(borrow)]
    data: Vec<WireEvent<'a>>,
}

pub fn number<T: FromStr>(name: &str) -> Result<T> {
    name.rsplit('-')
        .next()
        .and_then(|digits| digits.parse().ok())
        .with_context(|| format!("nobody sent the name {name}"))
}

pub fn location(name: &str) -> Result<Location> {
    if name == "main" { Ok(0) } else { number(name) }
}

fn micros(time: &str) -> Result<i64> {
    Ok(DateTime::parse_from_rfc3339(time)?.timestamp_micros())
}

impl WireLine<'_> {
    fn read(&self, own_sale: Option<&str>) -> Result<Line> {
        let (Some(quantity), Some(shipped), Some(refunded), Some(returned)) =
            (self.quantity, self.fulfilled, self.refunded, self.returned)
        else {
            anyhow::bail!("a line lacks a figure");
        };
        let sale = self.sale.unwrap_or(own_sale).map(number).transpose()?;
        let line = Line {
            item: number(self.sku)?,
            is_in_sale: sale.is_some(),
            location: location(self.location.unwrap_or("main"))?,
            units: Units { quantity, shipped, refunded, returned },
        };
        ensure!(line.sale() == sale, "{} is in no such sale", self.sku);
        Ok(line)
    }
}

impl Body<'_> {
    fn view(&self) -> Result<View> {
        let (given, mut lines) = (self.lines.as_deref().unwrap_or_default(), Lines::default());
        ensure!((1..=lines.0.len()).contains(&given.len()), "no cart had {} lines", given.len());
        for (line, given) in lines.0.iter_mut().zip(given) {
            *line = given.read(self.sale)?;
        }
        let state = serde::de::value::StrDeserializer::<serde_json::Error>::new(self.state.context("no state")?);
        Ok(View {
            order: number(self.id.context("no id")?)?,
            state: State::deserialize(state)?,
            version: self.version.context("no version")?,
            buyer: number(self.buyer.context("no buyer")?)?,
            lines,
            payment: self.payment.map(number).transpose()?,
            created_micros: micros(self.created_at.context("no created_at")?)?,
            expires_micros: self.expires_at.map(micros).transpose()?,
        })
    }
}

pub fn view(json: &str) -> Result<View> {
    serde_json::from_str::<Body>(json)?.view()
}

/// An answer that no client expects is kept whole, as the code of a refusal that the checker will not allow.
fn answer(json: &str, read: impl FnOnce(Body) -> Option<Answer>) -> Answer {
    serde_json::from_str(json).ok().and_then(read).unwrap_or_else(|| Answer::Refused(json.to_owned().leak()))
}

fn refusal(code: &str) -> Option<Answer> {
    let known = CODES.into_iter().find(|known| *known == code).map(Answer::Refused);
    known.or((code == "busy").then_some(Answer::Unknown("busy")))
}

pub fn http_answer(status: u16, is_replay: bool, json: &str) -> Answer {
    answer(json, |body| match status {
        200..=202 => Some(Answer::Done { view: body.view().ok()?, is_replay }),
        _ => refusal(body.code?),
    })
}

pub fn sql_answer(json: &str) -> Answer {
    answer(json, |body| match body.outcome? {
        outcome @ ("ok" | "replayed") => Some(Answer::Done { view: body.view().ok()?, is_replay: outcome != "ok" }),
        code => refusal(code),
    })
}

pub fn page(json: &str) -> Result<Vec<Event>> {
    serde_json::from_str::<Page>(json)?.data.iter().map(WireEvent::read).collect()
}

pub fn batch(json: &[u8]) -> Result<Vec<Event>> {
    serde_json::from_slice::<Vec<WireEvent>>(json)?.iter().map(WireEvent::read).collect()
}

pub fn event(json: &[u8]) -> Result<Event> {
    serde_json::from_slice::<WireEvent>(json)?.read()
}

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl WireEvent<'_> {
    fn read(&self) -> Result<Event> {
        Ok(Event {
            position: self.sequence.parse()?,
            digest: digest((self.id, self.r#type, self.time)),
            subject_digest: digest(self.subject),
            change: self.change().with_context(|| format!("cannot read the event {}", self.sequence))?,
        })
    }

    fn change(&self) -> Result<Change> {
        let Body { payment, reference, on_hand, draw, .. } = &self.data;
        Ok(match self.r#type {
            "earmark.payment.unmatched" => {
                Change::Unmatched { order: number(self.subject)?, payment: number(payment.context("no payment")?)? }
            }
            "earmark.stock.adjusted" => Change::Booked {
                number: number(reference.context("no reference")?)?,
                on_hand: on_hand.context("no on_hand")?,
            },
            "earmark.sale.drawn" => Change::Drawn {
                sale: number(self.subject)?,
                seed: draw.as_ref().and_then(|draw| draw.seed).context("no seed")?.to_owned().leak(),
            },
            kind => match kind.strip_prefix("earmark.reservation.") {
                Some(kind) => Change::Reservation(self.step(kind)?),
                None => Change::Other,
            },
        })
    }

    fn step(&self, kind: &str) -> Result<Step> {
        let (view, key) = (self.data.view()?, || number(self.data.reference.context("no reference")?));
        let cause = match kind {
            "amended" => Some(Verb::Amend),
            "confirmed" => Some(Verb::Confirm(view.payment.context("no payment")?)),
            "released" => Some(Verb::Release),
            "refunded" => Some(Verb::Refund(key()?)),
            "fulfilled" => Some(Verb::Ship(key()?)),
            "returned" => Some(Verb::Return(key()?)),
            "exchanged" => Some(Verb::Exchange),
            _ => (view.version == 1).then_some(Verb::Reserve),
        };
        Ok(Step { view, cause, micros: micros(self.time)? })
    }
}
