//! Serves one endpoint for as long as it has work and the lease holds.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::Dispatcher;
use super::brokers::Publisher;
use super::round::{Limits, Round};
use crate::store::Error;
use crate::store::delivery::{Attempt, Endpoint, Lease, Recorded, Report, Stretch};

/// A round starts no request after this long, so that its results are recorded soon.
const ROUND: Duration = Duration::from_secs(1);
/// A sender then gives its lease up, so that busy endpoints spread over the processes.
const SHIFT: Duration = Duration::from_secs(30);
/// How long requests under way may go on once the process is told to stop.
const GRACE: Duration = Duration::from_secs(2);
/// How many events a round reads. It follows the pace of the endpoint, so a slow one costs little.
const WINDOW: (usize, usize) = (128, 1000);
/// A broker takes events so fast that the pauses between rounds would set its pace.
const BROKERS_WINDOW: usize = 5000;

pub async fn run(dispatcher: Arc<Dispatcher>, lease: Lease, claimed_at: Instant) {
    let mut sender =
        Sender { dispatcher: &dispatcher, lease: &lease, renewed_at: claimed_at, window: WINDOW.0, has_failed: false };
    loop {
        match sender.round(claimed_at + SHIFT).await {
            Ok(Next::Round) => {}
            Ok(Next::Done) => return,
            Ok(Next::Abandon) => break,
            Err(error) => {
                tracing::warn!(shop = lease.shop, endpoint = lease.endpoint, %error, "a round of deliveries failed");
                dispatcher.stop.run_until_cancelled(sleep(ROUND)).await;
                break;
            }
        }
    }
    // Should this fail, the lease runs out by itself.
    let _ = dispatcher.store.renew_lease(&lease, Duration::ZERO).await;
}

enum Next {
    Round,
    /// The round is recorded, and the lease given up.
    Done,
    /// Nothing is recorded, so whatever was sent will be sent again.
    Abandon,
}

struct Sender<'a> {
    dispatcher: &'a Dispatcher,
    lease: &'a Lease,
    /// Taken before the database was asked, so the lease ends here no later than it does there.
    renewed_at: Instant,
    window: usize,
    /// Whether anything failed in the last round.
    has_failed: bool,
}

impl Sender<'_> {
    async fn round(&mut self, shift_ends: Instant) -> Result<Next, Error> {
        let Self { dispatcher, lease, window, renewed_at, has_failed } = *self;
        // Reading may take longer than a term, while the lease is renewed beside it.
        let renewed_at = watch::Sender::new(renewed_at);
        let work = async {
            let Some((endpoint, mut round)) = read(dispatcher, lease, window).await? else { return Ok(None) };
            if has_failed {
                round.put_retries_last();
            }
            let last_start = (Instant::now() + ROUND).min(*renewed_at.borrow() + dispatcher.lease_term);
            let report = send(dispatcher, lease, &endpoint, round, last_start).await?;
            let asked_at = Instant::now();
            let term = if asked_at < shift_ends && !dispatcher.stop.is_cancelled() {
                dispatcher.lease_term
            } else {
                Duration::ZERO
            };
            let recorded = record(dispatcher, lease, term, &report).await?;
            Ok::<_, Error>(recorded.map(|recorded| (endpoint, report, recorded, asked_at)))
        };
        let done = tokio::select! {
            biased;
            done = work => done?,
            () = keep_lease(dispatcher, lease, &renewed_at) => None,
            () = async { dispatcher.stop.cancelled().await; sleep(GRACE).await } => None,
        };
        let Some((endpoint, report, recorded, asked_at)) = done else {
            tracing::info!(shop = lease.shop, endpoint = lease.endpoint, "left a round of deliveries unrecorded");
            return Ok(Next::Abandon);
        };

        announce(lease, &endpoint, &report, &recorded);
        (self.renewed_at, self.has_failed) = (asked_at, report.last_error.is_some());
        let handled = (report.through - endpoint.position) as usize + report.settled.len();
        let widest = if endpoint.url.is_some() { WINDOW.1 } else { BROKERS_WINDOW };
        self.window = handled.saturating_mul(2).clamp(WINDOW.0, widest);
        Ok(if recorded.more { Next::Round } else { Next::Done })
    }
}

async fn read(dispatcher: &Dispatcher, lease: &Lease, window: usize) -> Result<Option<(Endpoint, Round)>, Error> {
    let _turn = dispatcher.database_turns.acquire().await;
    let Some(mut endpoint) = dispatcher.store.begin_round(lease, window.min(WINDOW.1)).await? else { return Ok(None) };
    if endpoint.skipped > 0 {
        tracing::error!(
            shop = lease.shop,
            endpoint = lease.endpoint,
            events = endpoint.skipped,
            through_position = endpoint.position,
            "events were pruned before they were delivered, and are lost to this endpoint"
        );
    }
    let most = window.max(endpoint.batch_size.unwrap_or(1));
    // Where retention gets in between, this is refused, and the next round starts past the gap.
    let feed = match endpoint.ahead.take() {
        Some(probe) => Stretch { events: vec![probe], through: endpoint.position },
        None if endpoint.full => Stretch { events: Vec::new(), through: endpoint.position },
        None => dispatcher.store.events_to_deliver(&lease.shop, &endpoint, most).await?,
    };
    let round = Round::new(&mut endpoint, feed)?;
    Ok(Some((endpoint, round)))
}

async fn send(
    dispatcher: &Dispatcher,
    lease: &Lease,
    endpoint: &Endpoint,
    round: Round,
    last_start: Instant,
) -> Result<Report, Error> {
    let limits = Limits { last_start, timeout: dispatcher.timeout, stop: &dispatcher.stop };
    if let Some(url) = &endpoint.url {
        return Ok(round.run(&dispatcher.webhooks.receiver(url, endpoint).await?, &limits).await);
    }
    let broker = dispatcher.brokers.iter().find(|broker| broker.name() == lease.endpoint);
    let broker = broker.ok_or_else(|| Error::internal("claimed a broker that is not set up"))?;
    let mut report = round.run(&Publisher { broker: &**broker, shop: &lease.shop }, &limits).await;
    report.attempts.dedup_by(join_successes);
    Ok(report)
}

/// A broker's publishes that succeed in a row are kept as one attempt. A record of each would cost more than sending it.
fn join_successes(next: &mut Attempt, first: &mut Attempt) -> bool {
    let is_joined = first.error.is_none() && next.error.is_none();
    if is_joined {
        (first.events, first.ms) = (first.events + next.events, first.ms.max(next.ms));
    }
    is_joined
}

/// Outwaits an administrator's lock on the endpoint, since giving up would send the round again.
async fn record(
    dispatcher: &Dispatcher,
    lease: &Lease,
    term: Duration,
    report: &Report,
) -> Result<Option<Recorded>, Error> {
    loop {
        let _turn = dispatcher.database_turns.acquire().await;
        match dispatcher.store.record_round(lease, term, report).await {
            Err(Error::Contended) => {}
            recorded => return recorded,
        }
    }
}

/// Renews the lease, and ends once it is lost or could not be renewed in time.
async fn keep_lease(dispatcher: &Dispatcher, lease: &Lease, renewed_at: &watch::Sender<Instant>) {
    let term = dispatcher.lease_term;
    let mut asked_at = *renewed_at.borrow();
    loop {
        sleep_until(asked_at + term / 3).await;
        asked_at = Instant::now();
        let ends_at = *renewed_at.borrow() + term;
        match timeout_at(ends_at, dispatcher.store.renew_lease(lease, term)).await {
            Ok(Ok(true)) => _ = renewed_at.send_replace(asked_at),
            Ok(Err(_)) if Instant::now() < ends_at => {}
            _ => return,
        }
    }
}

fn announce(lease: &Lease, before: &Endpoint, report: &Report, recorded: &Recorded) {
    let (shop, endpoint, error) = (&lease.shop, &lease.endpoint, report.last_error.as_deref());
    match (before.probing, recorded.failing) {
        (false, true) => tracing::warn!(shop, endpoint, error, "deliveries are failing, and will be retried"),
        (true, false) => tracing::info!(shop, endpoint, "deliveries are getting through again"),
        _ if before.retrying == 0 && !report.failed.is_empty() => {
            tracing::warn!(
                shop,
                endpoint,
                error,
                events = report.failed.len(),
                "some deliveries failed, and will be retried"
            );
        }
        _ => {}
    }
    if recorded.died > 0 {
        tracing::error!(shop, endpoint, error, events = recorded.died, "gave up on deliveries");
    }
    if let Some(reason) = &recorded.disabled {
        tracing::error!(shop, endpoint, error, reason, "disabled a webhook");
    }
}
