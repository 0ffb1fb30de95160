//! Asks a shop's store which orders it has, to check the answers against.

use anyhow::{Result, ensure};
use redis::cmd;

use super::shop::Shop;
use crate::contender::Store;
use crate::load::traffic::Offer;
use crate::rivals::redis::buyers_key;

/// Orders that are looked up at once.
const CHUNK: usize = 10_000;

impl Shop<'_> {
    /// How many orders the store of record has in this sale.
    pub async fn orders_stored(&self, offer: Offer) -> Result<i64> {
        if let (Some(redis), Err(_)) = (&self.redis, self.sql()) {
            return redis.query(cmd("HLEN").arg(buyers_key(offer.sale))).await;
        }
        let count = format!("select count(*) from {} where sale = $1", self.order_table());
        Ok(self.sql()?.query_one(&count, &[&offer.sale]).await?.get(0))
    }

    /// How many of these orders, each of its own buyer, the store that answered for them lacks.
    /// Only Redis needs their sale.
    pub async fn count_missing(&self, offer: Offer, orders: &[u64]) -> Result<usize> {
        let mut found = 0;
        for orders in orders.chunks(CHUNK) {
            let ids: Vec<_> = orders.iter().map(|&order| self.ids.order(order).to_string()).collect();
            if let Some(redis) = &self.redis {
                let buyers: Vec<_> = orders.iter().map(|&order| self.ids.buyer(order).to_string()).collect();
                let stored: Vec<Option<String>> =
                    redis.query(cmd("HMGET").arg(buyers_key(offer.sale)).arg(buyers)).await?;
                found += stored.iter().zip(&ids).filter(|(stored, id)| stored.as_ref() == Some(id)).count();
            } else {
                let shop = if self.store() == Store::Earmark { "and shop = 'default'" } else { "" };
                let count = format!("select count(*) from {} where id = any ($1::text[]) {shop}", self.order_table());
                found += self.sql()?.query_one(&count, &[&ids]).await?.get::<_, i64>(0) as usize;
            }
        }
        Ok(orders.len() - found)
    }

    /// Fails unless every one of these orders is stored.
    pub async fn check_stored(&self, offer: Offer, orders: &[u64]) -> Result<()> {
        if self.store() != Store::Nowhere {
            let missing = self.count_missing(offer, orders).await?;
            ensure!(missing == 0, "{missing} of {} answered holds are not stored", orders.len());
        }
        Ok(())
    }

    fn order_table(&self) -> &'static str {
        match self.store() {
            Store::Earmark => "earmark.reservations",
            _ => "orders",
        }
    }
}
