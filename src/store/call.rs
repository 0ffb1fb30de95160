//! One call of a public SQL function, by name and with named arguments, as psql users write it.

use std::fmt::Write;
use std::time::Instant;

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tokio_postgres::types::{Json, ToSql, Type};

use super::{Actor, CROWDED_WAIT_MS, Error, LOCK_TIMEOUT, Refusal, Store, TURN_WAIT_MS, time};
use crate::db::pool::{Param, Share};
use crate::trace::{self, TraceParent};

/// A value with its SQL type.
pub trait Arg {
    type Sql: ToSql + Send + Sync + 'static;
    const TYPE: Type;
    fn into_sql(self) -> Self::Sql;
}

macro_rules! args {
    ($($rust:ty => $sql:ident),* $(,)?) => {$(
        impl Arg for $rust {
            type Sql = Self;
            const TYPE: Type = Type::$sql;
            fn into_sql(self) -> Self {
                self
            }
        }
    )*};
}
args! {
    String => TEXT, i64 => INT8, bool => BOOL, DateTime<Utc> => TIMESTAMPTZ, Json<Box<RawValue>> => JSONB,
    Vec<String> => TEXT_ARRAY, Vec<Option<String>> => TEXT_ARRAY, Vec<i64> => INT8_ARRAY,
    Vec<Option<i64>> => INT8_ARRAY, Vec<Option<DateTime<Utc>>> => TIMESTAMPTZ_ARRAY,
}

impl<T: Arg> Arg for Option<T> {
    type Sql = Option<T::Sql>;
    const TYPE: Type = T::TYPE;
    fn into_sql(self) -> Self::Sql {
        self.map(T::into_sql)
    }
}

#[derive(Clone)]
pub struct Answer<T> {
    /// The same request was carried out before, or there was nothing to change.
    pub replayed: bool,
    pub created: bool,
    /// The reservation was queued when it was made.
    pub waited: bool,
    pub body: T,
}

impl<T> Answer<T> {
    pub fn try_map<U, E>(self, change: impl FnOnce(T) -> Result<U, E>) -> Result<Answer<U>, E> {
        Ok(Answer { replayed: self.replayed, created: self.created, waited: self.waited, body: change(self.body)? })
    }
}

pub struct Call {
    function: &'static str,
    share: Share,
    args: Vec<(&'static str, Box<dyn ToSql + Send + Sync>, Type)>,
}

impl Call {
    pub fn read(function: &'static str) -> Self {
        Self { function, share: Share::Reads, args: Vec::new() }
    }

    pub fn write(function: &'static str) -> Self {
        Self { share: Share::Writes, ..Self::read(function) }
    }

    /// A call that may take minutes.
    pub fn report(function: &'static str) -> Self {
        Self { share: Share::Reports, ..Self::read(function) }
    }

    pub fn arg<T: Arg>(mut self, name: &'static str, value: T) -> Self {
        self.args.push((name, Box::new(value.into_sql()), T::TYPE));
        self
    }

    /// An argument that is left to its default where there is none.
    pub fn opt<T: Arg>(self, name: &'static str, value: Option<T>) -> Self {
        match value {
            Some(value) => self.arg(name, value),
            None => self,
        }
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
        sql + ") r"
    }
}

#[derive(Deserialize)]
struct Head<'a> {
    outcome: &'a str,
    /// Where a plain `earmark.result` has its thing.
    #[serde(borrow)]
    data: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Created {
    /// An import has a number here.
    #[serde(default)]
    created: Value,
}

impl Store {
    /// The thing that a call answers with.
    pub async fn call<T: DeserializeOwned>(&self, actor: &Actor, call: Call) -> Result<Answer<T>, Error> {
        let row = self.rows(actor, call, None).await?.pop().flatten();
        let row = row.ok_or_else(|| Error::internal("a call gave no row"))?;
        let Head { outcome, data } = serde_json::from_str(&row)?;
        if !matches!(outcome, "ok" | "replayed") {
            return Err(refusal(serde_json::from_str(&row)?).into());
        }
        let thing = data.map_or(&*row, RawValue::get);
        let created = serde_json::from_str::<Created>(thing)?.created == true;
        Ok(Answer { replayed: outcome == "replayed", created, waited: false, body: serde_json::from_str(thing)? })
    }

    /// The rows of a function that answers with a list.
    pub async fn list<T: DeserializeOwned>(&self, actor: &Actor, call: Call) -> Result<Vec<T>, Error> {
        self.rows(actor, call, None).await?.iter().flatten().map(|row| Ok(serde_json::from_str(row)?)).collect()
    }

    /// Each row as the text of a JSON object. Those after the one that reaches `max_bytes` stay in the database, and
    /// are None here.
    pub async fn rows(
        &self,
        actor: &Actor,
        call: Call,
        max_bytes: Option<usize>,
    ) -> Result<Vec<Option<String>>, Error> {
        // A command ends with its answer, and so would never check a receipt.
        let with_receipt = !matches!(call.share, Share::Reads) && !actor.name.is_empty();
        let mut sql = call.sql(with_receipt);
        if let Some(bytes) = max_bytes {
            // `offset 0` has each row turned into JSON only once.
            sql = format!(
                "select case when sum(octet_length(entry)) over (rows unbounded preceding) - octet_length(entry) \
                 < {bytes} then entry end from ({sql} offset 0) entries (entry)"
            );
        }
        let mut wait_ms = if call.share == Share::Reports { LOCK_TIMEOUT.as_millis() as i32 } else { TURN_WAIT_MS };
        let trace = trace::current();
        let trace = trace.as_ref().map(TraceParent::as_str);

        let started = Instant::now();
        let rows = loop {
            let mut params: Vec<Param> = vec![
                (&actor.shop, Type::TEXT),
                (&actor.name, Type::TEXT),
                (&wait_ms, Type::INT4),
                (&trace, Type::TEXT),
            ];
            params.extend(call.args.iter().map(|(_, value, kind)| (&**value as &(dyn ToSql + Sync), kind.clone())));
            let result = match with_receipt {
                true => self.write(call.share, &actor.shop, &sql, &params).await,
                false => self.query(call.share, &sql, &params).await,
            };
            match result {
                Err(Error::Contended) if started.elapsed() < LOCK_TIMEOUT => {
                    // Ever longer pauses leave the connections to calls that are not held up.
                    tokio::time::sleep(started.elapsed() / 4).await;
                    wait_ms = if self.may_be_stuck(&actor.shop).await { TURN_WAIT_MS } else { CROWDED_WAIT_MS };
                }
                result => break result,
            }
        };
        if !matches!(call.share, Share::Reads) {
            self.note_write(&actor.shop);
        }
        Ok(rows?.iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?)
    }

    /// True where the database does not say, since that is no reason to fail the write.
    async fn may_be_stuck(&self, shop: &str) -> bool {
        let rows = self.query(Share::Reads, "select earmark_core.may_be_stuck($1)", &[(&shop, Type::TEXT)]).await;
        rows.ok().and_then(|rows| rows[0].try_get(0).ok()).unwrap_or(true)
    }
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
