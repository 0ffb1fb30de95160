//! A day of sales: limits over products and over sales, paced queues, planned stock, the public page and adoptions.

mod adoption;
mod allocation;
mod limits;
mod pacing;
mod public_page;
mod terms;

use chrono::{SecondsFormat, TimeDelta, Utc};

use crate::support::{Reply, World};

pub fn in_hours(hours: i64) -> String {
    (Utc::now() + TimeDelta::hours(hours)).to_rfc3339_opts(SecondsFormat::Secs, true)
}

pub async fn delete(world: &World, path: &str) -> Reply {
    Reply::to(world.api.request(reqwest::Method::DELETE, path)).await
}
