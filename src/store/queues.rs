//! What waiting clients poll.

use tokio_postgres::types::Type;

use super::batches::{Outcome, look_up};
use super::reservation::{Queue, Status};
use super::{Error, Store};
use crate::db::pool::{Param, Share};

impl Store {
    /// For each queue, a number that moves whenever a position in it may have.
    pub async fn queue_changes(&self, shop: &str, queues: &[Queue]) -> Result<Vec<i64>, Error> {
        let (skus, sales): (Vec<_>, Vec<_>) = queues.iter().map(|queue| (&queue.sku, &queue.sale)).unzip();
        let params: [Param; 3] = [(&shop, Type::TEXT), (&skus, Type::TEXT_ARRAY), (&sales, Type::TEXT_ARRAY)];
        let rows = self.query(Share::Reads, "select earmark_core.queue_changes($1, $2, $3)", &params).await?;
        Ok(rows[0].try_get(0)?)
    }

    /// Side by side with the ids; None for one that is not there.
    pub async fn look_up(&self, shop: &str, ids: &[String]) -> Result<Vec<Option<Status>>, Error> {
        let ids: Vec<&String> = ids.iter().collect();
        let found = look_up(&mut self.pool().get(Share::Reads).await?, shop, &ids).await?;
        let status = |outcome: Outcome| match outcome {
            Ok(found) => Status::of(found.body).map(Some),
            Err(Error::Refused(_)) => Ok(None),
            Err(fault) => Err(fault),
        };
        found.outcomes.into_iter().map(status).collect()
    }
}
