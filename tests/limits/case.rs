//! Tries calls at a limit and just past it, in a shop of their own.
//!
//! In a call, `$V` stands for the value on trial, `$U` for a name that no other try has, and `$S` for the shop.

use std::sync::atomic::{AtomicU32, Ordering};

use rand::RngExt;

use super::calls::{Blanks, Call, Shop};
use super::page::{self, Row};
use crate::access::snapshot::snapshot;
use crate::support::World;

pub struct Case {
    pub limit: &'static str,
    value: fn(i64) -> String,
    before: &'static str,
    calls: Vec<Call>,
    step: i64,
    says: Option<&'static str>,
    goes_on_to: Option<&'static str>,
}

pub fn limit(limit: &'static str) -> Case {
    Case { limit, value: |n| n.to_string(), before: "", calls: Vec::new(), step: 1, says: None, goes_on_to: None }
}

/// Random characters of four bytes, which no index can compress.
pub fn characters(count: i64) -> String {
    (0..count).map(|_| rand::rng().random_range('\u{20000}'..'\u{2a6d0}')).collect()
}

pub fn bytes(count: i64) -> String {
    characters(count / 4) + &"x".repeat(count as usize % 4)
}

/// That many entries, with commas between them, and each one's number in place of `#`.
pub fn entries(count: i64, entry: &str) -> String {
    (1..=count).map(|n| entry.replace('#', &n.to_string())).collect::<Vec<_>>().join(",")
}

impl Case {
    /// What `$V` is for a figure. By default, the figure.
    pub fn of(self, value: fn(i64) -> String) -> Self {
        Self { value, ..self }
    }

    /// Statements that prepare each try.
    pub fn before(self, before: &'static str) -> Self {
        Self { before, ..self }
    }

    /// `METHOD PATH BODY`
    pub fn http(self, call: &'static str) -> Self {
        self.with(Call::Http(call))
    }

    pub fn by_buyer(self, token: &'static str, call: &'static str) -> Self {
        self.with(Call::AsBuyer(token, call))
    }

    /// A dry run of an import.
    pub fn file(self, file: fn(i64) -> Vec<u8>) -> Self {
        self.with(Call::File(file))
    }

    /// A public function. It is given the shop, unless it is `create_shop`.
    pub fn sql(self, call: &'static str) -> Self {
        self.with(Call::Sql(call))
    }

    /// How far past the limit to go. By default, 1.
    pub fn step(self, step: i64) -> Self {
        Self { step, ..self }
    }

    /// How the refusal names the limit. By default, with the page's figure.
    pub fn says(self, words: &'static str) -> Self {
        Self { says: Some(words), ..self }
    }

    /// Where a success would cost too much: the words of a later check, which refuses the call at the limit.
    pub fn goes_on_to(self, words: &'static str) -> Self {
        Self { goes_on_to: Some(words), ..self }
    }

    fn with(mut self, call: Call) -> Self {
        self.calls.push(call);
        self
    }

    /// What went otherwise than the page says.
    async fn faults(&self, shop: &Shop<'_>) -> Vec<String> {
        let (row, mut faults) = (page::row(self.limit), Vec::new());
        let bounds = row.least().map(|least| (least, least - self.step));
        for (bound, past) in bounds.into_iter().chain([(row.most(), row.most() + self.step)]) {
            let blanks = self.prepare(shop, past).await;
            let before = snapshot(&shop.world.sql, &shop.name).await;
            for call in &self.calls {
                let outcome = shop.make(call, &blanks).await;
                if !outcome.as_ref().is_err_and(|(code, detail)| code == row.code() && self.names(&row, detail)) {
                    faults.push(format!("{}: {call} past it, at {past}: {outcome:?}", self.limit));
                }
            }
            if snapshot(&shop.world.sql, &shop.name).await != before {
                faults.push(format!("{}: something changed at {past}", self.limit));
            }
            for call in &self.calls {
                let outcome = shop.make(call, &self.prepare(shop, bound).await).await;
                let has_passed = match self.goes_on_to {
                    Some(words) => outcome.as_ref().is_err_and(|(_, detail)| detail.contains(words)),
                    None => outcome.is_ok(),
                };
                if !has_passed {
                    faults.push(format!("{}: {call} at {bound}: {outcome:?}", self.limit));
                }
            }
        }
        faults
    }

    fn names(&self, row: &Row, detail: &str) -> bool {
        detail.contains(&self.says.map_or_else(|| row.most().to_string(), str::to_owned))
    }

    async fn prepare(&self, shop: &Shop<'_>, figure: i64) -> Blanks {
        static TRIES: AtomicU32 = AtomicU32::new(0);
        let unique = format!("u{}", TRIES.fetch_add(1, Ordering::Relaxed));
        let blanks = Blanks { figure, value: (self.value)(figure), unique, shop: shop.name.clone() };
        for statement in self.before.split_terminator(';') {
            shop.world.sql.run(&blanks.fill(statement)).await;
        }
        blanks
    }
}

/// No worker runs, so nothing changes by itself and no webhook is called.
pub async fn try_all(cases: Vec<Case>, shop_name: fn(usize) -> String) {
    let world = World::with(&["--no-workers", "--webhook-allow-private"]).await;
    let mut faults = Vec::new();
    for (n, case) in cases.iter().enumerate() {
        faults.extend(case.faults(&Shop::new(&world, shop_name(n)).await).await);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
