//! Lists: `{"data": [...], "next": CURSOR or null}`, paged by `after` and `limit`.

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::App;
use super::query::{self, FromQuery, Param, Query};
use super::values::{Nothing, Whole};
use crate::store::views::View;
use crate::store::{Actor, Call, Error};

pub const MAX_LIMIT: i64 = 1000;
/// A page ends with the entry that takes it to this size.
pub const PAGE_BYTES: usize = 4 * 1024 * 1024;
const NO_CURSOR: &str = "must be the `next` of an earlier page";
pub type PageSize = Whole<1, MAX_LIMIT>;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}List")]
pub struct List<T> {
    pub data: Vec<T>,
    /// Pass it as `after` for the next page. Null on the last.
    pub next: Option<Cursor>,
}

/// The key of a page's last entry. It is encoded, so that it needs no escaping in a URL.
#[derive(JsonSchema)]
#[schemars(inline)]
pub struct Cursor(pub String);

impl Serialize for Cursor {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&URL_SAFE_NO_PAD.encode(&self.0))
    }
}

impl FromQuery for Cursor {
    fn from_query(text: String) -> Result<Self, String> {
        let key = URL_SAFE_NO_PAD.decode(text).ok().and_then(|key| String::from_utf8(key).ok());
        key.filter(|key| !key.contains('\0')).map(Self).ok_or_else(|| NO_CURSOR.into())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Page {
    /// The `next` of the page before.
    after: Option<Param<Cursor>>,
    /// The most entries on the page. Default: 100.
    pub limit: Option<Param<PageSize>>,
}

/// The query of a list: its page, and its own parameters.
pub struct Paged<T = Nothing>(pub Page, pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Paged<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Error> {
        let is_of_page = |pair: &&str| matches!(pair.split('=').next(), Some("after" | "limit"));
        let (page, own): (Vec<_>, Vec<_>) = query::pairs(parts).partition(is_of_page);
        Ok(Self(query::parse(page.into_iter())?, query::parse(own.into_iter())?))
    }
}

impl<T: JsonSchema> OperationInput for Paged<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        <(Query<T>, Query<Page>)>::operation_input(context, operation);
    }
}

impl Page {
    pub fn after(&self) -> Option<String> {
        self.after.as_ref().map(|Param(Cursor(key))| key.clone())
    }

    /// One more than the page has, to learn whether there is a next one.
    pub fn max_rows(&self) -> i64 {
        self.limit.as_ref().map_or(100, |Param(Whole(limit))| *limit) + 1
    }

    /// A page of a function's rows, which are in the order of the text `key`.
    pub async fn of<T: DeserializeOwned>(
        &self,
        app: &App,
        actor: &Actor,
        call: Call,
        key: &str,
    ) -> Result<List<T>, Error> {
        let call = call.opt("after", self.after()).arg("max_rows", self.max_rows());
        self.cut(app.store.rows(actor, call, Some(PAGE_BYTES)).await?, key)
    }

    /// The same where `key` is a number.
    pub async fn of_numbered<T: DeserializeOwned>(
        &self,
        app: &App,
        actor: &Actor,
        call: Call,
        key: &str,
    ) -> Result<List<T>, Error> {
        let after = self.after().map(|after| after.parse::<i64>()).transpose();
        let after = after.map_err(|_| Error::invalid(format!("the query parameter `after` {NO_CURSOR}")))?;
        let call = call.opt("after", after).arg("max_rows", self.max_rows());
        self.cut(app.store.rows(actor, call, Some(PAGE_BYTES)).await?, key)
    }

    pub async fn of_view<T: DeserializeOwned>(&self, app: &App, actor: &Actor, view: View) -> Result<List<T>, Error> {
        let rows = app.store.view_rows(&actor.shop, view, &self.after().unwrap_or_default(), self.max_rows()).await?;
        self.cut(rows.into_iter().map(Some).collect(), view.key)
    }

    /// Makes the page from rows of JSON. None stands for one that was left in the database.
    pub fn cut<T: DeserializeOwned>(&self, rows: Vec<Option<String>>, key: &str) -> Result<List<T>, Error> {
        let mut bytes = 0;
        let fitting = rows.iter().flatten().take(self.max_rows() as usize - 1).take_while(|row| {
            bytes += row.len();
            bytes - row.len() < PAGE_BYTES
        });
        let fitting: Vec<&String> = fitting.collect();
        let next = fitting.last().filter(|_| fitting.len() < rows.len()).map(|last| cursor(last, key)).transpose()?;
        Ok(List { data: fitting.iter().map(|row| serde_json::from_str(row)).collect::<Result<_, _>>()?, next })
    }
}

fn cursor(row: &str, key: &str) -> Result<Cursor, Error> {
    let fields: std::collections::HashMap<&str, &RawValue> = serde_json::from_str(row)?;
    let json = fields.get(key).ok_or_else(|| Error::internal(format_args!("a row has no {key}")))?.get();
    Ok(Cursor(if json.starts_with('"') { serde_json::from_str(json)? } else { json.to_owned() }))
}
