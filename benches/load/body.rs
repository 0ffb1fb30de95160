//! A hold as JSON, written by hand because the generator shares its cores with what it measures.

use std::io::Write;

use super::ids::Ids;
use super::traffic::{Goods, Hold, Sku};

impl Hold {
    pub fn render(&self, ids: Ids, body: &mut Vec<u8>) -> std::io::Result<()> {
        let (id, buyer) = (ids.order(self.order), ids.buyer(self.buyer));
        write!(body, r#"{{"id":"{id}","buyer":"{buyer}","#)?;
        if let Some(seconds) = self.seconds {
            write!(body, r#""hold_seconds":{seconds},"#)?;
        }
        if let Some(more) = &self.more {
            write!(body, "{more},")?;
        }
        match &self.goods {
            Goods::Offer(offer) => {
                write!(body, r#""sale":"{}","lines":[{{"sku":"{}","quantity":1}}]}}"#, offer.sale, offer.sku)
            }
            Goods::At(item, location) => {
                write!(body, r#""lines":[{{"sku":"{}","location":"{location}","quantity":1}}]}}"#, Sku(*item))
            }
            Goods::Mixed(offer, items) => {
                write!(body, r#""lines":[{{"sku":"{}","sale":"{}"}}"#, offer.sku, offer.sale)?;
                for &item in items {
                    write!(body, r#",{{"sku":"{}"}}"#, Sku(item))?;
                }
                write!(body, "]}}")
            }
            Goods::Cart(items) => {
                body.extend_from_slice(br#""lines":["#);
                for &item in items {
                    write!(body, r#"{{"sku":"{}","quantity":1}},"#, Sku(item))?;
                }
                body.pop();
                write!(body, "]}}")
            }
        }
    }
}
