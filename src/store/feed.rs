//! Reads the event feed. Events arrive from SQL as finished JSON, and are never parsed here.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use tokio_postgres::types::Type;

use super::{Error, LOCK_TIMEOUT, Store};
use crate::db::pool::Share;

pub const MAX_POSITION: i64 = 9_000_000_000_000_000_000;

pub struct Event {
    pub position: i64,
    pub r#type: String,
    pub subject: String,
    /// The CloudEvent, on one line.
    pub json: String,
}

#[derive(Default)]
pub struct Filter {
    types: Option<Vec<String>>,
    subject: Option<String>,
}

impl Filter {
    pub fn matches(&self, event: &Event) -> bool {
        self.types.as_ref().is_none_or(|types| types.contains(&event.r#type))
            && self.subject.as_ref().is_none_or(|subject| *subject == event.subject)
    }
}

/// A read ends at `events`, or with the event that takes it past `bytes`.
#[derive(Clone, Copy)]
pub struct Limit {
    pub events: usize,
    pub bytes: usize,
}

pub struct Page {
    pub events: Vec<Arc<Event>>,
    /// The position to go on after. It lies past what the filter left out.
    pub next: i64,
}

impl Store {
    /// Each pattern lists types, or groups such as `earmark.stock.*`, with commas. `earmark.` may be left out.
    pub async fn filter(&self, patterns: &[String], subject: Option<String>) -> Result<Filter, Error> {
        let mut types = BTreeSet::new();
        for pattern in patterns.iter().flat_map(|list| list.split(',')) {
            let wanted = pattern.strip_prefix("earmark.").unwrap_or(pattern);
            let (group, name) = if wanted == "*" { ("*", "*") } else { wanted.split_once('.').unwrap_or_default() };
            let known = self.event_types().await?.iter().filter_map(|known| known.split_once('.'));
            let mut matching =
                known.filter(|known| [known.0, "*"].contains(&group) && [known.1, "*"].contains(&name)).peekable();
            if matching.peek().is_none() {
                return Err(Error::invalid(format!(
                    "type `{pattern:.255}` is neither an event type, such as earmark.reservation.held, nor a group, such as earmark.stock.*"
                )));
            }
            types.extend(matching.map(|(group, name)| format!("earmark.{group}.{name}")));
        }
        Ok(Filter { types: (!types.is_empty()).then(|| types.into_iter().collect()), subject })
    }

    async fn event_types(&self) -> Result<&[String], Error> {
        let fetch =
            async || Ok(self.query(Share::Reads, "select earmark_core.event_types()", &[]).await?[0].try_get(0)?);
        self.0.event_types.get_or_try_init(fetch).await.map(Vec::as_slice)
    }

    /// Gives positions to what has committed, and answers the newest. A large backlog gets `LOCK_TIMEOUT`.
    pub async fn catch_up(&self, share: Share, shop: &str) -> Result<i64, Error> {
        let started = Instant::now();
        loop {
            let sql =
                "select last_position, is_behind from earmark_core.catch_up(earmark_core.enter($1, '', 1000, null))";
            let rows = self.query(share, sql, &[(&shop, Type::TEXT)]).await?;
            let newest: Option<i64> = rows[0].try_get(0)?;
            if !rows[0].try_get::<_, bool>(1)? || started.elapsed() > LOCK_TIMEOUT {
                return newest.ok_or_else(|| Error::refusal("not_found", format!("there is no shop {shop:?}")));
            }
        }
    }

    /// Returns once any synchronous standby has what was read so far: see sql/access/standby.sql.
    pub async fn await_standby(&self, shop: &str) -> Result<(), Error> {
        self.query(Share::Reads, "select earmark_core.await_standby($1)", &[(&shop, Type::TEXT)]).await.map(drop)
    }

    /// The position before the oldest event that is kept.
    pub async fn pruned_through(&self, shop: &str) -> Result<i64, Error> {
        let rows = self.query(Share::Reads, "select earmark_core.pruned_through($1)", &[(&shop, Type::TEXT)]).await?;
        Ok(rows[0].try_get::<_, Option<i64>>(0)?.unwrap_or_default())
    }

    /// The position after which at most this many events follow.
    pub async fn position_from_end(&self, shop: &str, events: i64) -> Result<i64, Error> {
        let params = [(&shop as _, Type::TEXT), (&events as _, Type::INT8)];
        Ok(self.query(Share::Reads, "select earmark_core.position_from_end($1, $2)", &params).await?[0].try_get(0)?)
    }

    /// One bounded look, so a filtered page may be empty though more follows. No `after` means the oldest kept.
    pub async fn scan_events(
        &self,
        share: Share,
        shop: &str,
        after: Option<i64>,
        filter: &Filter,
        limit: Limit,
    ) -> Result<Page, Error> {
        let (max_rows, max_bytes) = (limit.events as i64, limit.bytes as i64);
        let params = [
            (&shop as _, Type::TEXT),
            (&after as _, Type::INT8),
            (&max_rows as _, Type::INT8),
            (&max_bytes as _, Type::INT8),
            (&filter.types as _, Type::TEXT_ARRAY),
            (&filter.subject as _, Type::TEXT),
        ];
        let sql = "select position, type, subject, event from earmark_core.scan_events($1, $2, $3, $4, $5, $6)";
        let mut rows = self.query(share, sql, &params).await?;
        let next = rows.pop().ok_or_else(|| Error::internal("a scan gave no row"))?.try_get(0)?;
        let events = rows.iter().map(|row| {
            Ok(Arc::new(Event {
                position: row.try_get(0)?,
                r#type: row.try_get(1)?,
                subject: row.try_get(2)?,
                json: row.try_get(3)?,
            }))
        });
        Ok(Page { events: events.collect::<Result<_, Error>>()?, next })
    }
}
