//! One connection to a broker for all of a process's shops, made when it is needed and anew after a failure.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

use super::Broker;
use crate::worker::delivery::sink::{Event, Failure, Fault};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A failure to connect is shared this long, so that a round's publishes do not each dial in turn.
const REDIAL_AFTER: Duration = Duration::from_millis(500);

/// What is particular to one kind of broker. Its errors say what to do, and hold no secret.
pub trait Client: Send + Sync + 'static {
    type Connection: Send + Sync;

    /// See `Broker::concurrency`.
    const CONCURRENCY: i32;
    /// See `Broker::suspects`.
    const SUSPECTS: &str = "that the broker runs, and has disk and memory to spare";

    fn connect(&self) -> impl Future<Output = Result<Self::Connection, String>> + Send;

    fn is_open(_connection: &Self::Connection) -> bool {
        true
    }

    /// See `Broker::publish`. `Fault::Failed` ends the connection.
    fn publish(
        &self,
        connection: &Self::Connection,
        shop: &str,
        event: &Event,
    ) -> impl Future<Output = Result<(), Failure>> + Send;
}

pub fn broker(name: &'static str, types: &[String], client: impl Client) -> Box<dyn Broker> {
    let types: Vec<String> = types.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect();
    let types = (!types.is_empty()).then_some(types);
    Box::new(Connected { name, types, client: Arc::new(client), dial: Mutex::default() })
}

struct Connected<C: Client> {
    name: &'static str,
    types: Option<Vec<String>>,
    client: Arc<C>,
    dial: Mutex<Option<Dial<C::Connection>>>,
}

/// It outlasts the publish that began it, so a short timeout neither prevents a connection nor hides why there is none.
type Dial<T> = Shared<BoxFuture<'static, Result<Arc<Link<T>>, (Instant, String)>>>;

struct Link<T> {
    connection: T,
    is_spent: AtomicBool,
}

/// Sets the flag when dropped, unless it was taken out.
struct SetOnDrop<'a>(Option<&'a AtomicBool>);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(flag) = self.0 {
            flag.store(true, Relaxed);
        }
    }
}

impl<C: Client> Connected<C> {
    fn dial(&self) -> Dial<C::Connection> {
        let mut dial = self.dial.lock().unwrap_or_else(PoisonError::into_inner);
        dial.take_if(|dial| match dial.peek() {
            Some(Ok(link)) => link.is_spent.load(Relaxed) || !C::is_open(&link.connection),
            Some(Err((failed_at, _))) => failed_at.elapsed() >= REDIAL_AFTER,
            None => false,
        });
        dial.get_or_insert_with(|| connect(self.client.clone()).boxed().shared()).clone()
    }
}

async fn connect<C: Client>(client: Arc<C>) -> Result<Arc<Link<C::Connection>>, (Instant, String)> {
    let too_slow = |_| Err(unreachable(format_args!("no answer within {} s", CONNECT_TIMEOUT.as_secs())));
    match tokio::time::timeout(CONNECT_TIMEOUT, client.connect()).await.unwrap_or_else(too_slow) {
        Ok(connection) => Ok(Arc::new(Link { connection, is_spent: AtomicBool::new(false) })),
        Err(error) => Err((Instant::now(), error)),
    }
}

pub fn unreachable(cause: impl std::fmt::Display) -> String {
    format!("cannot connect: check that the broker runs, its address and TLS ({cause})")
}

pub fn login_refused(settings: &str, cause: impl std::fmt::Display) -> String {
    format!("the login was refused: check {settings} ({cause})")
}

impl<C: Client> Broker for Connected<C> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn types(&self) -> Option<&[String]> {
        self.types.as_deref()
    }

    fn concurrency(&self) -> i32 {
        C::CONCURRENCY
    }

    fn suspects(&self) -> &'static str {
        C::SUSPECTS
    }

    fn publish<'a>(&'a self, shop: &'a str, event: &'a Event) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(async move {
            let link = self.dial().await.map_err(|(_, error)| Fault::Failed.because(error))?;
            // A publish that is dropped has had no answer. Its connection may be dead, and may still hold the message.
            let mut spends = SetOnDrop(Some(&link.is_spent));
            let result = self.client.publish(&link.connection, shop, event).await;
            spends.0.take_if(|_| !matches!(result, Err(Failure { fault: Fault::Failed, .. })));
            result
        })
    }
}
