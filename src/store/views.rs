//! Pages of the public views that have no function to list them.

use tokio_postgres::types::Type;

use super::{Error, Store};
use crate::db::pool::{Param, Share};

#[derive(Clone, Copy)]
pub struct View {
    name: &'static str,
    /// The text column that its pages are in the order of.
    pub key: &'static str,
    filter: &'static str,
}

pub const BLOCKED_BUYERS: View = View { name: "blocked_buyers", key: "buyer", filter: "true" };
pub const BROKERS: View = View { name: "endpoints", key: "id", filter: "kind = 'broker'" };
pub const CONSUMERS: View = View { name: "consumers", key: "name", filter: "true" };
pub const LOCATIONS: View = View { name: "locations", key: "location", filter: "true" };
pub const SIGNING_SECRETS: View = View { name: "signing_secrets", key: "id", filter: "true" };
pub const WEBHOOKS: View = View { name: "endpoints", key: "id", filter: "kind = 'webhook'" };

impl Store {
    /// Each row as the text of a JSON object.
    pub async fn view_rows(&self, shop: &str, view: View, after: &str, max_rows: i64) -> Result<Vec<String>, Error> {
        let View { name, key, filter } = view;
        let sql = format!(
            "select to_json(v)::text from earmark.{name} v
             where shop = $1 and {key} > $2 and {filter} order by {key} limit $3"
        );
        let params: [Param; _] = [(&shop, Type::TEXT), (&after, Type::TEXT), (&max_rows, Type::INT8)];
        self.query(Share::Reads, &sql, &params).await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }
}
