//! Looks out for a database that has gone back in time. Each new connection does too, but behind a pooler a failover
//! need not end any.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::db::pool::Share;
use crate::store::Store;

pub async fn run(store: Store, stop: CancellationToken) {
    let round = async || {
        let check = async { store.pool().get(Share::Any).await?.check_receipts().await };
        stop.run_until_cancelled(check).await.transpose()?;
        Ok(Duration::from_millis(500))
    };
    super::repeat("restores", &stop, &round).await;
}
