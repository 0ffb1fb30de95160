//! Unpacks what a batch answers.

use std::collections::HashMap;

use bytes::Bytes;
use postgres_protocol::types::text_from_sql;
use tokio_postgres::types::{FromSql, Type};

use crate::store::reservation::{Decoded, Reservation, elements, record_fields};
use crate::store::{Answer, Error, Refusal};

/// `Error::Contended` for a request that was blocked, and should be tried again.
pub type Outcome = Result<Answer<Bytes>, Error>;

pub struct Decided {
    pub outcomes: Vec<Outcome>,
    pub stuck: Vec<String>,
}

impl<'a> FromSql<'a> for Decided {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Decoded<Self> {
        let [stuck, outcomes, answers] = record_fields(raw)?;
        let (outcomes, answers) = (elements(outcomes)?, elements(answers)?);
        let count = |kind: &[u8]| outcomes.iter().filter(|outcome| **outcome == kind).count();
        let mut changed = answers.iter();
        let mut queued = changed.clone().skip(count(b"ok"));
        let mut replayed = queued.clone().skip(count(b"queued"));

        let answer = |row: Option<&&[u8]>, replayed: bool| -> Decoded<Outcome> {
            let mut json = Vec::with_capacity(384);
            let reservation = Reservation::from_row(row.ok_or("a batch lacks answers")?)?;
            serde_json::to_writer(&mut json, &reservation)?;
            Ok(Ok(Answer { replayed, created: false, waited: reservation.waited, body: json.into() }))
        };
        // A crowd gets the same few refusals, so each is read once.
        let mut refusals: HashMap<&[u8], Error> = HashMap::new();
        let outcomes = outcomes.iter().map(|outcome| match *outcome {
            b"ok" => answer(changed.next(), false),
            b"queued" => answer(queued.next(), false),
            b"replayed" => answer(replayed.next(), true),
            b"blocked" => Ok(Err(Error::Contended)),
            text => Ok(Err(refusals
                .entry(text)
                .or_insert_with(|| Refusal::parse(&String::from_utf8_lossy(text)).into())
                .clone())),
        });
        Ok(Self {
            outcomes: outcomes.collect::<Decoded<_>>()?,
            stuck: elements(stuck)?
                .into_iter()
                .map(|sku| Ok(text_from_sql(sku)?.to_owned()))
                .collect::<Decoded<_>>()?,
        })
    }

    fn accepts(kind: &Type) -> bool {
        *kind == Type::RECORD
    }
}
