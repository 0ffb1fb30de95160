//! The contract's rules for stock and sales, in memory. What is held, committed or in sales is never
//! stored here: it is added up from the orders and sales each time.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::orders::Order;
use super::payments::Payments;

/// A SKU and a location.
pub type Place = (String, String);
/// Units by SKU, then named locations before "anywhere".
pub type Cart = Vec<(String, Option<String>, i64)>;
/// Whether the call was a replay, or the code of its refusal.
pub type Outcome = Result<bool, &'static str>;

#[derive(Clone, Default)]
pub struct Shelf {
    pub on_hand: i64,
    pub available: i64,
    pub shortfall: i64,
    counted_at: usize,
    /// Changes of `on_hand` other than counts, with their ticks.
    traffic: Vec<(usize, i64)>,
}

#[derive(Clone, Default)]
pub struct Pool {
    pub quantity: i64,
    pub available: i64,
    pub lost: i64,
}

#[derive(Clone, Default)]
pub struct Sale {
    /// `starts_at` is always in the future, and `ends_at` in the past.
    pub fields: BTreeMap<&'static str, Value>,
    pub item_limits: BTreeMap<String, Option<i64>>,
    pub pools: BTreeMap<Place, Pool>,
    pub paused: bool,
    pub ended: bool,
    made_at: usize,
}

impl Sale {
    pub fn state(&self) -> &'static str {
        match (self.ended, self.paused, self.fields["starts_at"].is_string()) {
            (true, ..) => "ended",
            (_, true, _) => "paused",
            (.., true) => "scheduled",
            _ => "open",
        }
    }
}

#[derive(Clone, Default)]
pub struct Model {
    last_import: Value,
    pub priorities: BTreeMap<String, i64>,
    /// Every item, and whether it is stopped.
    pub items: BTreeMap<String, bool>,
    pub shelves: BTreeMap<Place, Shelf>,
    pub sales: BTreeMap<String, Sale>,
    pub orders: BTreeMap<String, Order>,
    pub blocked: BTreeSet<String>,
    pub payments: Payments,
    /// The database's clock after each step so far. Step n has the tick 2n, and the time after it 2n + 1.
    pub times: Vec<String>,
    keys: BTreeMap<String, Value>,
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

pub fn require(condition: bool, code: &'static str) -> Result<(), &'static str> {
    condition.then_some(()).ok_or(code)
}

pub fn cart(lines: &Value) -> Cart {
    let mut sums = BTreeMap::new();
    for line in list(lines) {
        let key = (text(&line["sku"]), line["location"].is_null(), maybe(&line["location"]));
        *sums.entry(key).or_insert(0) += line["quantity"].as_i64().unwrap_or(1);
    }
    sums.into_iter().map(|((sku, _, location), units)| (sku, location, units)).collect()
}

/// What makes two requests the same.
pub fn meaning(function: &str, args: &Value) -> Value {
    let mut args = args.clone();
    args["lines"] = json!(cart(&args["lines"]));
    json!([function, args])
}

impl Model {
    pub fn new() -> Self {
        Self { priorities: [("main".into(), 100)].into(), ..Self::default() }
    }

    /// A refusal changes nothing, except that it may leave a payment on file.
    pub fn apply(&mut self, function: &str, args: &Value) -> Outcome {
        if let Some(key) = maybe(&args["key"]).and_then(|key| self.keys.get(&key)) {
            return require(*key == meaning(function, args), "idempotency_conflict").map(|()| true);
        }
        let mut next = self.clone();
        let outcome = next.carry_out(function, args);
        match outcome {
            Ok(_) => {
                next.keys.extend(maybe(&args["key"]).map(|key| (key, meaning(function, args))));
                *self = next;
                self.close_pending_payments();
            }
            Err(_) => self.payments = next.payments,
        }
        outcome
    }

    fn carry_out(&mut self, function: &str, args: &Value) -> Outcome {
        let (sku, number) = (text(&args["sku"]), |field: &str| args[field].as_i64().unwrap());
        let (here, force) = ((sku.clone(), text(&args["location"])), args["force"] == true);
        if matches!(function, "adjust" | "transfer" | "count") {
            require(self.items.contains_key(&sku), "not_found")?;
        }
        match function {
            "put_item" => {
                let stopped = self.items.entry(sku).or_default();
                *stopped = args["stopped"].as_bool().unwrap_or(*stopped);
            }
            "put_location" => drop(self.priorities.insert(here.1, number("priority"))),
            "adjust" => self.adjust([(here, number("delta"))].into(), force, true)?,
            "adjust_many" => {
                let mut changes = BTreeMap::new();
                for change in list(&args["adjustments"]) {
                    let place = (text(&change["sku"]), text(&change["location"]));
                    *changes.entry(place).or_insert(0) += change["delta"].as_i64().unwrap();
                }
                self.adjust(changes, force, true)?;
            }
            "transfer" => {
                let [from, to] = ["from_location", "to_location"].map(|field| (sku.clone(), text(&args[field])));
                require(from != to, "invalid_request")?;
                self.adjust([(from, -number("quantity")), (to, number("quantity"))].into(), false, false)?;
            }
            "count" => {
                self.check_names(&[(sku, Some(here.1.clone()), 0)], None)?;
                let on_hand = self.shelf(&here).on_hand;
                require(args["expected_on_hand"].as_i64().is_none_or(|expected| expected == on_hand), "stale_count")?;
                self.count(&here, number("on_hand"), &args["as_of"])?;
            }
            "import_counts" if self.last_import == *args => return Ok(true),
            "import_counts" => {
                self.last_import = args.clone();
                for (row, sku) in list(&args["skus"]).iter().enumerate() {
                    let place = (text(sku), text(&args["locations"][row]));
                    self.items.entry(place.0.clone()).or_default();
                    self.priorities.entry(place.1.clone()).or_insert(100);
                    self.count(&place, args["on_hand"][row].as_i64().unwrap(), &args["as_of"])?;
                }
            }
            "block_buyer" => drop(self.blocked.insert(text(&args["buyer"]))),
            "unblock_buyer" => return Ok(!self.blocked.remove(&text(&args["buyer"]))),
            "put_sale" => self.put_sale(args)?,
            "pause_sale" | "resume_sale" => {
                let sale = self.sales.get_mut(&text(&args["sale"])).ok_or("not_found")?;
                require(!sale.ended, "sale_ended")?;
                return Ok(std::mem::replace(&mut sale.paused, function == "pause_sale") == sale.paused);
            }
            "end_sale" => return self.end_sale(&text(&args["sale"])),
            _ => return self.change_order(function, args),
        }
        Ok(false)
    }

    pub fn shelf(&mut self, place: &Place) -> &mut Shelf {
        self.shelves.entry(place.clone()).or_default()
    }

    /// The untaken units of a sale, or of ordinary stock.
    pub fn free(&mut self, sale: Option<&str>, place: &Place) -> &mut i64 {
        match sale {
            Some(sale) => &mut self.pool(sale, place).available,
            None => &mut self.shelf(place).available,
        }
    }

    pub fn pool(&mut self, sale: &str, place: &Place) -> &mut Pool {
        self.sales.get_mut(sale).unwrap().pools.entry(place.clone()).or_default()
    }

    pub fn check_names(&self, cart: &[(String, Option<String>, i64)], sale: Option<&str>) -> Result<(), &'static str> {
        let known =
            |sku| sale.map_or(self.items.contains_key(sku), |sale| self.sales[sale].item_limits.contains_key(sku));
        require(cart.iter().all(|line| known(&line.0)), "unknown_item")?;
        require(cart.iter().flat_map(|line| &line.1).all(|name| self.priorities.contains_key(name)), "unknown_location")
    }

    /// Takes a line from the first location that has enough, else from several.
    pub fn take(&mut self, sale: Option<&str>, line: &(String, Option<String>, i64)) -> Option<Vec<(Place, i64)>> {
        let (sku, location, mut wanted) = line.clone();
        let mut names: Vec<_> = self.priorities.iter().map(|(name, priority)| (*priority, name.clone())).collect();
        names.sort();
        names.retain(|(_, name)| location.as_ref().is_none_or(|location| location == name));
        let mut places: Vec<Place> = names.into_iter().map(|(_, name)| (sku.clone(), name)).collect();
        if let Some(whole) = places.iter().position(|place| *self.free(sale, place) >= wanted) {
            places.drain(..whole);
        }
        let mut taken = Vec::new();
        for place in places {
            let units = wanted.min(*self.free(sale, &place));
            *self.free(sale, &place) -= units;
            wanted -= units;
            taken.extend((units > 0).then_some((place, units)));
        }
        (wanted == 0).then_some(taken)
    }

    /// Units come back: to shortfall, then to their sale while it lasts, else to ordinary stock.
    pub fn give_back(&mut self, sale: Option<&str>, place: &Place, units: i64, restock: bool) {
        let paid = units.min(self.shelf(place).shortfall);
        self.shelf(place).shortfall -= paid;
        if let Some(sale) = sale {
            self.pool(sale, place).lost += if restock { paid } else { units };
        }
        if restock {
            let sale = sale.filter(|sale| !self.sales[*sale].ended);
            *self.free(sale, place) += units - paid;
        } else {
            self.note_traffic(place, paid - units);
        }
    }

    pub fn note_traffic(&mut self, place: &Place, delta: i64) {
        let tick = 2 * self.times.len();
        self.shelf(place).traffic.push((tick, delta));
        self.shelf(place).on_hand += delta;
    }

    /// Brings the other figures in line with a change of `on_hand`.
    fn absorb(&mut self, place: &Place, delta: i64, are_new: bool) {
        let shelf = self.shelves.get_mut(place).unwrap();
        let mut sales: Vec<_> = self.sales.values_mut().filter(|sale| !sale.ended).collect();
        sales.sort_by_key(|sale| (sale.fields["starts_at"].is_string(), sale.made_at));
        let pools = sales.into_iter().filter_map(|sale| sale.pools.get_mut(place));
        if delta >= 0 {
            let paid = delta.min(shelf.shortfall);
            let mut left = delta - paid;
            for pool in pools.filter(|_| are_new) {
                let units = left.min(pool.lost);
                (pool.lost, pool.available, left) = (pool.lost - units, pool.available + units, left - units);
            }
            (shelf.shortfall, shelf.available) = (shelf.shortfall - paid, shelf.available + left);
            return;
        }
        let mut missing = -delta;
        let mut drain = |free: &mut i64| {
            let units = missing.min(*free);
            (missing, *free) = (missing - units, *free - units);
            units
        };
        drain(&mut shelf.available);
        for pool in pools.rev() {
            pool.lost += drain(&mut pool.available);
        }
        shelf.shortfall += missing;
    }

    fn adjust(&mut self, changes: BTreeMap<Place, i64>, force: bool, are_new: bool) -> Result<(), &'static str> {
        let names: Cart = changes.keys().map(|(sku, location)| (sku.clone(), Some(location.clone()), 0)).collect();
        self.check_names(&names, None)?;
        for (place, delta) in changes {
            let shelf = self.shelf(&place);
            require(-delta <= if force { shelf.on_hand } else { shelf.available }, "insufficient_stock")?;
            self.note_traffic(&place, delta);
            self.absorb(&place, delta, are_new);
        }
        Ok(())
    }

    fn count(&mut self, place: &Place, counted: i64, as_of: &Value) -> Result<(), &'static str> {
        let tick = self.times.iter().position(|time| as_of == time).map_or(2 * self.times.len(), |step| 2 * step + 1);
        let shelf = self.shelf(place);
        require(tick >= shelf.counted_at, "stale_count")?;
        let since: i64 = shelf.traffic.iter().filter(|(at, _)| *at > tick).map(|(_, delta)| delta).sum();
        let delta = (counted + since).max(0) - shelf.on_hand;
        (shelf.counted_at, shelf.on_hand) = (tick, shelf.on_hand + delta);
        self.absorb(place, delta, true);
        Ok(())
    }

    fn put_sale(&mut self, args: &Value) -> Result<(), &'static str> {
        let (name, items) = (text(&args["sale"]), list(&args["items"]));
        let is_new = !self.sales.contains_key(&name);
        require(!is_new || !items.is_empty(), "invalid_request")?;
        self.check_names(&cart(&args["items"]), None)?;
        let fields = [("starts_at", Value::Null), ("ends_at", Value::Null), ("limit_per_buyer", json!(1))].into();
        let sale =
            self.sales.entry(name.clone()).or_insert(Sale { fields, made_at: self.times.len(), ..Sale::default() });
        // Only a sale that was made with its end in the past has one, and that has taken no request.
        let mut former = Cart::new();
        if sale.fields["ends_at"].is_string() && args.get("ends_at") == Some(&Value::Null) {
            sale.ended = false;
            for ((sku, location), pool) in &mut sale.pools {
                former.push((sku.clone(), Some(location.clone()), std::mem::take(&mut pool.quantity)));
            }
        }
        let (before, ended) = (sale.fields.clone(), sale.ended);
        for (field, value) in &mut sale.fields {
            *value = args.get(field).unwrap_or(value).clone();
        }
        let ends = sale.fields["ends_at"].is_string();
        require(!ends || sale.fields["starts_at"].is_null(), "invalid_request")?;
        require(!ends || is_new || ended, "invalid_request")?;
        require(!ended || sale.fields == before, "sale_ended")?;

        for item in items {
            let (sku, location) = (text(&item["sku"]), maybe(&item["location"]));
            let sale = self.sales.get_mut(&name).unwrap();
            let pools = sale.pools.iter().filter(|(at, _)| at.0 == sku && location.as_ref().is_none_or(|l| *l == at.1));
            let change = item["quantity"].as_i64().unwrap() - pools.map(|(_, pool)| pool.quantity).sum::<i64>();
            let old_limit = sale.item_limits.get(&sku).copied();
            let limit = item.get("limit_per_buyer").map_or(old_limit.flatten(), Value::as_i64);
            if ended {
                require(change == 0 && old_limit.is_none_or(|old| old == limit), "sale_ended")?;
                continue;
            }
            sale.item_limits.insert(sku.clone(), limit);
            former.retain(|line| line.0 != sku || (location.is_some() && location != line.1));
            self.set_aside(&name, (sku, location, change))?;
        }
        former.into_iter().try_for_each(|line| self.set_aside(&name, line))?;
        if ends {
            self.end_sale(&name)?;
        }
        Ok(())
    }

    fn set_aside(&mut self, sale: &str, line: (String, Option<String>, i64)) -> Result<(), &'static str> {
        let (sku, location, change) = line;
        let (from, to) = if change > 0 { (None, Some(sale)) } else { (Some(sale), None) };
        for (place, units) in self.take(from, &(sku, location, change.abs())).ok_or("insufficient_stock")? {
            *self.free(to, &place) += units;
            self.pool(sale, &place).quantity += units * change.signum();
        }
        Ok(())
    }

    fn end_sale(&mut self, name: &str) -> Outcome {
        let sale = self.sales.get_mut(name).ok_or("not_found")?;
        for (place, pool) in &mut sale.pools {
            self.shelves.entry(place.clone()).or_default().available += std::mem::take(&mut pool.available);
        }
        Ok(std::mem::replace(&mut sale.ended, true))
    }
}
