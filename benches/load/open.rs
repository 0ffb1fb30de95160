//! An open-loop load generator: calls arrive on a schedule, whether or not earlier ones have been
//! answered, and none is sent twice. Each takes an idle connection, or opens one.

use std::cell::RefCell;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::task::{LocalSet, spawn_local};
use tokio::time::sleep;

use super::ids::Ids;
use super::tally::Tally;
use super::traffic::{Call, Traffic};
use super::wire::Connection;
use super::wire::TIMEOUT;

const TICK: Duration = Duration::from_millis(1);
/// A call that the generator gets to later than this is left out, and the rate offered shows it.
const TOO_LATE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Arrivals {
    pub address: SocketAddr,
    pub ids: Ids,
    pub per_second: f64,
    pub duration: Duration,
    /// A call that finds this many in use is left out.
    pub max_connections: usize,
}

pub struct Offered {
    pub sent: u64,
    /// Its latencies run from when each call was due.
    pub tally: Tally,
}

struct Shared {
    idle: Vec<Connection>,
    under_way: usize,
    tally: Tally,
}

impl Arrivals {
    pub async fn run(self, traffic: Traffic) -> Result<Offered> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (send, offered) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || send.send(LocalSet::new().block_on(&runtime, self.offer(traffic))).is_ok());
        offered.await?
    }

    async fn offer(self, mut traffic: Traffic) -> Result<Offered> {
        let shared = Rc::new(RefCell::new(Shared { idle: Vec::new(), under_way: 0, tally: Tally::new() }));
        let started = Instant::now();
        let calls_due = |elapsed: Duration| (elapsed.min(self.duration).as_secs_f64() * self.per_second) as u64;
        let (mut next, mut sent) = (0, 0);
        while next < calls_due(self.duration) {
            sleep(TICK).await;
            let (elapsed, state) = (started.elapsed(), &mut *shared.borrow_mut());
            let first = next.max(calls_due(elapsed.saturating_sub(TOO_LATE)));
            next = calls_due(elapsed);
            for number in (first..next).take(self.max_connections - state.under_way) {
                let due = started + Duration::from_secs_f64(number as f64 / self.per_second);
                let call = traffic(None).context("the traffic ran out")?;
                spawn_local(self.send(call, due, state.idle.pop(), shared.clone()));
                state.under_way += 1;
                sent += 1;
            }
        }

        while shared.borrow().under_way > 0 {
            anyhow::ensure!(started.elapsed() < self.duration + TIMEOUT, "calls went unanswered for {TIMEOUT:?}");
            sleep(TICK).await;
        }
        let tally = &mut shared.borrow_mut().tally;
        tally.elapsed = started.elapsed();
        Ok(Offered { sent, tally: std::mem::replace(tally, Tally::new()) })
    }

    async fn send(self, call: Call, due: Instant, idle: Option<Connection>, shared: Rc<RefCell<Shared>>) {
        let exchange = async {
            let mut connection = match idle {
                Some(connection) => connection,
                None => Connection::open(self.address, self.ids).await?,
            };
            anyhow::Ok((connection.call(&call).await?, connection))
        };
        let exchanged = exchange.await;
        let shared = &mut *shared.borrow_mut();
        shared.under_way -= 1;
        match exchanged {
            Ok((answer, connection)) => {
                shared.tally.record(&call, &answer, due);
                shared.idle.push(connection);
            }
            Err(error) => shared.tally.fail(|| format!("{error:#}")),
        }
    }
}
