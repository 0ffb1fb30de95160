//! What became of a webhook's deliveries.

use axum::extract::State;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::http::App;
use crate::http::auth::Admin;
use crate::http::input::{PathName, Query};
use crate::http::page::{List, MAX_LIMIT};
use crate::http::reply::{self, Reply};
use crate::store::feed::MAX_POSITION;
use crate::store::time::Time;
use crate::store::{Call, Error};

/// A page of a list whose cursor is a plain number.
struct NumberedPage {
    after: Option<i64>,
    limit: i64,
}

impl NumberedPage {
    fn read(query: &mut Query) -> Result<Self, Error> {
        Ok(Self {
            after: query.number("after", 0, MAX_POSITION)?,
            limit: query.number("limit", 1, MAX_LIMIT)?.unwrap_or(100),
        })
    }

    fn of(&self, call: Call) -> Call {
        call.opt("after", self.after).arg("max_rows", self.limit + 1)
    }

    fn reply<T: Serialize>(&self, mut data: Vec<T>, cursor: impl Fn(&T) -> String) -> Reply {
        let more = data.len() as i64 > self.limit;
        data.truncate(self.limit as usize);
        let next = data.last().filter(|_| more).map(cursor);
        reply::json(&List { data, next })
    }
}

pub async fn attempts(State(app): State<App>, Admin(actor): Admin, PathName(id): PathName, mut query: Query) -> Reply {
    let page = NumberedPage::read(&mut query)?;
    let call = page.of(Call::read("find_attempts").arg("id", id).opt("failed", query.flag("failed")?));
    query.finish()?;
    page.reply(app.store.list(&actor, call).await?, |attempt| attempt["attempt"].to_string())
}

#[derive(Deserialize, Serialize)]
struct DeadDelivery {
    position: i64,
    subject: String,
    attempts: u32,
    last_error: Option<String>,
    died_at: Time,
    /// Raw, so that its metadata comes back digit for digit.
    event: Box<RawValue>,
}

pub async fn dead_deliveries(
    State(app): State<App>,
    Admin(actor): Admin,
    PathName(id): PathName,
    mut query: Query,
) -> Reply {
    let page = NumberedPage::read(&mut query)?;
    query.finish()?;
    let rows = app.store.rows(&actor, page.of(Call::read("find_dead_deliveries").arg("id", id))).await?;
    let dead: Vec<DeadDelivery> = rows.iter().map(|row| serde_json::from_str(row)).collect::<Result<_, _>>()?;
    page.reply(dead, |dead| dead.position.to_string())
}
