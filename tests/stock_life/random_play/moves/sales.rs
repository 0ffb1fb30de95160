//! Calls about sales, their limits and their codes.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Dice, KITS, LIMITS, Move, SKUS, sale_before};
use crate::stock_life::random_play::model::{Model, Sale, text};

const CODES: [&str; 3] = ["VIP-1", "vip-2", "Club"];

fn year(year: u32) -> Value {
    json!(format!("{year}-01-01T00:00:00Z"))
}

impl Dice {
    /// Mostly one that the sale has, and spelt in any way.
    pub(super) fn code(&mut self, sale: Option<&Sale>) -> String {
        let known: Vec<_> = sale.iter().flat_map(|sale| sale.codes.values()).map(|code| text(&code.shown)).collect();
        let code = self.pick(&known).filter(|_| self.chance(90)).unwrap_or_else(|| self.pick(&CODES).unwrap().into());
        self.pick(&[code.to_uppercase(), code.to_lowercase(), code.replace('-', " "), code.replace('-', "")]).unwrap()
    }

    pub(super) fn put_limit(&mut self, name: &str) -> Move {
        ("put_limit", json!({"name": name, "limit_per_buyer": self.pick(&[3, 5, 7, 10])}))
    }

    pub(super) fn sale_move(&mut self, model: &Model, roll: i64) -> Move {
        let mut lacking =
            model.sales.iter().filter(|(_, sale)| sale.needs_code() && !sale.ended && sale.codes.is_empty());
        if let Some((name, _)) = lacking.next_back().filter(|_| roll < 80) {
            return self.create_codes(name);
        }
        let hold = self.order(model, &["held"]).filter(|_| self.chance(50));
        let busy = hold.and_then(|id| model.orders[&id].lines.iter().find_map(|line| line.sale.clone()));
        let name = busy.unwrap_or_else(|| self.sale(model, 3));
        let args = json!({"sale": name});
        match roll {
            0..5 => ("pause_sale", args),
            5..10 => ("resume_sale", args),
            10..21 => ("end_sale", args),
            21..23 => self.create_codes(&name),
            23..29 => {
                let guarded = model.sales.iter().rfind(|(_, sale)| !sale.codes.is_empty()).filter(|_| self.chance(80));
                let name = guarded.map_or(&name, |(name, _)| name);
                ("revoke_code", json!({"sale": name, "code": self.code(model.sales.get(name))}))
            }
            29..35 => {
                let name = self.pick(&LIMITS).unwrap();
                self.put_limit(name)
            }
            35..55 => self.put_sale(model, sale_before(model, 0)),
            55..68 if model.sales.contains_key(&name) => {
                let skus = model.sales[&name].items.iter().chain(&model.sales[&name].kits);
                let prices: Value =
                    skus.map(|sku| json!({"sku": sku, "metadata": {"price": model.times.len()}})).collect();
                ("put_sale", json!({"sale": name, "items": prices}))
            }
            _ => self.put_sale(model, name),
        }
    }

    /// Tops items up, withdraws one, or offers one again.
    pub(super) fn sale_item_move(&mut self, model: &Model, roll: i64) -> Move {
        let withdrawn = model.sales.iter().filter(|(_, sale)| !sale.ended).flat_map(|(name, sale)| {
            SKUS.into_iter().filter(|sku| sale.terms_of(sku).withdrawn).map(|sku| (name.clone(), sku))
        });
        let withdrawn = self.pick(&withdrawn.collect::<Vec<_>>()).filter(|_| roll >= 75 || self.chance(10));
        let open = model.orders.values().flat_map(|order| order.open_lines());
        let taken = open.filter_map(|line| Some((line.sale.clone()?, SKUS.into_iter().find(|sku| line.has(sku))?)));
        let taken = self.pick(&taken.collect::<Vec<_>>()).filter(|_| roll >= 50 && self.chance(70));
        let (name, sku) = withdrawn.or(taken).unwrap_or_else(|| (self.sale(model, 2), self.name(&SKUS)));
        if roll < 50 {
            let skus = [sku].into_iter().chain(self.pick(&SKUS).filter(|other| *other != sku && self.chance(40)));
            let item =
                |sku| json!({"sku": sku, "location": self.location(25), "delta": self.pick(&[-6, -2, -1, 2, 5, 9])});
            return ("top_up", json!({"sale": name, "items": skus.map(item).collect::<Value>()}));
        }
        let mut entry = json!({"sku": sku, "withdrawn": roll < 75});
        if self.chance(if roll < 75 { 15 } else { 75 }) {
            entry["quantity"] = json!(self.number(0, 16));
        }
        ("put_sale", json!({"sale": name, "items": [entry]}))
    }

    fn create_codes(&mut self, sale: &str) -> Move {
        let first = self.number(0, 2) as usize;
        let expires_at = self.pick(&[Value::Null, year(2999)]).filter(|_| self.chance(92)).unwrap_or(year(2002));
        let (codes, max_uses) = (&CODES[first..(first + 2).min(3)], self.pick(&[None, Some(2), Some(3), Some(5)]));
        ("create_codes", json!({"sale": sale, "codes": codes, "max_uses": max_uses, "expires_at": expires_at}))
    }

    /// Sets each field by its own chance.
    fn set_some<const N: usize>(&mut self, object: &mut Value, fields: [(&str, i64, Value); N]) {
        for (field, percent, choices) in fields {
            if self.chance(percent) {
                object[field] = self.pick(choices.as_array().unwrap()).unwrap();
            }
        }
    }

    fn with_terms(&mut self, mut entry: Value, step: usize) -> Value {
        let terms = [
            ("limit_per_buyer", 20, json!([null, 1, 3])),
            ("group", 55, json!(["shoe", "shoe", "hat", null])),
            ("metadata", 60, json!([{"price": step}, {"price": step}, null])),
        ];
        self.set_some(&mut entry, terms);
        entry
    }

    pub(super) fn put_sale(&mut self, model: &Model, name: String) -> Move {
        let (sale, step) = (model.sales.get(&name), model.times.len());
        let (mut args, mut entries) = (json!({"sale": name}), Vec::new());
        let mut skus: BTreeSet<String> = sale.map(|sale| sale.items.clone()).unwrap_or_default();
        for sku in SKUS {
            if self.chance(if sale.is_none() { 85 } else { 45 }) {
                let entry = json!({"sku": sku, "location": self.location(12), "quantity": self.number(0, 16)});
                let mut entry = self.with_terms(entry, step);
                self.set_some(&mut entry, [("component_only", 12, json!([true, false]))]);
                if skus.contains(sku) && entry.get("metadata").is_some() && self.chance(50) {
                    entry.as_object_mut().unwrap().remove("quantity");
                }
                entries.push(entry);
                skus.insert(sku.into());
            }
        }
        if self.chance(if sale.is_none() { 85 } else { 25 }) {
            let can_be_made = |kit: &str| model.kits[kit].keys().all(|sku| skus.contains(sku));
            let kits: Vec<_> =
                KITS.into_iter().filter(|kit| self.chance(if can_be_made(kit) { 80 } else { 5 })).collect();
            let priced =
                kits.first().map(|kit| self.with_terms(json!({"sku": kit, "metadata": {"price": step}}), step));
            entries.extend(priced);
            args["kits"] = json!(kits);
        }
        if !entries.is_empty() {
            args["items"] = json!(entries);
        }
        let limits = json!([["day"], ["day"], ["day"], ["day", "week"], ["week"], [], [self.name(&LIMITS)]]);
        let terms = [
            ("limit_per_buyer", 90, json!([null, null, null, null, 2, 5, 9])),
            ("limit_per_group", 45, json!([null, 1, 3, 6])),
            ("limits", if sale.is_none() { 75 } else { 12 }, limits),
            ("hold_seconds", 80, json!([3600, 7200, 10800])),
            ("code_required", 45, json!([true, true, false])),
        ];
        self.set_some(&mut args, terms);
        for (field, time) in self.times(sale) {
            args[field] = time;
        }
        ("put_sale", args)
    }

    fn times(&mut self, sale: Option<&Sale>) -> Vec<(&'static str, Value)> {
        let (roll, future) = (self.number(0, 99), ("starts_at", year(2999)));
        match (sale, roll) {
            (Some(sale), 0..60) if sale.ended => vec![("ends_at", Value::Null)],
            (Some(sale), 0..40) if sale.plans.is_some() => vec![("allocate_at", year(2000))],
            (Some(sale), 0..40) if !sale.has_started() => vec![("starts_at", year(2003))],
            (None, 40..50) => vec![future, ("allocate_at", year(2997))],
            (None, 50..58) => vec![("allocate_at", year(2000))],
            (None, 58..78) | (_, 78..83) => vec![future, ("presale_at", year(2002))],
            (_, 83..86) => vec![future, ("presale_at", self.pick(&[Value::Null, year(2998)]).unwrap())],
            (_, 86..93) => vec![("starts_at", Value::Null)],
            (_, 93..) => vec![("ends_at", year(2001))],
            _ => Vec::new(),
        }
    }
}
