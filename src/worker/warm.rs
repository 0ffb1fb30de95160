//! Gets an API process's connections ready just before a sale opens.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio_util::sync::CancellationToken;

use crate::store::{Error, Store};

type Sales = HashSet<(String, String)>;

pub async fn run(store: Store, stop: CancellationToken) {
    let warmed = Mutex::default();
    super::repeat("warm", &stop, || run_once(&store, &warmed)).await;
}

async fn run_once(store: &Store, warmed: &Mutex<Sales>) -> Result<Duration, Error> {
    let upcoming = store.sales_about_to_open().await?;
    let before = std::mem::replace(&mut *warmed.lock().map_err(Error::internal)?, upcoming.clone());

    for (shop, sale) in upcoming.difference(&before) {
        // At once, so that they get different connections.
        try_join_all((0..store.pool().size().div_ceil(3)).map(|_| store.warm(shop, sale))).await?;
        tracing::info!(?shop, ?sale, "ready for a sale that is about to open");
    }
    Ok(Duration::from_secs(1))
}
