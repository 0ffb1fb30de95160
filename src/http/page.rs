//! Lists: `{"data": [...], "next": CURSOR or null}`, paged by `after` and `limit`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Serialize;
use serde_json::Value;
use tokio_postgres::types::Type;

use super::input::Query;
use super::values::Whole;
use crate::db::pool::Share;
use crate::store::{Actor, Call, Error, Store, time};

pub const MAX_LIMIT: i64 = 1000;
/// A page ends with the entry that takes it to this size.
pub const PAGE_BYTES: usize = 4 * 1024 * 1024;
pub type PageSize = Whole<1, MAX_LIMIT>;

#[derive(Serialize)]
pub struct List<T> {
    pub data: Vec<T>,
    pub next: Option<String>,
}

pub struct Page {
    after: Option<String>,
    limit: i64,
    /// The call left rows in the database, since they were past `PAGE_BYTES`.
    ended_early: Arc<AtomicBool>,
}

impl Page {
    pub fn read(query: &mut Query, default_limit: i64) -> Result<Self, Error> {
        let decode = |cursor: String| {
            String::from_utf8(URL_SAFE_NO_PAD.decode(cursor).ok()?).ok().filter(|key| !key.contains('\0'))
        };
        let after = query
            .text("after")?
            .map(|cursor| decode(cursor).ok_or_else(|| Error::invalid("after must be the `next` of an earlier page")));
        let limit = query.number("limit", 1, MAX_LIMIT)?.unwrap_or(default_limit);
        Ok(Self { after: after.transpose()?, limit, ended_early: Arc::default() })
    }

    pub fn of(&self, call: Call) -> Call {
        self.bound(call.opt("after", self.after.clone()))
    }

    /// The same for a list in the order of a number.
    pub fn of_numbered(&self, call: Call) -> Result<Call, Error> {
        let after = self.after.as_deref().map(str::parse::<i64>).transpose();
        let after = after.map_err(|_| Error::invalid("after must be the `next` of an earlier page"))?;
        Ok(self.bound(call.opt("after", after)))
    }

    /// Asks for one row more than the page has, to learn whether there is a next one.
    fn bound(&self, call: Call) -> Call {
        call.arg("max_rows", self.limit + 1).up_to(PAGE_BYTES, &self.ended_early)
    }

    /// `key` names the field that the rows are in the order of.
    pub fn list(&self, mut data: Vec<Value>, key: &str) -> List<Value> {
        // A view's rows, and those that a search answers as one, have not been measured yet.
        let mut bytes = 0;
        let fitting = data.iter().take_while(|entry| {
            let has_room = bytes < PAGE_BYTES;
            bytes += serde_json::to_vec(entry).map_or(0, |json| json.len());
            has_room
        });
        let fitting = fitting.count();
        let next = self.cut_to(fitting, &mut data).and_then(|last| last[key].as_str()).map(cursor);
        List { data, next }
    }

    /// Cuts the rows to the page. Answers its last row where more follow.
    pub fn cut<'a, T>(&self, rows: &'a mut Vec<T>) -> Option<&'a T> {
        self.cut_to(rows.len(), rows)
    }

    fn cut_to<'a, T>(&self, fitting: usize, rows: &'a mut Vec<T>) -> Option<&'a T> {
        let length = fitting.min(self.limit as usize);
        let more = rows.len() > length || self.ended_early.load(Ordering::Relaxed);
        rows.truncate(length);
        rows.last().filter(|_| more)
    }

    /// A page of a public view, in the order of its text column `key`.
    pub async fn of_view(
        &self,
        store: &Store,
        actor: &Actor,
        view: &str,
        key: &str,
        filter: &str,
    ) -> Result<List<Value>, Error> {
        let sql = format!(
            "select to_jsonb(v) - 'shop' from earmark.{view} v where shop = $1 and {key} > $2 and {filter} order by {key} limit $3"
        );
        let (after, max_rows) = (self.after.as_deref().unwrap_or_default(), self.limit + 1);
        let rows = store
            .query(Share::Reads, &sql, &[(&actor.shop, Type::TEXT), (&after, Type::TEXT), (&max_rows, Type::INT8)])
            .await?;
        let mut rows: Vec<Value> = rows.iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?;
        rows.iter_mut().for_each(time::rewrite_in_utc);
        Ok(self.list(rows, key))
    }
}

pub fn cursor(key: &str) -> String {
    URL_SAFE_NO_PAD.encode(key)
}
