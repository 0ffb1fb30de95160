//! The model's reservations, from one state to the next.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::carts::{Cart, Line, cart};
use super::codes::code_key;
use super::{Checked, Model, Outcome, Place, Source, list, maybe, require, text};

#[derive(Clone, Default)]
pub struct Order {
    pub state: &'static str,
    pub buyer: String,
    pub identities: Vec<String>,
    pub sale: Source,
    pub cart: Cart,
    pub lines: Vec<Line>,
    pub payment: Option<String>,
    pub code: Option<String>,
    /// The sales in which its code takes a use while it is held or confirmed.
    pub uses: BTreeSet<String>,
    /// Each sale with a named limit that its lines there count against.
    pub counted: BTreeSet<(String, String)>,
    /// The units of each ended sale that it has exchanged for ordinary ones. Named limits still count them.
    pub replaced: BTreeMap<String, i64>,
    /// Every sale that it has been in.
    pub entered: BTreeSet<String>,
    /// The step that confirmed it, unless it was adopted as paid.
    pub confirmed_in: Option<usize>,
    /// In whole hours from the start of the game, which is much shorter than one.
    pub deadline: i64,
    pub asked_hours: Option<i64>,
    /// An event for each version.
    pub history: Vec<&'static str>,
    /// What a repeat must have too.
    pub request: Value,
}

impl Order {
    pub fn asked(args: &Value) -> Self {
        let (buyer, sale) = (text(&args["buyer"]), maybe(&args["sale"]));
        let cart = cart(&args["lines"], &sale);
        Self {
            request: json!([buyer, sale, format!("{cart:?}"), args["hold_seconds"], args["metadata"]]),
            identities: list(&args["identities"]).iter().map(text).collect(),
            code: code_key(&args["code"]),
            asked_hours: args["hold_seconds"].as_i64().map(|seconds| seconds / 3600),
            buyer,
            sale,
            cart,
            ..Self::default()
        }
    }

    pub fn is_live(&self) -> bool {
        matches!(self.state, "held" | "confirmed")
    }

    /// Whether it is only an id that was released ahead of its request.
    pub fn is_remembered(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn has_line_in(&self, sale: &str) -> bool {
        self.lines.iter().any(|line| line.sale.as_deref() == Some(sale))
    }

    /// Its own sale, and those of its lines.
    pub fn is_in(&self, sale: &str) -> bool {
        self.sale.as_deref() == Some(sale) || self.has_line_in(sale)
    }

    pub fn units(&self) -> Vec<(Source, Place, i64)> {
        let parts = self.lines.iter().flat_map(|line| line.parts.iter().map(move |part| (line, part)));
        parts.map(|(line, part)| (line.sale.clone(), part.place.clone(), part.tally.quantity)).collect()
    }

    pub fn check_repeat(&self, repeat: &Order) -> Checked {
        require(!self.is_remembered(), "wrong_state")?;
        require(self.request == repeat.request, "idempotency_conflict")
    }

    pub fn check_version(&self, expected: &Value) -> Checked {
        let oldest = self.history.iter().rposition(|event| *event == "amended").unwrap_or(0) + 1;
        let fits = |version| (oldest..=self.history.len()).contains(&(version as usize));
        require(expected.as_u64().is_none_or(fits), "stale_version")
    }

    pub fn check_held(&self) -> Checked {
        require(self.state != "expired", "expired")?;
        require(self.state == "held", "wrong_state")
    }

    fn enter(&mut self, state: &'static str) {
        self.state = state;
        self.history.push(state);
    }
}

impl Model {
    pub(super) fn change_order(&mut self, function: &str, args: &Value) -> Outcome {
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
            "release" if args["remember"] == true && !self.orders.contains_key(&id) => {
                self.orders.entry(id).or_default().enter("released");
                self.note("remembered", true);
                return Ok(false);
            }
            _ => {}
        }
        // Taken out, the order does not count against its own buyer's limit.
        let mut order = self.orders.remove(&id).ok_or("not_found")?;
        let before = order.clone();
        let outcome = match (function, order.state) {
            ("confirm", _) => self.confirm(&id, &mut order, args),
            ("release", "confirmed") => Err("wrong_state"),
            ("release", "released") => Ok(true),
            ("release" | "expire", state) => {
                self.give_back(if state == "held" { order.units() } else { Vec::new() }, true);
                self.note("a code's use comes back", state == "held" && !order.uses.is_empty());
                order.enter(if function == "expire" { "expired" } else { "released" });
                Ok(false)
            }
            ("extend", _) => order.check_held().map(|()| {
                let deadline = self.hours_until(&args["expires_at"]);
                let is_later = deadline > order.deadline;
                if is_later {
                    order.deadline = deadline;
                    order.history.push("extended");
                }
                !is_later
            }),
            ("amend", _) => self.amend(&mut order, args),
            ("exchange", _) => self.exchange(&mut order, args),
            ("restore_limit", _) => self.restore_limit(&mut order),
            _ => self.settle(&mut order, function, args),
        };
        order.restore_replaced(&before);
        self.orders.insert(id, order);
        outcome
    }

    pub fn hours_until(&self, time: &Value) -> i64 {
        (chrono::DateTime::parse_from_rfc3339(&text(time)).unwrap().to_utc() - self.started).num_hours()
    }

    fn reserve(&mut self, id: String, args: &Value) -> Outcome {
        let mut order = Order::asked(args);
        let (is_at_till, payment) = (args["confirm"] == true, maybe(&args["payment"]));
        if let Some(earlier) = self.orders.get(&id) {
            earlier.check_repeat(&order)?;
            let is_paid_alike = earlier.state == "confirmed" && (payment.is_none() || payment == earlier.payment);
            self.note("a till's repeat", is_at_till);
            return require(!is_at_till || is_paid_alike, "idempotency_conflict").map(|()| true);
        }
        self.admit_new(&mut order)?;
        order.enter("held");
        if is_at_till {
            // Nobody has been charged yet, so a refusal leaves no payment on file.
            let paid = self.pay(&id, &mut order, payment.clone(), args);
            self.note(if paid.is_ok() { "at a till" } else { "a till's payment that was refused before" }, true);
            paid?;
            payment.iter().for_each(|payment| self.payments.spend(payment));
        }
        self.orders.insert(id, order);
        Ok(false)
    }

    fn release_all(&mut self, args: &Value) -> Outcome {
        let [sale, buyer, sku] = ["sale", "buyer", "sku"].map(|field| maybe(&args[field]));
        require(sale.is_some() || buyer.is_some() || sku.is_some(), "invalid_request")?;
        require(sale.iter().all(|sale| self.sales.contains_key(sale)), "unknown_sale")?;
        require(sku.iter().all(|sku| self.items.contains_key(sku)), "unknown_item")?;
        let is_named = |line: &Line| (sale.is_none() || line.sale == sale) && sku.iter().all(|sku| line.has(sku));
        let mut freed = Vec::new();
        for hold in self.orders.values_mut().filter(|order| order.state == "held") {
            if hold.lines.iter().any(is_named) && buyer.iter().all(|buyer| *buyer == hold.buyer) {
                freed.extend(hold.units());
                hold.enter("released");
            }
        }
        self.note("by SKU", sku.is_some() && !freed.is_empty());
        self.give_back(freed, true);
        Ok(false)
    }

    pub(super) fn close_pending_payments(&mut self) {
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
            let admitted = self.admit_late(order);
            self.refusals.clear();
            self.cases.extend(admitted.err());
            admitted.or(Err("expired"))?;
        }
        (order.payment, order.confirmed_in) = (payment, Some(self.times.len()));
        order.enter("confirmed");
        Ok(false)
    }
}
