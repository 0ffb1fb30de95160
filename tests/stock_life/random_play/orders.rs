//! The model's reservations.

use serde_json::{Value, json};

use super::model::{Cart, Model, Outcome, Place, cart, maybe, meaning, require, text};

#[derive(Clone, Default)]
pub struct Line {
    pub place: Place,
    pub quantity: i64,
    pub fulfilled: i64,
    pub refunded: i64,
    pub returned: i64,
    restored: i64,
}

#[derive(Clone, Default)]
pub struct Order {
    pub state: &'static str,
    pub buyer: String,
    pub sale: Option<String>,
    pub lines: Vec<Line>,
    pub payment: Option<String>,
    /// An event for each version.
    pub history: Vec<&'static str>,
    request: Value,
    cart: Cart,
    extended_to: Option<String>,
}

impl Order {
    fn check_version(&self, expected: &Value) -> Result<(), &'static str> {
        let oldest = self.history.iter().rposition(|event| *event == "amended").unwrap_or(0) + 1;
        let fits = |version| (oldest..=self.history.len()).contains(&(version as usize));
        require(expected.as_u64().is_none_or(fits), "stale_version")
    }

    fn check_held(&self) -> Result<(), &'static str> {
        require(self.state != "expired", "expired")?;
        require(self.state == "held", "wrong_state")
    }

    fn enter(&mut self, state: &'static str) {
        self.state = state;
        self.history.push(state);
    }
}

fn units(cart: &Cart, sku: Option<&str>) -> i64 {
    cart.iter().filter(|line| sku.is_none_or(|sku| sku == line.0)).map(|line| line.2).sum()
}

impl Model {
    pub fn change_order(&mut self, function: &str, args: &Value) -> Outcome {
        let id = text(&args["id"]);
        match function {
            "reserve" => return self.reserve(id, args),
            "release_all" => return self.release_all(args),
            "confirm" if !self.orders.contains_key(&id) => {
                let is_spent = |payment: &String| self.orders.values().any(|o| o.payment.as_ref() == Some(payment));
                if let Some(payment) = maybe(&args["payment"]).filter(|payment| !is_spent(payment)) {
                    self.payments.refuse(&payment, &id, "not_found");
                }
            }
            _ => {}
        }
        // Taken out, the order does not count against its own buyer's limit.
        let mut order = self.orders.remove(&id).ok_or("not_found")?;
        let outcome = match (function, order.state) {
            ("confirm", _) => self.confirm(&id, &mut order, args),
            ("release", "confirmed") => Err("wrong_state"),
            ("release", "released") => Ok(true),
            ("release" | "expire", _) => {
                self.end_hold(&mut order, if function == "expire" { "expired" } else { "released" });
                Ok(false)
            }
            ("extend", _) => order.check_held().map(|()| {
                let later = maybe(&args["expires_at"]) > order.extended_to;
                if later {
                    order.extended_to = maybe(&args["expires_at"]);
                    order.history.push("extended");
                }
                !later
            }),
            ("amend", _) => self.amend(&mut order, args),
            _ => self.settle(&mut order, function, args),
        };
        self.orders.insert(id, order);
        outcome
    }

    fn reserve(&mut self, id: String, args: &Value) -> Outcome {
        let request = meaning("reserve", args);
        if let Some(order) = self.orders.get(&id) {
            return require(order.request == request, "idempotency_conflict").map(|()| true);
        }
        let (sale, buyer, cart) = (maybe(&args["sale"]), text(&args["buyer"]), cart(&args["lines"]));
        require(!self.blocked.contains(&buyer), "forbidden")?;
        require(sale.iter().all(|sale| self.sales.contains_key(sale)), "unknown_sale")?;
        let mut order = Order { buyer, sale, request, cart, ..Order::default() };
        self.check_names(&order.cart, order.sale.as_deref())?;
        self.check_open(&order)?;
        self.check_not_stopped(&order, |_| true)?;
        self.check_limits(&order)?;
        self.place(order.sale.clone(), &mut order)?;
        order.enter("held");
        self.orders.insert(id, order);
        Ok(false)
    }

    fn check_open(&self, order: &Order) -> Result<(), &'static str> {
        match order.sale.as_ref().map(|sale| self.sales[sale].state()) {
            Some("ended") => Err("sale_ended"),
            Some("paused") => Err("sale_paused"),
            Some("scheduled") => Err("sale_not_started"),
            _ => Ok(()),
        }
    }

    fn check_not_stopped(&self, order: &Order, is_fresh: impl Fn(&str) -> bool) -> Result<(), &'static str> {
        require(!order.cart.iter().any(|line| self.items[&line.0] && is_fresh(&line.0)), "sale_paused")
    }

    fn check_limits(&self, order: &Order) -> Result<(), &'static str> {
        let Some(sale) = order.sale.as_ref().map(|sale| &self.sales[sale]) else { return Ok(()) };
        let within = |sku: Option<&str>, limit: Option<i64>| {
            let others = self.orders.values().filter(|other| {
                (&other.sale, &other.buyer) == (&order.sale, &order.buyer)
                    && matches!(other.state, "held" | "confirmed")
            });
            let lines = others.flat_map(|other| &other.lines).filter(|line| sku.is_none_or(|sku| sku == line.place.0));
            let used: i64 = lines.map(|line| line.quantity - line.restored).sum();
            limit.is_none_or(|limit| used + units(&order.cart, sku) <= limit)
        };
        require(within(None, sale.fields["limit_per_buyer"].as_i64()), "limit_reached")?;
        require(order.cart.iter().all(|line| within(Some(&line.0), sale.item_limits[&line.0])), "limit_reached")
    }

    fn place(&mut self, pool: Option<String>, order: &mut Order) -> Result<(), &'static str> {
        order.lines.clear();
        for wanted in &order.cart {
            for (place, quantity) in self.take(pool.as_deref(), wanted).ok_or("sold_out")? {
                match order.lines.iter_mut().find(|line| line.place == place) {
                    Some(line) => line.quantity += quantity,
                    None => order.lines.push(Line { place, quantity, ..Line::default() }),
                }
            }
        }
        Ok(())
    }

    fn end_hold(&mut self, order: &mut Order, state: &'static str) {
        for line in order.lines.iter().filter(|_| order.state == "held") {
            self.give_back(order.sale.as_deref(), &line.place, line.quantity, true);
        }
        order.enter(state);
    }

    fn release_all(&mut self, args: &Value) -> Outcome {
        let (sale, buyer) = (maybe(&args["sale"]), maybe(&args["buyer"]));
        require(sale.is_some() || buyer.is_some(), "invalid_request")?;
        require(sale.iter().all(|sale| self.sales.contains_key(sale)), "unknown_sale")?;
        let mut orders = std::mem::take(&mut self.orders);
        let mut holds: Vec<_> = orders.values_mut().filter(|order| order.state == "held").collect();
        holds.retain(|hold| (sale.is_none() || hold.sale == sale) && buyer.iter().all(|buyer| *buyer == hold.buyer));
        holds.sort_by_key(|hold| hold.sale.clone());
        holds.into_iter().for_each(|hold| self.end_hold(hold, "released"));
        self.orders = orders;
        Ok(false)
    }

    pub fn close_pending_payments(&mut self) {
        for (id, order) in &self.orders {
            let code = match order.state {
                "held" => continue,
                "confirmed" => "duplicate_payment",
                "expired" => "expired",
                _ => "wrong_state",
            };
            self.payments.close(id, order.payment.as_ref(), code);
        }
    }

    fn confirm(&mut self, id: &str, order: &mut Order, args: &Value) -> Outcome {
        let implied = self.payments.implied(id).filter(|_| matches!(order.state, "held" | "expired"));
        let payment = maybe(&args["payment"]).or(implied);
        let outcome = self.pay(id, order, payment.clone(), args);
        let Some(payment) = payment else { return outcome };
        match outcome {
            Ok(_) => self.payments.spend(&payment),
            Err(_) if order.state == "confirmed" && order.payment.is_none() => {}
            Err("stale_version") if order.state == "expired" => self.payments.refuse(&payment, id, "expired"),
            Err(code) => self.payments.refuse(&payment, id, code),
        }
        outcome
    }

    fn pay(&mut self, id: &str, order: &mut Order, payment: Option<String>, args: &Value) -> Outcome {
        if order.state == "confirmed" && (payment.is_none() || payment == order.payment) {
            return Ok(true);
        } else if let Some(code) = payment.as_ref().and_then(|payment| self.payments.earlier_refusal(payment, id)) {
            return Err(code);
        } else if order.state == "confirmed" && order.payment.is_none() {
            order.payment = payment;
            order.history.push("payment_attached");
            return Ok(false);
        }
        require(order.state != "confirmed", "duplicate_payment")?;
        require(order.state != "released", "wrong_state")?;
        order.check_version(&args["expected_version"])?;
        if order.state == "expired" {
            require(args["allow_late"] != false, "expired")?;
            require(!self.blocked.contains(&order.buyer), "forbidden")?;
            self.take_late(order).or(Err("expired"))?;
        }
        order.payment = payment;
        order.enter("confirmed");
        Ok(false)
    }

    /// After its end, a sale takes back from ordinary stock what it handed back, and no more.
    fn take_late(&mut self, order: &mut Order) -> Result<(), &'static str> {
        self.check_not_stopped(order, |_| true)?;
        self.check_limits(order)?;
        let Some(sale) = order.sale.clone().filter(|sale| self.sales[sale].ended) else {
            return self.place(order.sale.clone(), order);
        };
        self.place(None, order)?;
        let places: Vec<Place> = self.sales[&sale].pools.keys().cloned().collect();
        for line in &order.lines {
            let mut missing = line.quantity - self.handed_back(&sale, &line.place);
            for place in places.iter().filter(|place| place.0 == line.place.0) {
                let wanted_there = order.lines.iter().find(|line| line.place == *place).map_or(0, |line| line.quantity);
                let moved = missing.min(self.handed_back(&sale, place) - wanted_there).max(0);
                self.pool(&sale, place).quantity -= moved;
                self.pool(&sale, &line.place).quantity += moved;
                missing -= moved;
            }
            require(missing <= 0, "sold_out")?;
        }
        Ok(())
    }

    fn amend(&mut self, order: &mut Order, args: &Value) -> Outcome {
        let old = std::mem::replace(&mut order.cart, cart(&args["lines"]));
        let same = old == order.cart;
        if same && order.history.contains(&"amended") && matches!(order.state, "held" | "confirmed") {
            return Ok(true);
        }
        order.check_held()?;
        order.check_version(&args["expected_version"])?;
        if same {
            return Ok(true);
        }
        // What is closed to the buyer gives no fresh units, not even at another location.
        let (own, pool) = (order.lines.clone(), order.sale.clone());
        let mut on_own_units = self.clone();
        on_own_units.shelves.values_mut().for_each(|shelf| shelf.available = 0);
        on_own_units.sales.values_mut().flat_map(|sale| sale.pools.values_mut()).for_each(|pool| pool.available = 0);
        for line in &own {
            *on_own_units.free(pool.as_deref(), &line.place) += line.quantity;
            *self.free(pool.as_deref(), &line.place) += line.quantity;
        }
        let mut before = on_own_units.clone();
        let fresh: Vec<&str> = order
            .cart
            .iter()
            .filter(|line| on_own_units.take(pool.as_deref(), line).is_none())
            .map(|line| &*line.0)
            .collect();
        let is_blocked = self.blocked.contains(&order.buyer);
        require(fresh.is_empty() || !is_blocked, "forbidden")?;
        self.check_names(&order.cart, order.sale.as_deref())?;
        let open = self.check_open(order);
        if !fresh.is_empty() {
            open?;
            self.check_not_stopped(order, |sku| fresh.contains(&sku))?;
        }
        if order.cart.iter().any(|line| units(&order.cart, Some(&line.0)) > units(&old, Some(&line.0))) {
            self.check_limits(order)?;
        }

        // The cart may keep its own units. Only those that it leaves come back.
        let is_closed = |place: &&Place| is_blocked || open.is_err() || self.items.get(&place.0) == Some(&true);
        let closed: Vec<Place> = self.shelves.keys().filter(is_closed).cloned().collect();
        let withheld: Vec<i64> = (closed.iter())
            .map(|place| *self.free(pool.as_deref(), place) - *before.free(pool.as_deref(), place))
            .collect();
        closed.iter().zip(&withheld).for_each(|(place, units)| *self.free(pool.as_deref(), place) -= units);
        self.place(pool.clone(), order)?;
        closed.iter().zip(&withheld).for_each(|(place, units)| *self.free(pool.as_deref(), place) += units);
        for line in own {
            let kept = order.lines.iter().find(|kept| kept.place == line.place).map_or(0, |kept| kept.quantity);
            let left = (line.quantity - kept).max(0);
            *self.free(pool.as_deref(), &line.place) -= left;
            self.give_back(pool.as_deref(), &line.place, left, true);
        }
        order.history.push("amended");
        Ok(false)
    }

    fn settle(&mut self, order: &mut Order, function: &str, args: &Value) -> Outcome {
        require(order.state == "confirmed", "wrong_state")?;
        let mut wanted = cart(&args["lines"]);
        let location = maybe(&args["location"]);
        let mut named = wanted.iter().flat_map(|line| &line.1).chain(&location);
        require(named.all(|name| self.priorities.contains_key(name)), "unknown_location")?;
        if location.is_some() {
            wanted = cart(
                &wanted.iter().map(|line| json!({"sku": line.0, "location": location, "quantity": line.2})).collect(),
            );
        }

        let left_of = |line: &Line| match function {
            "take_return" => line.fulfilled - line.returned,
            _ => line.quantity - line.fulfilled - line.refunded,
        };
        let mut left: Vec<i64> = order.lines.iter().map(left_of).collect();
        if wanted.is_empty() {
            let rest = order.lines.iter().zip(&left);
            wanted = rest.map(|(line, left)| (line.place.0.clone(), Some(line.place.1.clone()), *left)).collect();
        }
        let mut parts = Vec::new();
        for anywhere in [false, true] {
            for (sku, asked, needed) in &mut wanted {
                for (index, line) in order.lines.iter().enumerate() {
                    let units = left[index].min(*needed);
                    if units > 0 && line.place.0 == *sku && (anywhere || asked.as_ref() == Some(&line.place.1)) {
                        (left[index], *needed) = (left[index] - units, *needed - units);
                        let at = location.clone().or(asked.clone()).unwrap_or(line.place.1.clone());
                        parts.push((index, (sku.clone(), at), units));
                    }
                }
            }
        }
        require(!parts.is_empty() && units(&wanted, None) == 0, "exceeds_purchase")?;

        let restock = args["restock"] != false;
        let mut spared = Vec::new();
        for (index, at, units) in parts {
            let line = &mut order.lines[index];
            if function == "refund" {
                line.refunded += units;
                line.restored += if args["restore_limit"] == true { units } else { 0 };
                self.give_back(order.sale.as_deref(), &line.place, units, restock);
            } else if function == "take_return" {
                line.returned += units;
                if restock {
                    self.note_traffic(&at, units);
                    self.give_back(None, &at, units, true);
                }
            } else {
                line.fulfilled += units;
                self.note_traffic(&at, -units);
                if at != line.place {
                    self.shelf(&at).available -= units;
                    spared.push((line.place.clone(), units));
                }
                require(self.shelf(&at).on_hand >= 0 && self.shelf(&at).available >= 0, "insufficient_stock")?;
            }
        }
        spared.iter().for_each(|(place, units)| self.give_back(None, place, *units, true));
        order.history.push(match function {
            "refund" => "refunded",
            "take_return" => "returned",
            _ => "fulfilled",
        });
        Ok(false)
    }
}
