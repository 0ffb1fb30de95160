//! Compares what Earmark shows with the model.

use std::collections::HashSet;

use chrono::DateTime;
use serde_json::{Value, json};

use super::Game;
use super::model::figures::{SALE_FIGURES, STOCK_FIGURES, by_key, kits_from, total};
use super::model::{ALIAS, Model, Order, list, text};
use crate::stock_life::NOW;

/// An alias is drawn at random, so the model knows only how it begins.
fn check_buyer(order: &Order, shown: &Value) {
    if order.buyer.starts_with(ALIAS) {
        assert!(text(&shown["buyer"]).starts_with(ALIAS) && shown["metadata"].is_null(), "{shown}");
    } else {
        assert_eq!(shown["buyer"], order.buyer, "{shown}");
    }
}

impl Game<'_> {
    pub(super) fn check_answer(&self, function: &str, args: &Value, answer: &Value, before: &Model) {
        let check_item = |item: &Value| {
            if let Some(makeup) = self.model.kits.get(&text(&item["sku"])) {
                let available = kits_from(makeup, |sku| total(&self.model.stock(Some(sku)), "", 1));
                return assert_eq!((&item["available"], &item["on_hand"]), (&json!(available), &json!(0)), "{item}");
            }
            let expected = self.model.stock(item["sku"].as_str());
            assert_eq!(by_key(&item["locations"], &["location"], &STOCK_FIGURES), expected);
            for (index, figure) in STOCK_FIGURES.iter().enumerate() {
                assert_eq!(item[figure], total(&expected, "", index), "{figure} of {item}");
            }
        };
        if let Some(id) = args["id"].as_str() {
            self.check_order(id, answer);
        } else if let Some(thing) = function.strip_prefix("delete_") {
            let field = if thing == "item" { "sku" } else { thing };
            assert_eq!(answer[field], args[field]);
        } else if function == "erase_buyer" {
            assert_eq!(answer["reservations"], before.ids_of(&args["buyer"]));
        } else if args["sku"].is_string() && function != "release_all" {
            assert_eq!(answer["sku"], args["sku"]);
            check_item(answer);
        } else if function == "adjust_many" {
            assert!(!list(&answer["items"]).is_empty());
            list(&answer["items"]).iter().for_each(check_item);
        } else if function == "release_all" {
            let holds = |model: &Model| model.orders.values().filter(|order| order.state == "held").count();
            assert_eq!(*answer, json!({"released": holds(before) - holds(&self.model), "more": false}));
        } else if function == "import_counts" {
            let rows = ["created", "updated", "unchanged"].map(|field| answer[field].as_u64().unwrap());
            assert_eq!((rows[0], rows[1] + rows[2]), (0, 3));
        } else if function == "adopt" {
            let ids = list(&args["reservations"]).iter().map(|order| text(&order["id"]));
            let (known, new): (Vec<_>, Vec<_>) = ids.partition(|id| before.orders.contains_key(id));
            assert_eq!(
                *answer,
                json!({"dry_run": args["dry_run"], "adopted": new.len(), "unchanged": known.len(), "left_out": 0})
            );
        } else if function == "create_codes" {
            assert_eq!(answer["codes"], args["codes"]);
        } else if function == "revoke_code" {
            assert!(answer["revoked_at"].is_string(), "{answer}");
        } else if function == "put_limit" {
            let members = self.model.sales.iter().filter(|(_, sale)| sale.limits.contains(&text(&args["name"])));
            assert_eq!(answer["sales"], members.map(|(name, _)| name.clone()).collect::<Value>());
            assert_eq!(answer["limit_per_buyer"], args["limit_per_buyer"]);
        } else if let Some(name) = args["sale"].as_str() {
            self.check_sale(name, answer);
        } else if args["buyer"].is_string() {
            assert_eq!(answer["buyer"], args["buyer"]);
        } else {
            assert_eq!(answer["priority"], args["priority"]);
        }
    }

    fn check_sale(&self, name: &str, shown: &Value) {
        let (sale, pools) = (&self.model.sales[name], self.model.sale_items());
        let figure_of = |sku: &str, index| total(&pools, &format!("{name}/{sku}/"), index);
        assert_eq!(shown["state"], sale.state());
        for field in ["limit_per_buyer", "limit_per_group", "hold_seconds", "code_required"] {
            assert_eq!(shown[field], sale.fields[field], "{field}");
        }
        assert_eq!((&shown["limits"], &shown["kits"]), (&json!(sale.limits), &json!(sale.kits)));
        assert_eq!(list(&shown["items"]).len(), sale.items.len());
        for (item, sku) in list(&shown["items"]).iter().zip(&sale.items) {
            assert_eq!(item["component_only"], sale.terms_of(sku).component_only);
            assert_eq!(item["withdrawn"], sale.terms_of(sku).withdrawn);
            for (index, figure) in SALE_FIGURES.iter().enumerate() {
                let planned = if *figure == "quantity" { sale.planned(sku) } else { 0 };
                assert_eq!(item[figure], figure_of(sku, index) + planned, "{figure} of {item}");
            }
        }
        for (kit, sku) in list(&shown["kit_terms"]).iter().zip(&sale.kits) {
            assert_eq!(kit["available"], kits_from(&self.model.kits[sku], |part| figure_of(part, 1)), "{kit}");
        }
        for entry in list(&shown["items"]).iter().chain(list(&shown["kit_terms"])) {
            let terms = sale.terms_of(&text(&entry["sku"]));
            let found = [&entry["limit_per_buyer"], &entry["group"], &entry["metadata"]];
            assert_eq!(found, [&terms.limit, &terms.group, &terms.metadata], "{entry}");
        }
    }

    fn check_order(&self, id: &str, shown: &Value) {
        let order = &self.model.orders[id];
        for (field, expected) in order.shown().as_object().unwrap() {
            assert_eq!(shown[field], *expected, "{field} of {shown}");
        }
        check_buyer(order, shown);
        assert_eq!(shown["confirmed_at"].is_string(), order.state == "confirmed", "{shown}");
        if let Some(step) = order.confirmed_in {
            let time = |time: &str| DateTime::parse_from_rfc3339(time).unwrap();
            let (at, times) = (time(&text(&shown["confirmed_at"])), &self.model.times);
            let is_in_step = time(&times[step - 1]) <= at && times.get(step).is_none_or(|end| at <= time(end));
            assert!(is_in_step, "{shown} was confirmed in step {step}");
        }
        if order.state == "held" {
            assert_eq!(self.model.hours_until(&shown["expires_at"]), order.deadline, "the deadline of {shown}");
        }
    }

    pub(super) async fn check_figures(&mut self) {
        let all = |columns: &str, view: &str| {
            format!(
                "(select json_agg(v) from (select {columns} from earmark.{view} where shop = '{}') v) as {view}",
                self.shop
            )
        };
        let views = [all("*", "stock"), all("*", "sale_items"), all("id, state, version", "reservations")].join(", ");
        let guarded = || self.model.sales.iter().filter(|(_, sale)| !sale.codes.is_empty());
        let codes = format!(
            "select json_object_agg(s || '/' || c.code, c.uses)
             from unnest(array{:?}::text[]) s, earmark.find_codes(s, shop => '{}') c",
            guarded().map(|(name, _)| name).collect::<Vec<_>>(),
            self.shop
        );
        let uses = self.sql.value(&codes.replace('"', "'")).await;
        let now = &self.sql.rows(&format!("select {views}, {NOW} as time")).await[0];
        for (name, sale) in guarded() {
            for (key, code) in &sale.codes {
                let code = format!("{name}/{}", text(&code.shown));
                assert_eq!(uses[&code], self.model.uses(name, key), "the uses of {code}");
            }
        }
        assert_eq!(by_key(&now["stock"], &["sku", "location"], &STOCK_FIGURES), self.model.stock(None));
        assert_eq!(by_key(&now["sale_items"], &["sale", "sku", "location"], &SALE_FIGURES), self.model.sale_items());
        assert_eq!(list(&now["reservations"]).len(), self.model.orders.len());
        for row in list(&now["reservations"]) {
            let order = &self.model.orders[&text(&row["id"])];
            assert_eq!((&row["state"], &row["version"]), (&json!(order.state), &json!(order.history.len())), "{row}");
        }
        self.model.times.push(text(&now["time"]));
        self.past.push(self.model.stock(Some("A")));
    }

    pub(super) async fn check_audit(&self) {
        assert_eq!(self.api.get("/v1/audit").await.expect(200), json!({"ok": true, "findings": []}));
    }

    /// The look-ups, the events, the ledger and the audit tell the same story.
    pub(super) async fn check_history(&self) {
        let (shop, get) = (&self.shop, async |path: &str| self.api.get(path).await.expect(200));
        let orders = get("/v1/reservations?limit=1000").await;
        assert_eq!(list(&orders["data"]).len(), self.model.orders.len());
        list(&orders["data"]).iter().for_each(|order| self.check_order(&text(&order["id"]), order));

        for name in self.model.sales.keys() {
            self.check_sale(name, &get(&format!("/v1/sales/{name}")).await);
            self.check_report(name).await;
            let holds = get(&format!("/v1/reservations?limit=1000&sale={name}&state=held")).await;
            let is_held_in = |order: &&Order| order.state == "held" && order.has_line_in(name);
            assert_eq!(list(&holds["data"]).len(), self.model.orders.values().filter(is_held_in).count(), "{holds}");
            let found = get(&format!("/v1/reservations?limit=1000&sale={name}")).await;
            let mut found: Vec<_> = list(&found["data"]).iter().map(|order| text(&order["id"])).collect();
            found.sort();
            let expected = self.model.orders.iter().filter(|(_, order)| order.is_in(name));
            assert_eq!(found, expected.map(|(id, _)| id.clone()).collect::<Vec<_>>(), "in {name}");
        }

        // Once this event has its position, so have all before it.
        self.sql.call(&format!("put_limit('last', 1, shop => '{shop}')")).await;
        let last = format!("select count(*) from earmark.events where shop = '{shop}' and subject = 'last'");
        self.maintain_until(async || self.sql.value(&last).await == 1).await;
        let events =
            self.sql.rows(&format!("select * from earmark.events where shop = '{shop}' order by position")).await;
        self.check_feed_rebuilds_on_hand(&events);
        let of_type =
            |prefix: &'static str| events.iter().filter(move |event| text(&event["type"]).starts_with(prefix));
        for (id, order) in self.model.orders.iter().filter(|(_, order)| !order.is_remembered()) {
            let told = of_type("earmark.reservation.").filter(|event| event["subject"] == *id);
            told.clone().for_each(|event| check_buyer(order, &event["data"]));
            let told: Vec<_> = told.map(|event| json!([event["type"], event["data"]["version"]])).collect();
            let history =
                order.history.iter().zip(1..).map(|(kind, n)| json!([format!("earmark.reservation.{kind}"), n]));
            assert_eq!(told, history.collect::<Vec<_>>(), "{id}");
            let last = of_type("earmark.reservation.").rfind(|event| event["subject"] == *id).unwrap();
            assert_eq!(last["data"]["lines"], order.shown()["lines"], "{last}");
        }
        for (name, sale) in &self.model.sales {
            let told = of_type("earmark.sale.").filter(|event| event["subject"] == *name);
            let since_made = told.rev().take_while(|event| event["type"] != "earmark.sale.deleted");
            assert_eq!(since_made.filter(|event| event["type"] == "earmark.sale.short").count(), sale.fell_short);
        }
        for (filter, stray) in [("", false), ("&code=not_found", true)] {
            let page = get(&format!("/v1/unmatched-payments?limit=1000{filter}")).await;
            let brief = |row: &Value| json!([row["payment"], row["reservation"], row["code"]]);
            assert_eq!(
                list(&page["data"]).iter().map(brief).collect::<Value>(),
                json!(self.model.payments.listed(stray))
            );
        }
        assert_eq!(of_type("earmark.payment.").count(), self.model.payments.listed(false).len());

        for (time, expected) in self.model.times.iter().zip(&self.past).step_by(10) {
            let item = get(&format!("/v1/items/A?at={time}")).await;
            assert_eq!(by_key(&item["locations"], &["location"], &STOCK_FIGURES), *expected, "at {time}");
        }
        for sku in self.model.items.keys().filter(|sku| !self.model.kits.contains_key(*sku)) {
            let at_risk = get(&format!("/v1/items/{sku}/at-risk?limit=1000")).await;
            let units: i64 = list(&at_risk["data"]).iter().map(|row| row["quantity"].as_i64().unwrap()).sum();
            assert_eq!(units, total(&self.model.stock(Some(sku)), "", 5), "{at_risk}");
            let mut listed = HashSet::new();
            assert!(
                list(&at_risk["data"]).iter().all(|row| listed.insert([&row["id"], &row["location"]])),
                "{at_risk}"
            );
        }
        self.check_audit().await;
    }
}
