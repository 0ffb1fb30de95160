//! The steps of background work, which are written in sql/jobs.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;
use tokio_postgres::types::Type;

use super::{Error, Store};
use crate::db::pool::{Param, Share};

impl Store {
    pub async fn due_shops(&self, job: &str) -> Result<Vec<String>, Error> {
        Ok(self.query(Share::Any, "select earmark_core.due_shops($1)", &[(&job, Type::TEXT)]).await?[0].try_get(0)?)
    }

    /// Takes one step. Where more is to do, it answers the next one's `progress`.
    pub async fn work(&self, share: Share, shop: &str, job: &str, progress: &Value) -> Result<Option<Value>, Error> {
        let params: [Param; _] = [(&shop, Type::TEXT), (&job, Type::TEXT), (progress, Type::JSONB)];
        Ok(self.query(share, "select earmark_core.work($1, $2, $3)", &params).await?[0].try_get(0)?)
    }

    /// Each with its shop first.
    pub async fn sales_about_to_open(&self) -> Result<HashSet<(String, String)>, Error> {
        let rows = self.query(Share::Reads, "select * from earmark_core.sales_about_to_open()", &[]).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    /// Has one connection make its plans and read the sale's pages.
    pub async fn warm(&self, shop: &str, sale: &str) -> Result<(), Error> {
        let params: [Param; _] = [(&shop, Type::TEXT), (&sale, Type::TEXT)];
        let mut connection = self.pool().get(Share::Warming).await?;
        connection.query("select earmark_core.warm($1, $2)", &params, Duration::from_secs(5)).await?;
        Ok(())
    }
}
