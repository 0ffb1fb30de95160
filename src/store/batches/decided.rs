//! Unpacks what a batch answers.

use bytes::Bytes;
use tokio_postgres::Row;

use crate::store::binary::{Decoded, Raw, elements, json, record_fields, required, text};
use crate::store::reservation::Reservation;
use crate::store::{Answer, Error, Refusal};

/// `Error::Contended` for a request that a lock held up, and that should be tried again.
pub type Outcome = Result<Answer<Bytes>, Error>;

pub struct Decided {
    pub outcomes: Vec<Outcome>,
    pub stuck: Vec<String>,
}

/// Reads a value of the SQL type `outcome`.
pub(super) fn outcome(value: Raw) -> Decoded<Outcome> {
    let [code, detail, fields, reservation] = record_fields(value)?;
    Ok(match required(text(code)?)? {
        code @ ("ok" | "replayed") => granted(&Reservation::from_row(reservation)?, code == "replayed"),
        "contended" => Err(Error::Contended),
        code => Err(Refusal::new(code, required(text(detail)?)?, json(fields)?.unwrap_or_default()).into()),
    })
}

pub(super) fn granted(reservation: &Reservation, replayed: bool) -> Outcome {
    let mut body = Vec::with_capacity(384);
    serde_json::to_writer(&mut body, reservation)?;
    Ok(Answer { replayed, created: false, waited: reservation.waited, body: body.into() })
}

impl Decided {
    /// Reads a record that begins with `stuck`. `outcomes` makes one for each request from its further fields. The
    /// batch has committed, so where that fails, each caller gets an internal error and nothing is sent again.
    pub(super) fn read<'a, const N: usize>(
        row: &'a Row,
        requests: usize,
        outcomes: impl FnOnce([Raw<'a>; N]) -> Decoded<Vec<Outcome>>,
    ) -> Self {
        let read = || -> Decoded<Self> {
            let fields: [Raw; N] = record_fields(row.try_get(0)?)?;
            let stuck = elements(fields[0])?.into_iter().map(|sku| Ok(required(text(sku)?)?.to_owned()));
            let decided = Self { stuck: stuck.collect::<Decoded<_>>()?, outcomes: outcomes(fields)? };
            match decided.outcomes.len() {
                count if count == requests => Ok(decided),
                count => Err(format!("it has {count} outcomes for {requests} requests").into()),
            }
        };
        read().unwrap_or_else(|cause| {
            let error = Error::internal(format_args!("a batch's answer cannot be read: {cause}"));
            Self { outcomes: vec![Err(error); requests], stuck: Vec::new() }
        })
    }

    /// For a batch whose outcomes lie side by side with its requests.
    pub(super) fn side_by_side(row: &Row, requests: usize) -> Self {
        Self::read(row, requests, |[_, outcomes]| elements(outcomes)?.into_iter().map(outcome).collect())
    }
}
