//! Gets an API process's connections ready just before a sale opens.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use futures_util::future::join_all;
use tokio_postgres::types::Type;
use tokio_util::sync::CancellationToken;

use crate::db::pool::Share;
use crate::store::{Error, Store};

type Sales = HashSet<(String, String)>;

pub async fn run(store: Store, stop: CancellationToken) {
    let warmed = Mutex::default();
    super::repeat("warm", &stop, || run_once(&store, &warmed)).await;
}

async fn run_once(store: &Store, warmed: &Mutex<Sales>) -> Result<Duration, Error> {
    let rows = store.query(Share::Reads, "select * from earmark_core.sales_about_to_open()", &[]).await?;
    let upcoming: Sales = rows.iter().map(|row| (row.get(0), row.get(1))).collect();
    let before = std::mem::replace(&mut *warmed.lock().map_err(Error::internal)?, upcoming.clone());

    for (shop, sale) in upcoming.difference(&before) {
        let params = [(shop as _, Type::TEXT), (sale as _, Type::TEXT)];
        let warm = async |_| {
            let mut connection = store.pool().get(Share::Any).await?;
            connection.query("select earmark_core.warm($1, $2)", &params, Duration::from_secs(5)).await
        };
        // At once, so that they get different connections.
        join_all((0..store.pool().size().div_ceil(3)).map(warm)).await.into_iter().collect::<Result<Vec<_>, _>>()?;
        tracing::info!(?shop, ?sale, "ready for a sale that is about to open");
    }
    Ok(Duration::from_secs(1))
}
