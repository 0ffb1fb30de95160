//! Reads Earmark's JSON into the history's terms.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use chrono::DateTime;
use serde::Deserialize;

use crate::history::{Answer, Change, Event, Line, State, Step, Terms, Verb, View};

const CODES: [&str; 8] = [
    "sold_out",
    "limit_reached",
    "sale_ended",
    "expired",
    "wrong_state",
    "duplicate_payment",
    "exceeds_purchase",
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
}

#[derive(Deserialize)]
struct WireLine<'a> {
    sku: &'a str,
    quantity: Option<u8>,
    refunded: Option<u8>,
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

fn micros(time: Option<&str>) -> Result<i64> {
    Ok(DateTime::parse_from_rfc3339(time.context("a time is missing")?)?.timestamp_micros())
}

impl Body<'_> {
    fn view(&self) -> Result<View> {
        let given = self.lines.as_deref().unwrap_or_default();
        ensure!(matches!(given.len(), 1 | 2), "no cart had {} lines", given.len());
        let mut lines = [Line::default(); 2];
        for (line, given) in lines.iter_mut().zip(given) {
            *line = Line { item: number(given.sku)?, units: given.quantity.context("no quantity")? };
        }
        let state = serde::de::value::StrDeserializer::<serde_json::Error>::new(self.state.context("no state")?);
        let (buyer, sale) = (number(self.buyer.context("no buyer")?)?, self.sale.map(number).transpose()?);
        Ok(View {
            order: number(self.id.context("no id")?)?,
            state: State::deserialize(state)?,
            version: self.version.context("no version")?,
            terms: Terms { buyer, sale, lines },
            refunded: given[0].refunded.context("no refunded")?,
            payment: self.payment.map(number).transpose()?,
            created_micros: micros(self.created_at)?,
            expires_micros: self.expires_at.map(|time| micros(Some(time))).transpose()?,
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

pub fn events(page: &str) -> Result<Vec<Event>> {
    let read = |event: &WireEvent| event.read().with_context(|| format!("cannot read the event {}", event.sequence));
    serde_json::from_str::<Page>(page)?.data.iter().map(read).collect()
}

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl WireEvent<'_> {
    fn read(&self) -> Result<Event> {
        let reference = || self.data.reference.context("no reference");
        let change = match self.r#type {
            "earmark.payment.unmatched" => Change::Unmatched {
                order: number(self.subject)?,
                payment: number(self.data.payment.context("no payment")?)?,
            },
            "earmark.stock.adjusted" => Change::Delivered(number(reference()?)?),
            kind if kind.starts_with("earmark.reservation.") => {
                let view = self.data.view()?;
                let cause = match kind {
                    "earmark.reservation.confirmed" => Some(Verb::Confirm(view.payment.context("no payment")?)),
                    "earmark.reservation.released" => Some(Verb::Release),
                    "earmark.reservation.refunded" => Some(Verb::Refund(number(reference()?)?)),
                    _ => (view.version == 1).then_some(Verb::Reserve),
                };
                let is_before_deadline =
                    view.state == State::Expired && micros(Some(self.time))? < micros(self.data.expires_at)?;
                Change::Reservation(Step { view, cause, is_before_deadline })
            }
            _ => Change::Other,
        };
        let digest = digest((self.id, self.r#type, self.subject, self.time));
        Ok(Event { position: self.sequence.parse()?, digest, change })
    }
}
