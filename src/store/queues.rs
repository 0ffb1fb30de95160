//! What waiting clients poll.

use tokio_postgres::types::Type;

use super::batches::{Outcome, look_up};
use super::reservation::{Line, Standing};
use super::{Error, Store};
use crate::db::pool::{Param, Share};

impl Store {
    /// For each line, a number that moves whenever a position in it may have.
    pub async fn queue_changes(&self, shop: &str, lines: &[Line]) -> Result<Vec<i64>, Error> {
        let (skus, sales): (Vec<_>, Vec<_>) = lines.iter().map(|line| (&line.sku, &line.sale)).unzip();
        let params: [Param; 3] = [(&shop, Type::TEXT), (&skus, Type::TEXT_ARRAY), (&sales, Type::TEXT_ARRAY)];
        let rows = self.query(Share::Reads, "select earmark_core.queue_changes($1, $2, $3)", &params).await?;
        Ok(rows[0].try_get(0)?)
    }

    /// Side by side with the ids; None for one that is not there.
    pub async fn look_up(&self, shop: &str, ids: &[String]) -> Result<Vec<Option<Standing>>, Error> {
        let ids: Vec<&String> = ids.iter().collect();
        let found = look_up(&mut self.pool().get(Share::Reads).await?, shop, &ids).await?;
        let standing = |outcome: Outcome| match outcome {
            Ok(found) => Standing::of(found.body).map(Some),
            Err(Error::Refused(_)) => Ok(None),
            Err(fault) => Err(fault),
        };
        found.outcomes.into_iter().map(standing).collect()
    }
}
