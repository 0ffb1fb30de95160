//! What a new connection learns of its server.

use std::time::SystemTime;

use tokio_postgres::{Client, Error};

#[derive(Clone, Copy)]
pub struct Server {
    /// Tells one primary from another. None for a standby.
    pub primary_since: Option<SystemTime>,
    pub defaults_to_read_committed: bool,
}

impl Server {
    /// One statement, since some poolers lose the answers to several that are sent together.
    pub async fn behind(client: &Client) -> Result<Self, Error> {
        let query = "select case when not pg_is_in_recovery() then pg_postmaster_start_time() end,
                            current_setting('default_transaction_isolation') = 'read committed'";
        let row = client.query_typed_one(query, &[]).await?;
        Ok(Self { primary_since: row.try_get(0)?, defaults_to_read_committed: row.try_get(1)? })
    }
}
