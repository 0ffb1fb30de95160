//! The model's sales: their terms, and the units that they set aside.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::codes::Code;
use super::{Checked, Model, Outcome, Place, list, maybe, require, text};

/// A sale's times lie decades from the present, so this may stand for it.
const NOW: &str = "2500";

pub fn has_passed(time: &Value) -> bool {
    time.as_str().is_some_and(|time| time <= NOW)
}

/// Units of an item, at one location or in all.
pub type Share = (String, Option<String>, i64);

#[derive(Clone, Default)]
pub struct Pool {
    pub quantity: i64,
    pub available: i64,
    pub lost: i64,
}

/// What a sale says of an item or a kit.
#[derive(Clone, Default, PartialEq)]
pub struct Terms {
    pub limit: Value,
    pub group: Value,
    pub metadata: Value,
    pub component_only: bool,
    pub withdrawn: bool,
}

#[derive(Clone, Default)]
pub struct Sale {
    /// `ends_at` is always in the past.
    pub fields: BTreeMap<&'static str, Value>,
    pub items: BTreeSet<String>,
    pub kits: BTreeSet<String>,
    pub(super) terms: BTreeMap<String, Terms>,
    pub limits: BTreeSet<String>,
    pub codes: BTreeMap<String, Code>,
    pub pools: BTreeMap<Place, Pool>,
    /// What it is to take at `allocate_at`, until it has.
    pub plans: Option<Vec<Share>>,
    /// How often it has got less than it planned.
    pub fell_short: usize,
    pub paused: bool,
    pub ended: bool,
    pub has_taken_requests: bool,
    made_at: usize,
}

impl Sale {
    fn new(made_at: usize) -> Self {
        let unset = ["starts_at", "ends_at", "presale_at", "allocate_at", "limit_per_group"];
        let set = [
            ("mode", json!("instant")),
            ("limit_per_buyer", json!(1)),
            ("hold_seconds", json!(900)),
            ("code_required", json!(false)),
        ];
        Self {
            fields: unset.map(|field| (field, Value::Null)).into_iter().chain(set).collect(),
            made_at,
            ..Self::default()
        }
    }

    pub fn state(&self) -> &'static str {
        match (self.ended, self.paused, self.has_started()) {
            (true, ..) => "ended",
            (_, true, _) => "paused",
            (.., false) => "scheduled",
            _ => "open",
        }
    }

    pub fn has_started(&self) -> bool {
        self.fields["starts_at"].is_null() || has_passed(&self.fields["starts_at"])
    }

    /// Sales that start earlier lose units later.
    pub fn turn(&self) -> (String, usize) {
        (maybe(&self.fields["starts_at"]).unwrap_or(NOW.into()), self.made_at)
    }

    pub fn hold_hours(&self) -> i64 {
        self.fields["hold_seconds"].as_i64().unwrap() / 3600
    }

    pub fn terms_of(&self, sku: &str) -> Terms {
        self.terms.get(sku).cloned().unwrap_or_default()
    }

    pub fn planned(&self, sku: &str) -> i64 {
        self.plans.iter().flatten().filter(|plan| plan.0 == sku && !self.ended).map(|plan| plan.2).sum()
    }

    fn has_terms_of(&self, other: &Sale) -> bool {
        (&self.fields, &self.limits, &self.kits) == (&other.fields, &other.limits, &other.kits)
            && self.items.iter().chain(&self.kits).all(|sku| self.terms_of(sku) == other.terms_of(sku))
    }

    fn put_terms(&mut self, entry: &Value) -> Checked {
        let sku = text(&entry["sku"]);
        require(self.items.contains(&sku) || self.kits.contains(&sku), "invalid_request")?;
        let terms = self.terms.entry(sku).or_default();
        let fields =
            [("limit_per_buyer", &mut terms.limit), ("group", &mut terms.group), ("metadata", &mut terms.metadata)];
        for (field, value) in fields {
            *value = entry.get(field).unwrap_or(value).clone();
        }
        terms.component_only = entry["component_only"].as_bool().unwrap_or(terms.component_only);
        terms.withdrawn = entry["withdrawn"].as_bool().unwrap_or(terms.withdrawn);
        Ok(())
    }
}

fn names(values: &Value) -> BTreeSet<String> {
    list(values).iter().map(text).collect()
}

impl Model {
    pub(super) fn sale(&mut self, name: &str) -> &mut Sale {
        self.sales.get_mut(name).unwrap()
    }

    pub(super) fn pool(&mut self, sale: &str, place: &Place) -> &mut Pool {
        self.sale(sale).pools.entry(place.clone()).or_default()
    }

    pub(super) fn put_sale(&mut self, name: &str, args: &Value) -> Checked {
        let (entries, is_new) = (list(&args["items"]), !self.sales.contains_key(name));
        require(!is_new || !entries.is_empty(), "invalid_request")?;
        let places: Vec<_> = entries.iter().map(|entry| (text(&entry["sku"]), maybe(&entry["location"]))).collect();
        self.check_places(&places)?;
        let sale = self.sales.entry(name.into()).or_insert(Sale::new(self.times.len()));
        let mut former = Vec::new();
        if sale.fields["ends_at"].is_string() && args.get("ends_at") == Some(&Value::Null) && !sale.has_taken_requests {
            sale.ended = false;
            let is_on_sale = |sku: &String| sale.terms.get(sku).is_none_or(|terms| !terms.withdrawn);
            for ((sku, location), pool) in
                sale.pools.iter_mut().filter(|(at, pool)| pool.quantity > 0 && is_on_sale(&at.0))
            {
                former.push((sku.clone(), Some(location.clone()), std::mem::take(&mut pool.quantity)));
            }
        }
        let before = sale.clone();
        for (field, value) in &mut sale.fields {
            *value = args.get(field).unwrap_or(value).clone();
        }
        let [starts, presale, ends] = ["starts_at", "presale_at", "ends_at"].map(|field| maybe(&sale.fields[field]));
        require(ends.is_none() || (starts.is_none() && (is_new || before.ended)), "invalid_request")?;
        require(presale.is_none() || presale < starts, "invalid_request")?;
        self.put_limits(name, &args["limits"])?;
        former.extend(self.put_allocation(name, &before, presale.or(starts).unwrap_or(NOW.into()), is_new)?);

        for entry in entries.iter().filter(|entry| entry["withdrawn"] == false) {
            self.offer_again(name, &text(&entry["sku"]));
        }
        for (entry, (sku, location)) in entries.iter().zip(places) {
            let Some(quantity) = entry["quantity"].as_i64() else { continue };
            former.retain(|share| share.0 != sku || (location.is_some() && location != share.1));
            self.put_quantity(name, (sku, location, quantity))?;
        }
        former.into_iter().try_for_each(|share| self.put_quantity(name, share))?;
        self.put_kits(name, &args["kits"])?;
        entries.iter().try_for_each(|entry| self.sale(name).put_terms(entry))?;
        require(!before.ended || self.sales[name].has_terms_of(&before), "sale_ended")?;
        self.hand_back_withdrawn(name);

        if has_passed(&self.sales[name].fields["allocate_at"]) && !before.ended {
            self.allocate(name);
        }
        let sale = &self.sales[name];
        self.note("a presale", has_passed(&sale.fields["presale_at"]) && !sale.has_started());
        if ends.is_some() {
            self.end_sale(name)?;
        }
        Ok(())
    }

    fn put_limits(&mut self, name: &str, limits: &Value) -> Checked {
        for limit in names(limits) {
            require(self.limits.contains_key(&limit), "unknown_limit")?;
            require(!self.sales[name].has_taken_requests || self.sales[name].limits.contains(&limit), "wrong_state")?;
        }
        if limits.is_array() {
            self.sale(name).limits = names(limits);
        }
        Ok(())
    }

    fn put_kits(&mut self, name: &str, kits: &Value) -> Checked {
        let sale = self.sales.get_mut(name).unwrap();
        for kit in names(kits) {
            require(self.kits[&kit].keys().all(|sku| sale.items.contains(sku)), "invalid_request")?;
        }
        if kits.is_array() {
            sale.kits = names(kits);
            sale.terms.retain(|sku, _| sale.items.contains(sku) || sale.kits.contains(sku));
        }
        Ok(())
    }

    /// A sale has its units by the time that it opens. Answers those that it gives up, to wait for them instead.
    fn put_allocation(&mut self, name: &str, before: &Sale, opens: String, is_new: bool) -> Checked<Vec<Share>> {
        let sale = self.sale(name);
        let Some(time) = maybe(&sale.fields["allocate_at"]) else { return Ok(Vec::new()) };
        let is_changed = before.fields["allocate_at"] != time;
        require(!is_changed || time <= opens, "invalid_request")?;
        if sale.plans.is_some() {
            sale.fields.insert("allocate_at", json!(time.min(opens)));
        } else if is_changed && (is_new || *time > *NOW) {
            require(!sale.has_taken_requests, "wrong_state")?;
            require(!sale.ended, "sale_ended")?;
            let pools = sale.pools.iter().filter(|(_, pool)| pool.available > 0);
            let shares: Vec<Share> =
                pools.map(|(at, pool)| (at.0.clone(), Some(at.1.clone()), pool.available)).collect();
            shares.iter().try_for_each(|share| self.put_quantity(name, (share.0.clone(), share.1.clone(), 0)))?;
            self.sale(name).plans = Some(Vec::new());
            return Ok(shares);
        }
        Ok(Vec::new())
    }

    fn put_quantity(&mut self, name: &str, (sku, location, quantity): Share) -> Checked {
        let sale = self.sale(name);
        let pools = sale.pools.iter().filter(|(at, _)| at.0 == sku && location.iter().all(|name| *name == at.1));
        let change = quantity - pools.map(|(_, pool)| pool.quantity).sum::<i64>();
        let is_new = sale.items.insert(sku.clone());
        if sale.terms_of(&sku).withdrawn {
            return require(change == 0, if sale.ended { "sale_ended" } else { "wrong_state" });
        }
        require(!sale.ended || (change == 0 && !is_new && sale.plans.is_none()), "sale_ended")?;
        let Some(plans) = &mut sale.plans else { return self.resize(name, (sku, location, change)) };
        plans.retain(|plan| plan.0 != sku || (plan.1.is_some() && location.is_some() && plan.1 != location));
        plans.push((sku, location, quantity));
        self.note("planned", true);
        Ok(())
    }

    pub(super) fn resize(&mut self, sale: &str, (sku, location, change): Share) -> Checked {
        let (from, to) = if change > 0 { (None, Some(sale.into())) } else { (Some(sale.into()), None) };
        for (place, units) in self.take(&from, &sku, &location, change.abs()).ok_or("insufficient_stock")? {
            *self.free(&to, &place) += units;
            self.pool(sale, &place).quantity += units * change.signum();
        }
        Ok(())
    }

    fn allocate(&mut self, name: &str) {
        let Some(plans) = self.sale(name).plans.take() else { return };
        let mut is_short = false;
        for (sku, location, quantity) in plans {
            let there: i64 = self.places(&sku, &location).iter().map(|place| self.shelf(place).available).sum();
            is_short |= there < quantity;
            self.resize(name, (sku, location, quantity.min(there))).unwrap();
        }
        self.sale(name).fell_short += usize::from(is_short);
        self.cases.insert(if is_short { "allocated short" } else { "allocated" });
    }

    pub(super) fn end_sale(&mut self, name: &str) -> Outcome {
        self.note("with holds", self.orders.values().any(|order| order.state == "held" && order.has_line_in(name)));
        let sale = self.sales.get_mut(name).ok_or("not_found")?;
        for (place, pool) in &mut sale.pools {
            self.shelves.entry(place.clone()).or_default().available += std::mem::take(&mut pool.available);
        }
        Ok(std::mem::replace(&mut sale.ended, true))
    }

    /// Where an ended sale has taken back more than it gave at a location, its quantity moves there from the others.
    pub(super) fn gather_handed_back(&mut self) {
        let ended = self.sales.iter().filter(|(_, sale)| sale.ended);
        for (name, sale) in ended.map(|(name, sale)| (name.clone(), sale.clone())).collect::<Vec<_>>() {
            for needy in self.shelves.keys().cloned().collect::<Vec<_>>() {
                let mut missing = -self.handed_back(&name, &needy);
                for place in sale.pools.keys().filter(|place| place.0 == needy.0) {
                    if missing > 0 {
                        let moved = missing.min(self.handed_back(&name, place)).max(0);
                        self.pool(&name, place).quantity -= moved;
                        self.pool(&name, &needy).quantity += moved;
                        missing -= moved;
                    }
                }
            }
        }
    }
}
