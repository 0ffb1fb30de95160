//! Packs requests to reserve for `reserve_batch`.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use serde_json::value::RawValue;
use tokio_postgres::Row;
use tokio_postgres::types::{Json, Type};

use super::decided::{granted, outcome};
use super::{BYTES_PER_WEIGHT, Batch, Decided, Outcome, Trip, column};
use crate::db::pool::{DbError, Param, Share};
use crate::store::Actor;
use crate::store::binary::{Decoded, Raw, elements, integer, json, required};
use crate::store::reservation::Reservation;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Reserves(pub Arc<Actor>);

pub struct Reserve {
    pub id: String,
    pub buyer: String,
    pub cart: Cart,
    pub metadata: Option<Box<RawValue>>,
    /// Sorted, and distinct.
    pub identities: Vec<String>,
    pub code: Option<String>,
}

/// The part of a request that a crowd has in common.
#[derive(PartialEq, Eq, Hash)]
pub struct Cart {
    pub sale: Option<String>,
    /// Sorted by SKU, then by sale, then by location with the unnamed last.
    pub lines: Vec<CartLine>,
    pub hold_seconds: Option<i32>,
    pub waitlist: bool,
    pub has_code: bool,
}

impl Cart {
    fn sale_of<'a>(&'a self, line: &'a CartLine) -> Option<&'a String> {
        line.other_sale.as_ref().unwrap_or(&self.sale).as_ref()
    }

    /// Its own, or else the first that a line names.
    pub fn main_sale(&self) -> Option<&str> {
        self.sale.as_ref().or_else(|| self.lines.iter().find_map(|line| self.sale_of(line))).map(String::as_str)
    }

    /// Its own, and those of its lines, each once.
    fn sales(&self) -> Vec<&String> {
        let others = self.lines.iter().filter_map(|line| line.other_sale.as_ref()?.as_ref());
        let mut sales: Vec<&String> = self.sale.iter().chain(others).collect();
        sales.sort_unstable();
        sales.dedup();
        sales
    }

    fn is_mixed(&self) -> bool {
        self.lines.iter().any(|line| line.other_sale.is_some())
    }
}

#[derive(PartialEq, Eq, Hash)]
pub struct CartLine {
    pub sku: String,
    /// Only where it is not the cart's. `Some(None)` is ordinary stock.
    pub other_sale: Option<Option<String>>,
    pub location: Option<String>,
    pub quantity: i32,
}

impl Reserve {
    fn metadata(&self) -> Option<&str> {
        self.metadata.as_deref().map(RawValue::get)
    }
}

/// The distinct values, and each value's number among them, from 1 as in SQL.
fn distinct<T: Copy + Eq + Hash>(values: impl Iterator<Item = T>) -> (Vec<T>, Vec<i32>) {
    let (mut list, mut known) = (Vec::new(), HashMap::new());
    let numbers = values.map(|value| match list.last() {
        Some(last) if *last == value => list.len() as i32,
        _ => *known.entry(value).or_insert_with(|| {
            list.push(value);
            list.len() as i32
        }),
    });
    let numbers = numbers.collect();
    (list, numbers)
}

/// Whether an earlier request in one of each one's sales has its buyer, or one of its identities.
fn repeats(requests: &[&Reserve], carts: &[&Cart], cart_of: &[i32]) -> Vec<bool> {
    let sales = column(carts, |cart| cart.sales());
    let mut seen = HashSet::with_capacity(requests.len());
    let each = requests.iter().zip(cart_of).map(|(request, cart)| {
        let holders = request.identities.iter().map(|identity| (true, identity)).chain([(false, &request.buyer)]);
        let keys = holders.flat_map(|holder| sales[*cart as usize - 1].iter().map(move |sale| (*sale, holder)));
        keys.filter(|key| !seen.insert(*key)).count() > 0
    });
    each.collect()
}

/// Null where no request has any, which spares the batch some steps.
fn if_any<T>(values: Vec<Option<T>>) -> Option<Vec<Option<T>>> {
    values.iter().any(Option::is_some).then_some(values)
}

fn unpack(row: &Row, requests: &[&Reserve]) -> Decided {
    Decided::read(row, requests.len(), |[_, outcomes, cart_of, holds, shared, metadata]| {
        let (outcomes, metadata) = (elements(outcomes)?, elements(metadata)?);
        let holds = elements(holds)?.into_iter().map(Reservation::from_snapshot);
        let mut holds = holds.collect::<Decoded<Vec<Option<Reservation>>>>()?;
        let mut shared: Vec<(Raw, Option<Outcome>)> = elements(shared)?.into_iter().map(|raw| (raw, None)).collect();
        let each = elements(cart_of)?.into_iter().zip(requests).enumerate().map(|(n, (cart, request))| {
            if let Some(own) = outcomes.get(n).filter(|own| !own.is_null()) {
                return outcome(*own);
            }
            let cart = usize::try_from(required(integer(cart)?)? - 1)?;
            let Some(hold) = required(holds.get_mut(cart))? else {
                // A crowd's refusal is read once, and then rendered once.
                return match required(shared.get_mut(cart))? {
                    (_, Some(refusal)) => Ok(refusal.clone()),
                    (raw, unread) => Ok(unread.insert(outcome(*raw)?).clone()),
                };
            };
            (hold.id, hold.buyer) = (request.id.as_str().into(), request.buyer.as_str().into());
            hold.metadata = metadata.get(n).map_or(Ok(None), |raw| json(*raw))?.map(Cow::Borrowed);
            Ok(granted(hold, false))
        });
        each.collect()
    })
}

impl Batch for Reserves {
    type Request = Reserve;
    const SHARE: Share = Share::Reserves;
    const OVERLAPS: bool = true;

    fn actor(&self) -> &Actor {
        &self.0
    }

    fn id(request: &Reserve) -> &str {
        &request.id
    }

    fn is_repeat(first: &Reserve, second: &Reserve) -> bool {
        (&first.id, &first.buyer, &first.cart, first.metadata(), &first.identities, &first.code)
            == (&second.id, &second.buyer, &second.cart, second.metadata(), &second.identities, &second.code)
    }

    fn sale_and_buyer(request: &Reserve) -> Option<(Option<&str>, &str)> {
        Some((request.cart.main_sale(), &request.buyer))
    }

    fn weight(request: &Reserve) -> usize {
        let bytes = request.metadata().map_or(0, str::len) + request.identities.iter().map(String::len).sum::<usize>();
        request.cart.lines.len() + bytes / BYTES_PER_WEIGHT
    }

    async fn send(&self, trip: Trip<'_>, requests: &[&Reserve]) -> Result<Decided, DbError> {
        let (carts, cart_of) = distinct(requests.iter().map(|request| &request.cart));
        let lines: Vec<&CartLine> = carts.iter().flat_map(|cart| &cart.lines).collect();
        let (offers, offer_of) =
            distinct(carts.iter().flat_map(|cart| cart.lines.iter().map(|line| (cart.sale_of(line), &line.sku))));
        let (sales, skus): (Vec<_>, Vec<_>) = offers.into_iter().unzip();
        let mut line_end = 0;
        let line_ends = column(&carts, |cart| {
            line_end += cart.lines.len() as i32;
            line_end
        });
        let mut demand = vec![0_i64; skus.len()];
        for (request, cart) in requests.iter().zip(&cart_of) {
            let first_line = line_ends[*cart as usize - 1] as usize - request.cart.lines.len();
            for (line, offer) in request.cart.lines.iter().zip(&offer_of[first_line..]) {
                demand[*offer as usize - 1] += i64::from(line.quantity);
            }
        }
        let identities = column(requests, |r| (!r.identities.is_empty()).then(|| r.identities.join("\u{1}")));
        let is_repeat = Some(repeats(requests, &carts, &cart_of)).filter(|repeats| repeats.contains(&true));
        let lock_first = trip.locking.first;
        let params: [Param; _] = [
            (&self.0.shop, Type::TEXT),
            (&self.0.name, Type::TEXT),
            (&sales, Type::TEXT_ARRAY),
            (&skus, Type::TEXT_ARRAY),
            (&demand, Type::INT8_ARRAY),
            (&line_ends, Type::INT4_ARRAY),
            (&column(&carts, |cart| &cart.sale), Type::TEXT_ARRAY),
            (&if_any(column(&carts, |cart| cart.hold_seconds)), Type::INT4_ARRAY),
            (&column(&carts, |cart| cart.waitlist), Type::BOOL_ARRAY),
            (&column(&carts, |cart| cart.has_code), Type::BOOL_ARRAY),
            (&offer_of, Type::INT4_ARRAY),
            (&if_any(column(&lines, |line| line.location.as_ref())), Type::TEXT_ARRAY),
            (&column(&lines, |line| line.quantity), Type::INT4_ARRAY),
            (&column(requests, |request| &request.id), Type::TEXT_ARRAY),
            (&column(requests, |request| &request.buyer), Type::TEXT_ARRAY),
            (&cart_of, Type::INT4_ARRAY),
            (&if_any(column(requests, |request| request.metadata.as_ref().map(Json))), Type::JSONB_ARRAY),
            (&if_any(identities), Type::TEXT_ARRAY),
            (&if_any(column(requests, |request| request.code.as_ref())), Type::TEXT_ARRAY),
            (&is_repeat, Type::BOOL_ARRAY),
            (&carts.iter().any(|cart| cart.is_mixed()), Type::BOOL),
            (&lock_first, Type::BOOL),
        ];
        Ok(unpack(&trip.call("reserve_batch", &params).await?, requests))
    }
}
