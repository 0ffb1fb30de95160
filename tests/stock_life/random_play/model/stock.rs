//! The model's items and their units.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Checked, Makeup, Model, Outcome, Place, Source, list, require, text};

#[derive(Clone, Default)]
pub struct Shelf {
    pub on_hand: i64,
    pub available: i64,
    pub shortfall: i64,
    counted_at: usize,
    /// Changes of `on_hand` other than counts, with their ticks.
    traffic: Vec<(usize, i64)>,
}

impl Model {
    pub(super) fn change_stock(&mut self, function: &str, args: &Value) -> Outcome {
        let (sku, number) = (text(&args["sku"]), |field: &str| args[field].as_i64().unwrap());
        let (here, force) = ((sku.clone(), text(&args["location"])), args["force"] == true);
        if matches!(function, "adjust" | "transfer" | "count") {
            require(self.items.contains_key(&sku), "not_found")?;
            require(!self.kits.contains_key(&sku), "invalid_request")?;
        }
        match function {
            "put_item" => self.put_item(sku, args)?,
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
                self.check_places(&[(sku, Some(here.1.clone()))])?;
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
            other => panic!("{other} is not about stock"),
        }
        Ok(false)
    }

    fn put_item(&mut self, sku: String, args: &Value) -> Checked {
        let stopped = self.items.entry(sku.clone()).or_default();
        *stopped = args["stopped"].as_bool().unwrap_or(*stopped);
        let mut makeup = Makeup::new();
        for component in list(&args["components"]) {
            *makeup.entry(text(&component["sku"])).or_default() += component["quantity"].as_i64().unwrap();
        }
        if makeup.is_empty() {
            return Ok(());
        }
        require(makeup.keys().all(|part| self.items.contains_key(part)), "unknown_item")?;
        require(makeup.keys().all(|part| *part != sku && !self.kits.contains_key(part)), "invalid_request")?;
        self.kits.insert(sku, makeup);
        Ok(())
    }

    pub(super) fn check_places(&self, places: &[(String, Option<String>)]) -> Checked {
        require(places.iter().all(|place| self.items.contains_key(&place.0)), "unknown_item")?;
        self.check_locations(places.iter().flat_map(|place| &place.1))
    }

    pub(super) fn check_locations<'a>(&self, mut names: impl Iterator<Item = &'a String>) -> Checked {
        require(names.all(|name| self.priorities.contains_key(name)), "unknown_location")
    }

    pub(super) fn shelf(&mut self, place: &Place) -> &mut Shelf {
        self.shelves.entry(place.clone()).or_default()
    }

    /// The untaken units of a sale, or of ordinary stock.
    pub(super) fn free(&mut self, source: &Source, place: &Place) -> &mut i64 {
        match source {
            Some(sale) => &mut self.pool(sale, place).available,
            None => &mut self.shelf(place).available,
        }
    }

    /// The places of an item, or the one that is named, the best first.
    pub(super) fn places(&self, sku: &str, location: &Option<String>) -> Vec<Place> {
        let mut names: Vec<_> = self.priorities.iter().map(|(name, priority)| (*priority, name.clone())).collect();
        names.sort();
        names.retain(|(_, name)| location.as_ref().is_none_or(|location| location == name));
        names.into_iter().map(|(_, name)| (sku.into(), name)).collect()
    }

    /// Takes from the first location that has enough, else from several.
    pub(super) fn take(
        &mut self,
        source: &Source,
        sku: &str,
        location: &Option<String>,
        mut wanted: i64,
    ) -> Option<Vec<(Place, i64)>> {
        let mut places = self.places(sku, location);
        if let Some(whole) = places.iter().position(|place| *self.free(source, place) >= wanted) {
            places.drain(..whole);
        }
        let mut taken = Vec::new();
        for place in places {
            let units = wanted.min(*self.free(source, &place));
            *self.free(source, &place) -= units;
            wanted -= units;
            taken.extend((units > 0).then_some((place, units)));
        }
        (wanted == 0).then_some(taken)
    }

    /// Units come back: to shortfall, ordinary ones first, then to their sale if it sells them, else to ordinary stock.
    pub(super) fn give_back(&mut self, mut freed: Vec<(Source, Place, i64)>, restock: bool) {
        freed.sort();
        for (source, place, units) in freed {
            let paid = units.min(self.shelf(&place).shortfall);
            self.shelf(&place).shortfall -= paid;
            if let Some(sale) = &source {
                self.pool(sale, &place).lost += if restock { paid } else { units };
            }
            if restock {
                self.note(
                    "frees a withdrawn item",
                    source.iter().any(|sale| self.sales[sale].terms_of(&place.0).withdrawn),
                );
                let source = source.filter(|sale| self.sales[sale].sells(&place.0));
                *self.free(&source, &place) += units - paid;
            } else {
                self.note_traffic(&place, paid - units);
            }
        }
    }

    pub(super) fn note_traffic(&mut self, place: &Place, delta: i64) {
        let tick = 2 * self.times.len();
        self.shelf(place).traffic.push((tick, delta));
        self.shelf(place).on_hand += delta;
    }

    /// Brings the other figures in line with a change of `on_hand`.
    fn absorb(&mut self, place: &Place, delta: i64, are_new: bool) {
        let shelf = self.shelves.get_mut(place).unwrap();
        let mut sales: Vec<_> = self.sales.values_mut().filter(|sale| sale.sells(&place.0)).collect();
        sales.sort_by_key(|sale| sale.turn());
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

    fn adjust(&mut self, changes: BTreeMap<Place, i64>, force: bool, are_new: bool) -> Checked {
        let names: Vec<_> = changes.keys().map(|(sku, location)| (sku.clone(), Some(location.clone()))).collect();
        self.check_places(&names)?;
        for (place, delta) in changes {
            let shelf = self.shelf(&place);
            require(-delta <= if force { shelf.on_hand } else { shelf.available }, "insufficient_stock")?;
            self.note_traffic(&place, delta);
            self.absorb(&place, delta, are_new);
        }
        Ok(())
    }

    fn count(&mut self, place: &Place, counted: i64, as_of: &Value) -> Checked {
        let tick = self.times.iter().position(|time| as_of == time).map_or(2 * self.times.len(), |step| 2 * step + 1);
        let shelf = self.shelf(place);
        require(tick >= shelf.counted_at, "stale_count")?;
        let since: i64 = shelf.traffic.iter().filter(|(at, _)| *at > tick).map(|(_, delta)| delta).sum();
        let delta = (counted + since).max(0) - shelf.on_hand;
        (shelf.counted_at, shelf.on_hand) = (tick, shelf.on_hand + delta);
        self.absorb(place, delta, true);
        Ok(())
    }
}
