//! Counts requests in a table of fixed size. A caller's window opens with its first request.

use std::hash::{BuildHasher, Hash, RandomState};
use std::str::FromStr;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use axum::http::{HeaderMap, HeaderName};
use serde::{Deserialize, Serialize};

use crate::store::{Error, Refusal};

/// They take 1.6 MB.
const MAX_CALLERS: usize = 65_536;
const ROWS: usize = MAX_CALLERS / 8;
type Row = [Window; 8];

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Limit {
    Off,
    Per { requests: u32, seconds: u32 },
}

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').map(|(requests, seconds)| (requests.parse(), seconds.parse()));
        match numbers {
            Some((Ok(requests @ 1..), Ok(seconds @ 1..=86_400))) => Ok(Self::Per { requests, seconds }),
            None if text == "off" => Ok(Self::Off),
            _ => Err("must be off, or REQUESTS/SECONDS such as 200/10, over 86400 seconds at most"),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Window {
    caller: u64,
    ends_ms: u64,
    used: u32,
}

pub struct Limiter {
    policy: &'static str,
    limit: Limit,
    started: Instant,
    /// Its key is random, so nobody can aim at another caller's row.
    hasher: RandomState,
    rows: OnceLock<Box<[Mutex<Row>]>>,
}

impl Limiter {
    pub fn new(policy: &'static str, limit: Limit) -> Self {
        Self { policy, limit, started: Instant::now(), hasher: RandomState::new(), rows: OnceLock::new() }
    }

    pub fn is_on(&self) -> bool {
        self.limit != Limit::Off
    }

    /// Counts a request. The error is the quota that has no room for it.
    pub fn take(&self, caller: impl Hash) -> Result<Option<Quota<'static>>, Quota<'static>> {
        self.take_at(caller, self.now_ms())
    }

    /// Takes back a request that was counted.
    pub fn give_back(&self, caller: impl Hash) {
        let caller = self.hasher.hash_one(caller);
        if let Some(window) = self.row(caller).iter_mut().find(|window| window.caller == caller) {
            window.used = window.used.saturating_sub(1);
        }
    }

    pub fn is_spent(&self, caller: impl Hash) -> bool {
        let Limit::Per { requests, .. } = self.limit else { return false };
        let (caller, now_ms) = (self.hasher.hash_one(caller), self.now_ms());
        self.row(caller)
            .iter()
            .any(|window| window.caller == caller && window.ends_ms > now_ms && window.used >= requests)
    }

    fn take_at(&self, caller: impl Hash, now_ms: u64) -> Result<Option<Quota<'static>>, Quota<'static>> {
        let Limit::Per { requests, seconds } = self.limit else { return Ok(None) };
        let caller = self.hasher.hash_one(caller);
        let mut row = self.row(caller);
        // A newcomer displaces whoever has used least, so no crowd can wash out a heavy caller's count.
        let worth = |window: &Window| (window.caller == caller, window.ends_ms <= now_ms, u32::MAX - window.used);
        let slot = (0..row.len()).max_by_key(|slot| worth(&row[*slot])).unwrap_or_default();
        let window = &mut row[slot];
        if window.caller != caller || window.ends_ms <= now_ms {
            *window = Window { caller, ends_ms: now_ms + u64::from(seconds) * 1000, used: 0 };
        }

        let has_room = window.used < requests;
        window.used += u32::from(has_room);
        let reset_seconds = (window.ends_ms - now_ms).div_ceil(1000).min(seconds.into());
        let quota = Quota { policy: self.policy, requests, seconds, remaining: requests - window.used, reset_seconds };
        if has_room { Ok(Some(quota)) } else { Err(quota) }
    }

    fn row(&self, caller: u64) -> MutexGuard<'_, Row> {
        let rows = self.rows.get_or_init(|| (0..ROWS).map(|_| Mutex::default()).collect());
        rows[caller as usize % ROWS].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn now_ms(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }
}

/// Where a caller stands with one limit. A refusal carries it as its further fields.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Quota<'a> {
    policy: &'a str,
    requests: u32,
    seconds: u32,
    remaining: u32,
    pub reset_seconds: u64,
}

impl Quota<'_> {
    pub fn nearer_its_limit(self, other: Self) -> Self {
        if other.remaining < self.remaining { other } else { self }
    }

    pub fn write_to(self, headers: &mut HeaderMap) {
        let Self { policy, requests, seconds, remaining, reset_seconds } = self;
        for (name, value) in [
            (const { HeaderName::from_static("ratelimit-policy") }, format!("\"{policy}\";q={requests};w={seconds}")),
            (const { HeaderName::from_static("ratelimit") }, format!("\"{policy}\";r={remaining};t={reset_seconds}")),
        ] {
            headers.extend(value.try_into().ok().map(|value| (name, value)));
        }
    }
}

impl From<Quota<'_>> for Error {
    fn from(quota: Quota) -> Self {
        let Quota { policy, requests, seconds, reset_seconds, .. } = quota;
        let detail =
            format!("past the {policy} rate limit of {requests} in {seconds} s; try again in {reset_seconds} s");
        let fields = serde_json::to_value(quota).and_then(serde_json::from_value).unwrap_or_default();
        Refusal::new("rate_limited", detail, fields).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_fills_and_then_opens_again() {
        let limiter = Limiter::new("buyer", "2/10".parse().unwrap());
        for (now_ms, allowed, remaining, reset_seconds) in
            [(500, true, 1, 10), (3000, true, 0, 8), (10_499, false, 0, 1), (10_500, true, 1, 10)]
        {
            let taken = limiter.take_at("ann", now_ms);
            let quota = taken.map_or_else(|quota| quota, Option::unwrap);
            assert_eq!((taken.is_ok(), quota.remaining, quota.reset_seconds), (allowed, remaining, reset_seconds));
        }
    }

    #[test]
    fn a_crowd_larger_than_the_table_is_let_in_and_frees_no_heavy_caller() {
        let limiter = Limiter::new("buyer", "3/10".parse().unwrap());
        assert_eq!((0..5).filter(|_| limiter.take_at("bot", 1).is_ok()).count(), 3);
        assert!((0..200_000).all(|buyer| limiter.take_at(buyer, 2).is_ok()));
        assert!(limiter.take_at("bot", 3).is_err());
    }

    #[test]
    fn a_limit_is_off_or_two_positive_numbers() {
        assert_eq!("off".parse(), Ok(Limit::Off));
        for text in ["", "5", "0/1", "1/0", "1/86401", "-1/1", "5/s"] {
            assert!(text.parse::<Limit>().is_err(), "{text}");
        }
    }
}
