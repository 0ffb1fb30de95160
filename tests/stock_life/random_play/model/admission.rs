//! Who gets units, and which. The rules come in the order: a block, names, the sales' states, the code, limits, stock.

use serde_json::{Value, json};

use super::carts::{Line, Part, Wanted};
use super::orders::Order;
use super::sales::has_passed;
use super::{Checked, Model, require};

impl Model {
    pub(super) fn admit_new(&mut self, order: &mut Order) -> Checked {
        let cart = order.cart.clone();
        require(!self.blocked.contains(&order.buyer), "forbidden")?;
        self.check_names(order, &cart)?;
        let doors = self.doors(order, &cart);
        let needs = self.with_components(order);
        self.check_open(&needs, |_| order.code.is_some())?;
        self.use_code(order, doors)?;
        self.join_limits(order, &cart);
        self.check_limits(order, &cart)?;
        self.place(order, false)?;
        let sales = cart.iter().flat_map(|line| &line.sale).map(|sale| &self.sales[sale]);
        order.deadline = order.asked_hours.or(sales.clone().map(|sale| sale.hold_hours()).min()).unwrap_or(0);
        let is_presale = sales.clone().any(|sale| !sale.has_started());
        self.note("a presale", is_presale);
        self.note("a code that is ignored", order.code.is_some() && order.uses.is_empty());
        Ok(())
    }

    /// The buyer has paid, so no window or pause stops it. It takes its code's uses again, and does without one that
    /// it cannot have in a sale that has since opened to all.
    pub(super) fn admit_late(&mut self, order: &mut Order) -> Checked {
        let can_use = |sale: &String| self.clone().use_code(&mut order.clone(), vec![sale.clone()]).is_ok();
        let doors: Vec<_> =
            order.uses.iter().filter(|it| self.sales[*it].needs_code() || can_use(it)).cloned().collect();
        let cart = order.cart.clone();
        order.uses.clear();
        let needs = self.with_components(order);
        self.check_places(&needs.iter().map(|need| (need.sku.clone(), need.location.clone())).collect::<Vec<_>>())?;
        self.check_not_stopped(&needs)?;
        self.use_code(order, doors)?;
        self.check_limits(order, &cart)?;
        self.place(order, true)
    }

    /// A line without units, on the terms that the order has for it, else on today's.
    pub(super) fn terms_for(&self, order: &Order, wanted: &Wanted) -> Line {
        let listed = wanted.sale.as_ref().and_then(|sale| self.sales.get(sale));
        let (makeup, metadata) = match order.lines.iter().find(|line| line.is_for(wanted)) {
            Some(line) => (line.makeup.clone(), line.metadata.clone()),
            None => {
                let metadata = listed.map_or(Value::Null, |sale| sale.terms_of(&wanted.sku).metadata);
                (self.kits.get(&wanted.sku).cloned(), metadata)
            }
        };
        Line { sku: wanted.sku.clone(), sale: wanted.sale.clone(), makeup, metadata, ..Line::default() }
    }

    /// The real units that the cart needs, each with the number of its line. Those at a named location go first.
    pub(super) fn needs(&self, order: &Order) -> Vec<(usize, Wanted)> {
        let mut needs = Vec::new();
        for (n, wanted) in order.cart.iter().enumerate() {
            for (sku, each) in self.terms_for(order, wanted).recipe() {
                needs.push((n, Wanted { sku, quantity: each * wanted.quantity, ..wanted.clone() }));
            }
        }
        needs.sort_by_key(|(_, need)| need.location.is_none());
        needs
    }

    fn with_components(&self, order: &Order) -> Vec<Wanted> {
        self.needs(order).into_iter().map(|(_, need)| need).chain(order.cart.clone()).collect()
    }

    /// What an order has already need not be listed any more.
    pub(super) fn check_names(&mut self, order: &Order, growing: &[Wanted]) -> Checked {
        let mut refusals = Vec::new();
        for sale in order.cart.iter().flat_map(|line| &line.sale).chain(&order.sale) {
            refusals.extend((!self.sales.contains_key(sale)).then_some(("unknown_sale", json!({}))));
        }
        for wanted in &order.cart {
            let line = self.terms_for(order, wanted);
            let is_known = match wanted.sale.as_ref().map(|sale| self.sales.get(sale)) {
                None => self.items.contains_key(&wanted.sku),
                Some(None) => continue,
                Some(Some(sale)) => {
                    let has_units = line.recipe().keys().all(|sku| sale.items.contains(sku));
                    let (case, is_listed) = match line.makeup {
                        Some(_) => ("a kit that is not listed", sale.kits.contains(&line.sku)),
                        None => ("component_only", !sale.terms_of(&line.sku).component_only),
                    };
                    let is_hidden = !is_listed && growing.contains(wanted);
                    self.cases.extend((has_units && is_hidden).then_some(case));
                    has_units && !is_hidden && self.items.contains_key(&wanted.sku)
                }
            };
            refusals.extend((!is_known).then_some(("unknown_item", json!({}))));
        }
        self.refuse_any(refusals)?;
        self.check_locations(order.cart.iter().flat_map(|line| &line.location))
    }

    /// Why a sale gives nothing to a request, which may have a code for it.
    pub(super) fn why_closed(&self, sale: &str, has_code: bool) -> Option<&'static str> {
        match self.sales[sale].state() {
            "ended" => Some("sale_ended"),
            "paused" => Some("sale_paused"),
            "scheduled" if !(has_code && has_passed(&self.sales[sale].fields["presale_at"])) => {
                Some("sale_not_started")
            }
            _ => None,
        }
    }

    pub(super) fn check_open(&mut self, lines: &[Wanted], has_code: impl Fn(&String) -> bool) -> Checked {
        let refusal = |sale: &String| Some((self.why_closed(sale, has_code(sale))?, json!({"sale": sale})));
        let refusals = lines.iter().flat_map(|line| &line.sale).filter_map(refusal).collect();
        self.refuse_any(refusals)?;
        self.check_not_stopped(lines)
    }

    fn check_not_stopped(&self, lines: &[Wanted]) -> Checked {
        require(!lines.iter().any(|line| self.items[&line.sku]), "sale_paused")
    }

    /// Gives the order the lines of its cart. With `after_end`, a sale that has ended takes back from ordinary stock
    /// what it handed back, and no more.
    pub(super) fn place(&mut self, order: &mut Order, after_end: bool) -> Checked {
        let mut taken: Vec<Line> = order.cart.iter().map(|wanted| self.terms_for(order, wanted)).collect();
        let needs = self.needs(order);
        for (n, need) in &needs {
            let is_withdrawn = need.sale.iter().any(|sale| self.sales[sale].terms_of(&need.sku).withdrawn);
            self.note("a withdrawn item", is_withdrawn);
            let mut source = need.sale.clone();
            if let Some(sale) = source.take_if(|sale| after_end && self.sales[sale].ended) {
                let alike = needs.iter().filter(|(_, other)| (&other.sku, &other.sale) == (&need.sku, &need.sale));
                let places = self.sales[&sale].pools.keys().filter(|at| at.0 == need.sku);
                let gave: i64 = places.map(|at| self.handed_back(&sale, at)).sum();
                require(!self.sales[&sale].terms_of(&need.sku).withdrawn, "sold_out")?;
                require(alike.map(|(_, other)| other.quantity).sum::<i64>() <= gave, "sold_out")?;
            }
            let line = taken.iter_mut().find(|line| line.is_for(&order.cart[*n])).unwrap();
            for (place, units) in self.take(&source, &need.sku, &need.location, need.quantity).ok_or("sold_out")? {
                line.add_units(place, units);
            }
        }

        order.lines.clear();
        for mut line in taken.into_iter().filter(|line| !line.parts.is_empty()) {
            if line.makeup.is_some() {
                line.tally.quantity = order.cart.iter().filter(|kit| line.is_for(kit)).map(|kit| kit.quantity).sum();
                line.parts.sort_by_key(|part| part.place.0.clone());
                order.lines.push(line);
            } else {
                let alone = |part: &Part| Line { tally: part.tally.clone(), parts: vec![part.clone()], ..line.clone() };
                order.lines.extend(line.parts.iter().map(alone));
            }
        }
        for (name, sale) in &mut self.sales {
            if order.is_in(name) {
                sale.has_taken_requests = true;
                order.entered.insert(name.clone());
            }
        }
        self.note_cart(order);
        Ok(())
    }

    pub(super) fn note_cart(&mut self, order: &Order) {
        let lines = || order.lines.iter();
        let pairs = || lines().flat_map(|a| lines().map(move |b| (a, b)));
        let is_outdated = |line: &Line| {
            line.sale.as_ref().is_some_and(|sale| self.sales[sale].terms_of(&line.sku).metadata != line.metadata)
        };
        let shares = |a: &Line, b: &Line| a.recipe().keys().any(|sku| b.recipe().contains_key(sku));
        let cases = [
            ("two sales", pairs().any(|(a, b)| a.sale.is_some() && a.sale < b.sale)),
            ("a sale and ordinary stock", pairs().any(|(a, b)| a.sale.is_none() && b.sale.is_some())),
            ("one SKU from two sources", pairs().any(|(a, b)| a.sku == b.sku && a.sale != b.sale)),
            ("an ended sale", lines().flat_map(|line| &line.sale).any(|sale| self.sales[sale].ended)),
            ("a kit", lines().any(|line| line.makeup.is_some())),
            ("a kit in a sale", lines().any(|line| line.makeup.is_some() && line.sale.is_some())),
            ("a kit that lies apart", lines().any(|line| line.location().is_none())),
            ("a shared component", pairs().any(|(a, b)| a.sku != b.sku && a.sale == b.sale && shares(a, b))),
            ("a redefined kit", lines().any(|line| line.makeup.as_ref() != self.kits.get(&line.sku))),
            ("metadata as it stood", lines().any(is_outdated)),
            ("a code", !order.uses.is_empty()),
        ];
        self.cases.extend(cases.into_iter().filter(|case| case.1).map(|case| case.0));
    }
}
