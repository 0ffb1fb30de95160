//! A rate limit counts a long poll or a stream once, however long it lasts. This keeps one buyer
//! from gathering all of the places for waiting clients.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::tokens::Buyer;
use crate::store::Error;

const MAX_PER_BUYER: usize = 16;

type ShopAndBuyer = (String, String);

#[derive(Default)]
pub struct Waits(Mutex<HashMap<ShopAndBuyer, usize>>);

pub struct Wait {
    waits: Arc<Waits>,
    buyer: ShopAndBuyer,
}

impl Waits {
    pub fn begin(self: &Arc<Self>, buyer: &Buyer) -> Result<Wait, Error> {
        let buyer = (buyer.actor.shop.clone(), buyer.name.clone());
        let mut counts = self.counts();
        let count = counts.entry(buyer.clone()).or_default();
        if *count >= MAX_PER_BUYER {
            let detail = format!("the buyer has {MAX_PER_BUYER} long polls and streams open; close one");
            return Err(Error::refusal("busy", detail));
        }
        *count += 1;
        Ok(Wait { waits: self.clone(), buyer })
    }

    fn counts(&self) -> MutexGuard<'_, HashMap<ShopAndBuyer, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        if let Entry::Occupied(mut count) = self.waits.counts().entry(std::mem::take(&mut self.buyer)) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }
}
