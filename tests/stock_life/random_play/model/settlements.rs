//! Fulfilments, refunds and returns.

use serde_json::{Value, json};

use super::carts::{Line, Tally, Wanted, cart};
use super::orders::Order;
use super::{Checked, Model, Outcome, Place, Source, list, maybe, require};

impl Tally {
    fn left_to(&self, function: &str) -> i64 {
        match function {
            "take_return" => self.fulfilled - self.returned,
            _ => self.unshipped(),
        }
    }

    /// Settles as many of these as are left, and answers how many that is.
    fn settle(&mut self, function: &str, wanted: i64) -> i64 {
        let units = wanted.min(self.left_to(function));
        match function {
            "refund" => self.refunded += units,
            "take_return" => self.returned += units,
            _ => self.fulfilled += units,
        }
        units
    }
}

/// Units of a source, where they were kept, and where they leave or come back.
type Settled = (Source, Place, Place, i64);

/// A kit's components all move with it.
fn settle_parts(line: &mut Line, function: &str, count: i64, location: &Option<String>) -> Vec<Settled> {
    let mut settled = Vec::new();
    for (sku, each) in line.recipe() {
        let mut wanted = count * each;
        for part in line.parts.iter_mut().filter(|part| part.place.0 == sku) {
            let units = part.tally.settle(function, wanted);
            let at = (sku.clone(), location.clone().unwrap_or(part.place.1.clone()));
            settled.extend((units > 0).then(|| (line.sale.clone(), part.place.clone(), at, units)));
            wanted -= units;
        }
    }
    settled
}

/// The lines that name their source, and those that do not.
fn wishes(order: &Order, function: &str, args: &Value) -> [Vec<Wanted>; 2] {
    if args["lines"].is_null() {
        let rest = |line: &Line| {
            let quantity = line.tally.left_to(function);
            Wanted { sku: line.sku.clone(), sale: line.sale.clone(), location: line.location(), quantity }
        };
        return [order.lines.iter().map(rest).collect(), Vec::new()];
    }
    let mut lines = list(&args["lines"]).to_vec();
    if args["location"].is_string() {
        lines.iter_mut().for_each(|line| line["location"] = args["location"].clone());
    }
    let (named, others): (Vec<_>, Vec<_>) = lines.into_iter().partition(|line| line.get("sale").is_some());
    [cart(&json!(named), &None), cart(&json!(others), &order.sale)]
}

impl Model {
    pub(super) fn settle(&mut self, order: &mut Order, function: &str, args: &Value) -> Outcome {
        require(order.state == "confirmed", "wrong_state")?;
        let settled = self.spread(order, function, args)?;
        self.move_settled(function, settled, args["restock"] != false)?;
        self.note_cart(order);
        self.note("restore_limit", args["restore_limit"] == true && !order.entered.is_empty());
        order.history.push(match function {
            "refund" => "refunded",
            "take_return" => "returned",
            _ => "fulfilled",
        });
        Ok(false)
    }

    pub(super) fn restore_limit(&mut self, order: &mut Order) -> Outcome {
        require(order.state == "confirmed", "wrong_state")?;
        let mut is_repeat = true;
        for line in &mut order.lines {
            let all = line.tally.refunded + line.tally.returned;
            is_repeat &= std::mem::replace(&mut line.restored, all) == all;
        }
        order.history.extend((!is_repeat).then_some("limit_restored"));
        Ok(is_repeat)
    }

    /// Books the call on the order's lines, and moves nothing.
    pub(super) fn spread(&mut self, order: &mut Order, function: &str, args: &Value) -> Checked<Vec<Settled>> {
        let location = maybe(&args["location"]);
        let in_lines: Vec<_> = list(&args["lines"]).iter().flat_map(|line| maybe(&line["location"])).collect();
        self.check_locations(in_lines.iter().chain(&location))?;

        // Lines that name a source go first. The others take from the order's own sale, then from any.
        let mut wishes = wishes(order, function, args);
        let mut settled = Vec::new();
        for (which, any_source) in [(0, false), (1, false), (1, true)] {
            for anywhere in [false, true] {
                for wanted in &mut wishes[which] {
                    for line in order.lines.iter_mut().filter(|line| line.sku == wanted.sku) {
                        if (any_source || line.sale == wanted.sale) && (anywhere || line.location() == wanted.location)
                        {
                            let count = line.tally.settle(function, wanted.quantity);
                            wanted.quantity -= count;
                            line.restored += if args["restore_limit"] == true { count } else { 0 };
                            settled.extend(settle_parts(
                                line,
                                function,
                                count,
                                &location.clone().or(wanted.location.clone()),
                            ));
                        }
                    }
                }
            }
        }
        let is_met = wishes.iter().flatten().all(|wanted| wanted.quantity == 0);
        require(is_met && !settled.is_empty(), "exceeds_purchase")?;
        self.note("a line that names its source", args["lines"].is_array() && !wishes[0].is_empty());
        self.note("a kit by its SKU", wishes[1].iter().any(|wanted| self.kits.contains_key(&wanted.sku)));
        Ok(settled)
    }

    fn move_settled(&mut self, function: &str, settled: Vec<Settled>, restock: bool) -> Checked {
        let mut freed = Vec::new();
        for (source, kept_at, at, units) in settled {
            if function == "refund" {
                freed.push((source, kept_at, units));
            } else if function == "fulfill" {
                self.note_traffic(&at, -units);
                if at != kept_at {
                    self.shelf(&at).available -= units;
                    freed.push((None, kept_at, units));
                }
                require(self.shelf(&at).on_hand >= 0 && self.shelf(&at).available >= 0, "insufficient_stock")?;
            } else if restock {
                self.check_places(&[(at.0.clone(), Some(at.1.clone()))])?;
                self.note_traffic(&at, units);
                freed.push((None, at, units));
            }
        }
        self.give_back(freed, restock);
        Ok(())
    }
}
