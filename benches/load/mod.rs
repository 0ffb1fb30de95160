//! Load generators: one thread, raw keep-alive sockets, one write and one read a call. This one is
//! closed-loop, and `open` is not.

mod body;
mod ids;
mod latencies;
pub mod open;
mod tally;
pub mod traffic;
mod wire;

use std::cell::RefCell;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::oneshot;
use tokio::task::{JoinSet, LocalSet};
use tokio_util::sync::CancellationToken;

pub use ids::Ids;
pub use tally::{Cpu, Tally};
use traffic::Traffic;
pub use wire::API_KEY;
use wire::{Answer, Connection, TIMEOUT};

#[derive(Clone)]
pub struct Crowd {
    /// Connections are spread evenly over these.
    pub addresses: Vec<SocketAddr>,
    pub connections: usize,
    pub ids: Ids,
    /// How long a connection rests after each answer.
    pub pause: Duration,
    /// How much longer it rests after `busy`.
    pub back_off: Duration,
}

/// A crowd at work. Dropping it stops the crowd.
pub struct Running {
    stop: CancellationToken,
    tally: oneshot::Receiver<Tally>,
}

struct Shared {
    traffic: Traffic,
    tally: Tally,
}

impl Crowd {
    /// Returns once every connection is open, which is when the clock starts.
    pub async fn start(self, traffic: Traffic) -> Result<Running> {
        let stop = CancellationToken::new();
        let (send_ready, ready) = oneshot::channel();
        let (send_tally, tally) = oneshot::channel();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let stopped = stop.clone();
        std::thread::spawn(move || {
            LocalSet::new().block_on(&runtime, async {
                match self.connect().await {
                    Ok(connections) => {
                        let _ = send_ready.send(Ok(()));
                        let tally = drive(connections, traffic, self.pause, self.back_off, stopped).await;
                        let _ = send_tally.send(tally);
                    }
                    Err(error) => drop(send_ready.send(Err(error))),
                }
            });
        });
        let running = Running { stop, tally };
        ready.await??;
        Ok(running)
    }

    /// Runs until the time is up or the traffic runs out.
    pub async fn run(self, traffic: Traffic, limit: Duration) -> Result<Tally> {
        let mut running = self.start(traffic).await?;
        match tokio::time::timeout(limit, &mut running.tally).await {
            Ok(tally) => Ok(tally?),
            Err(_) => running.stop().await,
        }
    }

    async fn connect(&self) -> Result<Vec<Connection>> {
        let mut connections = Vec::with_capacity(self.connections);
        for &address in self.addresses.iter().cycle().take(self.connections) {
            let connection = Connection::open(address, self.ids).await;
            let number = connections.len() + 1;
            connections.push(connection.with_context(|| format!("opening connection {number}"))?);
        }
        Ok(connections)
    }
}

impl Running {
    /// Sends nothing more, and waits for the answers that are due.
    pub async fn stop(mut self) -> Result<Tally> {
        self.stop.cancel();
        Ok((&mut self.tally).await?)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

async fn drive(
    connections: Vec<Connection>,
    traffic: Traffic,
    pause: Duration,
    back_off: Duration,
    stop: CancellationToken,
) -> Tally {
    let tally = Tally::new();
    let shared = std::rc::Rc::new(RefCell::new(Shared { traffic, tally }));
    let mut callers = JoinSet::new();
    for connection in connections {
        let (shared, stop) = (shared.clone(), stop.clone());
        callers.spawn_local(async move { keep_calling(connection, &shared, pause, back_off, &stop).await });
    }
    let mut answers_seen = 0;
    loop {
        match tokio::time::timeout(TIMEOUT, callers.join_next()).await {
            Ok(None) => break,
            Ok(Some(Ok(Ok(())))) => {}
            Ok(Some(Ok(Err(error)))) => shared.borrow_mut().tally.fail(|| format!("{error:#}")),
            Ok(Some(Err(panic))) => shared.borrow_mut().tally.fail(|| panic.to_string()),
            Err(_) => {
                let tally = &mut shared.borrow_mut().tally;
                if tally.decided() == answers_seen {
                    tally.fail(|| format!("no call was decided in {TIMEOUT:?}"));
                    break;
                }
                answers_seen = tally.decided();
            }
        }
    }
    let mut tally = std::mem::replace(&mut shared.borrow_mut().tally, Tally::new());
    tally.elapsed = tally.started.elapsed();
    tally
}

async fn keep_calling(
    mut connection: Connection,
    shared: &RefCell<Shared>,
    pause: Duration,
    back_off: Duration,
    stop: &CancellationToken,
) -> Result<()> {
    let mut granted = None;
    while !stop.is_cancelled() {
        let Some(call) = (shared.borrow_mut().traffic)(granted.take()) else {
            break;
        };
        // A call answered `busy` is sent again, and its latency runs from the first attempt.
        let sent = Instant::now();
        loop {
            let answer = connection.call(&call).await?;
            shared.borrow_mut().tally.record(&call, &answer, sent);
            let rest = if matches!(answer, Answer::Busy) { pause + back_off } else { pause };
            if !rest.is_zero() {
                tokio::time::sleep(rest).await;
            }
            match answer {
                Answer::Busy if !stop.is_cancelled() => continue,
                Answer::Granted => granted = Some(call),
                _ => {}
            }
            break;
        }
    }
    Ok(())
}
