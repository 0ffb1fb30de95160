//! One call of a public SQL function, by name and with named arguments, as psql users write it.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tokio_postgres::types::{Json, ToSql, Type};

use super::reservation::Reservation;
use super::{Actor, Error, PATIENCE, Refusal, Store, time};
use crate::db::pool::{Param, Share};
use crate::trace::{self, TraceParent};

/// A try gives up its locks and its connection this soon, and is made again until `PATIENCE` ends.
/// It is short because writes to other items queue for the same few connections.
const LOCK_WAIT: Duration = Duration::from_millis(50);

/// A Rust type with its SQL type.
pub trait Arg: ToSql + Send + Sync + 'static {
    const TYPE: Type;
}

macro_rules! args {
    ($($rust:ty => $sql:ident),* $(,)?) => { $(impl Arg for $rust { const TYPE: Type = Type::$sql; })* };
}
args! {
    String => TEXT, i64 => INT8, bool => BOOL, DateTime<Utc> => TIMESTAMPTZ, Json<Box<RawValue>> => JSONB,
    Vec<String> => TEXT_ARRAY, Vec<Option<String>> => TEXT_ARRAY, Vec<i64> => INT8_ARRAY, Vec<Option<i64>> => INT8_ARRAY,
}

impl<T: Arg> Arg for Option<T> {
    const TYPE: Type = T::TYPE;
}

#[derive(Clone)]
pub struct Answer<T> {
    /// The same request was carried out before, or there was nothing to change.
    pub replayed: bool,
    pub created: bool,
    /// The reservation was put in line when it was made.
    pub waited: bool,
    pub body: T,
}

impl<T> Answer<T> {
    pub fn try_map<U, E>(self, change: impl FnOnce(T) -> Result<U, E>) -> Result<Answer<U>, E> {
        Ok(Answer { replayed: self.replayed, created: self.created, waited: self.waited, body: change(self.body)? })
    }
}

struct Cutoff {
    bytes: usize,
    was_reached: Arc<AtomicBool>,
}

pub struct Call {
    function: &'static str,
    share: Share,
    args: Vec<(&'static str, Box<dyn ToSql + Send + Sync>, Type)>,
    cutoff: Option<Cutoff>,
}

impl Call {
    pub fn read(function: &'static str) -> Self {
        Self { function, share: Share::Reads, args: Vec::new(), cutoff: None }
    }

    pub fn write(function: &'static str) -> Self {
        Self { share: Share::Writes, ..Self::read(function) }
    }

    /// A call that may take minutes.
    pub fn report(function: &'static str) -> Self {
        Self { share: Share::Reports, ..Self::read(function) }
    }

    pub fn arg<T: Arg>(mut self, name: &'static str, value: T) -> Self {
        self.args.push((name, Box::new(value), T::TYPE));
        self
    }

    /// An argument that is left to its default where there is none.
    pub fn opt<T: Arg>(self, name: &'static str, value: Option<T>) -> Self {
        match value {
            Some(value) => self.arg(name, value),
            None => self,
        }
    }

    /// Leaves in the database the rows after the one that reaches `bytes`, and notes whether there were any.
    pub fn up_to(self, bytes: usize, was_reached: &Arc<AtomicBool>) -> Self {
        Self { cutoff: Some(Cutoff { bytes, was_reached: was_reached.clone() }), ..self }
    }

    fn sql(&self, with_receipt: bool) -> String {
        let mut sql = "select to_json(r)::text".to_owned();
        if with_receipt {
            // On Citus, the coordinator cannot tell whether a node has written.
            let (next, always) = (self.args.len() + 5, matches!(self.share, Share::Writes));
            let _ = write!(sql, ", (select earmark_core.next_receipt($1, ${next}, ${}, {always}))", next + 1);
        }
        let _ = write!(sql, " from earmark.{}(shop => earmark_core.enter($1, $2, $3, $4)", self.function);
        for (index, (name, ..)) in self.args.iter().enumerate() {
            let _ = write!(sql, ", \"{name}\" => ${}", index + 5);
        }
        sql += ") r";
        let Some(Cutoff { bytes, .. }) = self.cutoff else { return sql };
        // A row past the cutoff comes as null. `offset 0` has each turned into JSON only once.
        format!(
            "select case when sum(octet_length(entry)) over (rows unbounded preceding) - octet_length(entry) \
             < {bytes} then entry end from ({sql} offset 0) entries (entry)"
        )
    }
}

#[derive(Deserialize)]
struct Head<'a> {
    outcome: &'a str,
    created: Option<bool>,
}

impl Store {
    /// The thing that a call answers with, as JSON.
    pub async fn call(&self, actor: &Actor, call: Call) -> Result<Answer<Value>, Error> {
        let mut answer = self.call_for_text(actor, call).await?.try_map(|row| thing(&row))?;
        answer.created |= answer.body.get("created") == Some(&Value::Bool(true));
        Ok(answer)
    }

    /// The same for a reservation, whose metadata must come back digit for digit.
    pub async fn call_for_reservation(&self, actor: &Actor, call: Call) -> Result<Answer<Box<RawValue>>, Error> {
        Ok(self.call_for_text(actor, call).await?.try_map(|row| Reservation::from_json(&row))?)
    }

    /// The rows of a function that answers with a list.
    pub async fn list(&self, actor: &Actor, call: Call) -> Result<Vec<Value>, Error> {
        self.rows(actor, call).await?.iter().map(|row| thing(row)).collect()
    }

    /// Each row as the text of a JSON object.
    pub async fn rows(&self, actor: &Actor, call: Call) -> Result<Vec<String>, Error> {
        // A command ends with its answer, and so would never check a receipt.
        let with_receipt = !matches!(call.share, Share::Reads) && !actor.name.is_empty();
        let sql = call.sql(with_receipt);
        let wait = if matches!(call.share, Share::Reports) { PATIENCE } else { LOCK_WAIT };
        let wait_ms = wait.as_millis() as i32;
        let trace = trace::current();
        let trace = trace.as_ref().map(TraceParent::as_str);
        let mut params: Vec<Param> =
            vec![(&actor.shop, Type::TEXT), (&actor.name, Type::TEXT), (&wait_ms, Type::INT4), (&trace, Type::TEXT)];
        params.extend(call.args.iter().map(|(_, value, kind)| (&**value as &(dyn ToSql + Sync), kind.clone())));

        let started = Instant::now();
        let rows = loop {
            let result = match with_receipt {
                true => self.write(call.share, &actor.shop, &sql, &params).await,
                false => self.query(call.share, &sql, &params).await,
            };
            match result {
                // Ever longer pauses leave the connections to calls that are not held up.
                Err(Error::Contended) if started.elapsed() < PATIENCE => {
                    tokio::time::sleep(started.elapsed() / 4).await
                }
                result => break result,
            }
        };
        if !matches!(call.share, Share::Reads) {
            self.note_write(&actor.shop);
        }
        let rows: Vec<Option<String>> = rows?.iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?;
        if let Some(cutoff) = call.cutoff {
            cutoff.was_reached.store(rows.contains(&None), Ordering::Relaxed);
        }
        Ok(rows.into_iter().flatten().collect())
    }

    async fn call_for_text(&self, actor: &Actor, call: Call) -> Result<Answer<String>, Error> {
        let body = self.rows(actor, call).await?.pop().ok_or_else(|| Error::internal("a call gave no row"))?;
        let head: Head = serde_json::from_str(&body)?;
        match head.outcome {
            "ok" | "replayed" => Ok(Answer {
                replayed: head.outcome == "replayed",
                created: head.created == Some(true),
                waited: false,
                body,
            }),
            _ => Err(refusal(serde_json::from_str(&body)?).into()),
        }
    }
}

/// A row without its outcome. A plain result carries its thing in `data`.
fn thing(row: &str) -> Result<Value, Error> {
    let mut fields: Map<String, Value> = serde_json::from_str(row)?;
    let mut thing = if fields.shift_remove("outcome").is_none() {
        Value::Object(fields)
    } else {
        fields.shift_remove("detail");
        fields.shift_remove("created");
        fields.shift_remove("data").unwrap_or(Value::Object(fields))
    };
    time::rewrite_in_utc(&mut thing);
    Ok(thing)
}

fn refusal(mut fields: Map<String, Value>) -> Refusal {
    let mut text =
        |name: &str| fields.shift_remove(name).and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default();
    let (code, detail) = (text("outcome"), text("detail"));
    if let Some(Value::Object(data)) = fields.shift_remove("data") {
        fields.extend(data);
    }
    fields.retain(|_, value| !value.is_null());
    let mut fields = Value::Object(fields);
    time::rewrite_in_utc(&mut fields);
    Refusal::new(code, detail, serde_json::from_value(fields).unwrap_or_default())
}
