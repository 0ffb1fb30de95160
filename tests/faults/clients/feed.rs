//! Follows the feed through all the faults, and reads it again at the end.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::Clients;
use super::http::Request;
use crate::history::Event;
use crate::system::TIMEOUT;
use crate::wire;

const PAGE: usize = 1000;

#[derive(Default)]
pub struct Followed {
    pub events: Vec<Event>,
    pages: Vec<Page>,
}

struct Page {
    after: usize,
    /// Its part of `events`.
    range: Range<usize>,
    digest: u64,
}

fn last_position(events: &[Event]) -> usize {
    events.last().map_or(0, |event| event.position)
}

async fn read(clients: &Clients, query: String, limit: Duration) -> Result<String> {
    let page = clients.insist(&Request::new(format!("GET /v1/events?{query}"), String::new()), limit).await?;
    Ok(page.unwrap_or_else(|| r#"{"data": []}"#.into()))
}

pub async fn follow(clients: &Clients) -> Result<Followed> {
    let mut followed = Followed::default();
    while !clients.is_closing.get() {
        // A long poll is answered from the process's memory, and a plain read from the database.
        let (after, wait) = (last_position(&followed.events), followed.pages.len() % 2);
        let text = read(clients, format!("after={after}&limit={PAGE}&wait={wait}"), Duration::from_secs(3)).await?;
        let start = followed.events.len();
        followed.events.extend(wire::page(&text)?);
        let range = start..followed.events.len();
        if range.len() < PAGE {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        followed.pages.extend((!range.is_empty()).then(|| Page { after, range, digest: wire::digest(&text) }));
    }
    Ok(followed)
}

/// The whole feed as it is now. A page whose text is unchanged is not parsed again.
pub async fn read_again(clients: &Clients, followed: &Followed) -> Result<Vec<Event>> {
    let mut feed = Vec::with_capacity(followed.events.len());
    for Page { after, range, digest } in &followed.pages {
        let text = read(clients, format!("after={after}&limit={}", range.len()), TIMEOUT).await?;
        let before = &followed.events[range.clone()];
        if wire::digest(&text) == *digest {
            feed.extend_from_slice(before);
        } else {
            let now = wire::page(&text)?;
            ensure!(now != before, "the events after {after} have changed, in a field that the checker does not read");
            feed.extend(now);
        }
    }
    loop {
        let rest = wire::page(&read(clients, format!("after={}&limit={PAGE}", last_position(&feed)), TIMEOUT).await?)?;
        if rest.is_empty() {
            return Ok(feed);
        }
        feed.extend(rest);
    }
}
