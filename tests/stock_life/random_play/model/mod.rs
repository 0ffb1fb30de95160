//! What Earmark promises, in memory. What is held, committed, in sales or counted against a limit is never stored
//! here: it is added up from the orders and sales each time.

mod admission;
mod adoptions;
mod amendments;
mod carts;
mod codes;
mod exchanges;
pub mod figures;
mod limits;
mod orders;
mod payments;
mod removals;
mod sale_items;
mod sales;
mod settlements;
mod stock;

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
pub use orders::Order;
use payments::Payments;
pub use removals::ALIAS;
pub use sales::Sale;
use serde_json::{Value, json};
use stock::Shelf;

/// A SKU and a location.
type Place = (String, String);
/// A sale, or ordinary stock.
pub type Source = Option<String>;
/// A kit's components, and how many of each make one.
type Makeup = BTreeMap<String, i64>;
type Checked<T = ()> = Result<T, &'static str>;
/// Whether the call was a replay, or the code of its refusal.
type Outcome = Checked<bool>;

#[derive(Clone, Default)]
pub struct Model {
    pub started: DateTime<Utc>,
    last_import: Value,
    priorities: BTreeMap<String, i64>,
    /// Every item, and whether it is stopped.
    pub items: BTreeMap<String, bool>,
    pub kits: BTreeMap<String, Makeup>,
    pub shelves: BTreeMap<Place, Shelf>,
    pub sales: BTreeMap<String, Sale>,
    pub limits: BTreeMap<String, i64>,
    pub orders: BTreeMap<String, Order>,
    pub blocked: BTreeSet<String>,
    pub payments: Payments,
    /// The database's clock after each step so far. Step n has the tick 2n, and the time after it 2n + 1.
    pub times: Vec<String>,
    keys: BTreeMap<String, Value>,
    /// The last call's refusals, with what they name. They are of one rank, so Earmark may give any of them.
    pub refusals: Vec<(&'static str, Value)>,
    /// The special cases that the last call met.
    pub cases: BTreeSet<&'static str>,
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or("main").to_owned()
}

pub fn maybe(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn require(condition: bool, code: &'static str) -> Checked {
    condition.then_some(()).ok_or(code)
}

pub fn name_of(outcome: Outcome) -> &'static str {
    match outcome {
        Ok(true) => "replayed",
        Ok(false) => "ok",
        Err(code) => code,
    }
}

/// What makes two requests under one key the same.
fn meaning(function: &str, args: &Value) -> Value {
    let mut args = args.clone();
    args["lines"] = json!(format!("{:?}", carts::cart(&args["lines"], &None)));
    json!([function, args])
}

impl Model {
    pub fn new(started: DateTime<Utc>) -> Self {
        Self { started, priorities: [("main".into(), 100)].into(), ..Self::default() }
    }

    /// A refusal changes nothing, except that it may leave a payment on file.
    pub fn apply(&mut self, function: &str, args: &Value) -> Outcome {
        (self.refusals, self.cases) = Default::default();
        if let Some(key) = maybe(&args["key"]).and_then(|key| self.keys.get(&key)) {
            return require(*key == meaning(function, args), "idempotency_conflict").map(|()| true);
        }
        let mut next = self.clone();
        let outcome = next.carry_out(function, args);
        if outcome.is_ok() && args["dry_run"] != true {
            next.keys.extend(maybe(&args["key"]).map(|key| (key, meaning(function, args))));
            *self = next;
            self.close_pending_payments();
            if matches!(function, "confirm" | "adopt") {
                self.gather_handed_back();
            }
        } else if outcome.is_err() {
            (self.payments, self.refusals, self.cases) = (next.payments, next.refusals, next.cases);
        }
        outcome
    }

    /// The outcome that a call would have under a new key, and the special cases that it would meet.
    pub fn foresee(&self, function: &str, args: &Value) -> BTreeSet<&'static str> {
        let mut next = Self { cases: BTreeSet::new(), ..self.clone() };
        let outcome = name_of(next.carry_out(function, args));
        next.cases.insert(outcome);
        next.cases
    }

    fn carry_out(&mut self, function: &str, args: &Value) -> Outcome {
        let sale = text(&args["sale"]);
        match function {
            "put_item" | "put_location" | "adjust" | "adjust_many" | "transfer" | "count" | "import_counts" => {
                self.change_stock(function, args)
            }
            "block_buyer" => {
                self.blocked.insert(text(&args["buyer"]));
                Ok(false)
            }
            "unblock_buyer" => Ok(!self.blocked.remove(&text(&args["buyer"]))),
            "put_limit" => {
                let limit = args["limit_per_buyer"].as_i64().unwrap();
                Ok(self.limits.insert(text(&args["name"]), limit) == Some(limit))
            }
            "put_sale" => self.put_sale(&sale, args).map(|()| false),
            "pause_sale" | "resume_sale" => {
                let sale = self.sales.get_mut(&sale).ok_or("not_found")?;
                require(!sale.ended, "sale_ended")?;
                Ok(std::mem::replace(&mut sale.paused, function == "pause_sale") == sale.paused)
            }
            "top_up" => self.top_up(&sale, &args["items"]),
            "delete_item" => self.delete_item(&text(&args["sku"])),
            "delete_location" => self.delete_location(&text(&args["location"])),
            "delete_sale" => self.delete_sale(&sale),
            "erase_buyer" => self.erase_buyer(&text(&args["buyer"])),
            "end_sale" => self.end_sale(&sale),
            "create_codes" => self.sales.get_mut(&sale).ok_or("not_found")?.create_codes(args),
            "revoke_code" => self.sales.get_mut(&sale).ok_or("not_found")?.revoke_code(&args["code"]),
            "adopt" => self.adopt(list(&args["reservations"])),
            _ => self.change_order(function, args),
        }
    }

    fn refuse_any(&mut self, refusals: Vec<(&'static str, Value)>) -> Checked {
        self.refusals = refusals;
        self.refusals.first().map_or(Ok(()), |refusal| Err(refusal.0))
    }

    fn note(&mut self, case: &'static str, is_met: bool) {
        self.cases.extend(is_met.then_some(case));
    }
}
