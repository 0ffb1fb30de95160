//! Counts how requests to reserve in each sale are answered. A refusal writes nothing, so the
//! counts gather here, and meet those of other processes in the database about once a second.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::store::batches::Outcome;
use crate::store::{Error, Store};

const SAVE_EVERY: Duration = Duration::from_secs(1);
/// For each shop, so that made-up names crowd out no other shop's sales.
const MAX_SALES: usize = 1000;
/// More than a request to reserve has answers.
const MAX_CODES: usize = 32;

type Sales = HashMap<String, Arc<Counts>>;

/// By shop and sale.
#[derive(Default)]
pub struct Outcomes(RwLock<HashMap<String, Sales>>);

/// A code keeps the first free slot that it finds, so counting needs no lock.
#[derive(Default)]
struct Counts([(OnceLock<String>, AtomicU64); MAX_CODES]);

/// Where one request is to be counted, if anywhere.
pub struct Tally(Option<Arc<Counts>>);

impl Tally {
    pub fn count(self, outcome: Outcome) -> Outcome {
        if let Some(counts) = self.0 {
            counts.add(code_of(&outcome));
        }
        outcome
    }
}

fn code_of(outcome: &Outcome) -> &str {
    match outcome {
        Ok(answer) if answer.replayed => "replayed",
        Ok(answer) if answer.waited => "queued",
        Ok(_) => "held",
        Err(Error::Refused(refusal)) => &refusal.code,
        Err(Error::Contended | Error::Unavailable(_)) => "busy",
        Err(Error::Internal(_)) => "internal_error",
    }
}

impl Counts {
    fn add(&self, code: &str) {
        // The sale may be made before these counts are saved.
        if code != "unknown_sale"
            && let Some((_, count)) = self.0.iter().find(|(slot, _)| slot.get_or_init(|| code.to_owned()) == code)
        {
            count.fetch_add(1, Ordering::Relaxed);
        }
    }

    fn unsaved(&self) -> impl Iterator<Item = (&str, &AtomicU64)> {
        let used = self.0.iter().filter_map(|(code, count)| Some((code.get()?.as_str(), count)));
        used.filter(|(_, count)| count.load(Ordering::Relaxed) > 0)
    }
}

impl Outcomes {
    pub fn start(store: Store, shutdown: CancellationToken) -> Arc<Self> {
        let outcomes = Arc::<Self>::default();
        tokio::spawn(outcomes.clone().keep_saving(store, shutdown));
        outcomes
    }

    /// Allocates only for a sale that has been quiet.
    pub fn of(&self, shop: &str, sale: Option<&str>) -> Tally {
        let Some(sale) = sale else { return Tally(None) };
        if let Some(counts) =
            self.0.read().unwrap_or_else(PoisonError::into_inner).get(shop).and_then(|sales| sales.get(sale))
        {
            return Tally(Some(counts.clone()));
        }
        let mut shops = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let sales = shops.entry(shop.to_owned()).or_default();
        Tally((sales.len() < MAX_SALES).then(|| sales.entry(sale.to_owned()).or_default().clone()))
    }

    async fn keep_saving(self: Arc<Self>, store: Store, shutdown: CancellationToken) {
        while !shutdown.is_cancelled() {
            shutdown.run_until_cancelled(tokio::time::sleep(SAVE_EVERY)).await;
            for (shop, sales) in self.forget_quiet_sales() {
                // An outage is in the log already.
                if let Err(Error::Internal(cause)) = save(&store, &shop, &sales).await {
                    tracing::warn!(%cause, shop, "cannot save the counts of outcomes");
                }
            }
        }
    }

    /// Answers those that are left.
    fn forget_quiet_sales(&self) -> HashMap<String, Sales> {
        let mut shops = self.0.write().unwrap_or_else(PoisonError::into_inner);
        shops.retain(|_, sales| {
            sales.retain(|_, counts| Arc::get_mut(counts).is_none_or(|counts| counts.unsaved().next().is_some()));
            !sales.is_empty()
        });
        shops.clone()
    }
}

async fn save(store: &Store, shop: &str, sales: &Sales) -> Result<(), Error> {
    let take = || {
        let unsaved = sales.iter().flat_map(|(sale, counts)| {
            counts.unsaved().map(move |(code, count)| (sale.as_str(), code, count.swap(0, Ordering::Relaxed) as i64))
        });
        unsaved.collect()
    };
    store.add_outcomes(shop, take).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shop_has_bounded_room_of_its_own_and_quiet_sales_give_it_back() {
        let outcomes = Outcomes::default();
        let tally = |shop: &str, sale: usize| outcomes.of(shop, Some(&sale.to_string()));
        assert_eq!((0..MAX_SALES + 5).filter(|sale| tally("a", *sale).0.is_some()).count(), MAX_SALES);
        let _in_flight = tally("b", 0);
        assert!(tally("a", 0).count(Err(Error::Contended)).is_err());
        assert!(tally("a", 1).count(Err(Error::refusal("unknown_sale", ""))).is_err());

        let left = outcomes.forget_quiet_sales();
        assert_eq!(["a", "b"].map(|shop| left[shop].keys().collect::<Vec<_>>()), [["0"], ["0"]]);
    }
}
