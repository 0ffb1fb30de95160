//! Random calls, through HTTP and through SQL, against a model of the contract.
//!
//! `EARMARK_TEST_SEEDS=100..200` plays other games.

mod figures;
mod interfaces;
mod model;
mod moves;
mod orders;
mod payments;

use std::collections::BTreeSet;

use figures::{SALE_FIGURES, STOCK_FIGURES, by_key, total};
use model::{Model, list, text};
use moves::Dice;
use serde_json::{Value, json};

use super::NOW;
use crate::support::internals::clock;
use crate::support::{Api, Session, World};

const STEPS: usize = 250;

#[tokio::test]
async fn every_answer_and_figure_matches_the_model() {
    let seeds = std::env::var("EARMARK_TEST_SEEDS").unwrap_or("0..3".into());
    let (first, end) = seeds.split_once("..").expect("EARMARK_TEST_SEEDS is FIRST..END");
    let world = World::without_workers().await;
    let mut seen = BTreeSet::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let shop = format!("seed-{seed}");
        world.sql.call(&format!("create_shop('{shop}')")).await;
        let key = world.sql.call(&format!("create_key('admin', shop => '{shop}')")).await;
        let api = world.api.with_key(&text(&key["data"]["key"]));
        let mut game = Game { sql: &world.sql, api, shop, model: Model::new(), past: Vec::new(), log: Vec::new() };
        game.play(Dice::new(seed), &mut seen).await;
        game.check_history().await;
    }

    // The dice must not drift into games where nothing happens.
    let functions_with = |outcome| seen.iter().filter(|seen| seen.1 == outcome).count();
    let outcomes: BTreeSet<_> = seen.iter().map(|(_, outcome)| outcome).collect();
    assert!(functions_with("ok") >= 21 && functions_with("under shortfall") >= 12 && outcomes.len() >= 18, "{seen:?}");
}

struct Game<'a> {
    sql: &'a Session,
    api: Api,
    shop: String,
    model: Model,
    /// Item A after each step.
    past: Vec<Value>,
    log: Vec<String>,
}

impl Drop for Game<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{} ended with:\n{}", self.shop, self.log[self.log.len().saturating_sub(25)..].join("\n"));
        }
    }
}

impl Game<'_> {
    async fn play(&mut self, mut dice: Dice, seen: &mut BTreeSet<(&'static str, &'static str)>) {
        for _ in 0..STEPS {
            let overdue = dice.order(&self.model, &["held"]).filter(|_| dice.chance(9));
            // Its pending payments stay good for other holds until it is swept.
            let with_pending = overdue.clone().filter(|id| self.model.payments.is_pending(id));
            if let Some(id) = &overdue {
                self.pass_deadline(id).await;
            }
            let (function, args) = match &overdue {
                Some(id) if dice.chance(40) => ("confirm", json!({"id": id, "payment": format!("late-{id}")})),
                _ => dice.draw(&self.model),
            };
            // These must give the same answer whether or not the sweep came first.
            let before_sweep = matches!(function, "confirm" | "fulfill")
                && args["expected_version"].is_null()
                && with_pending.is_none_or(|id| args["id"] == id);
            if overdue.is_some() && !before_sweep {
                self.sql.run("call earmark.maintain()").await;
            }

            let over_http = dice.chance(50);
            self.log.push(format!("{} {function} {args}", if over_http { "http" } else { "sql" }));
            let (outcome, answer) = if over_http {
                interfaces::through_http(&self.api, function, &args).await
            } else {
                interfaces::through_sql(self.sql, &self.shop, function, &args).await
            };
            let before = self.model.clone();
            let expected = match self.model.apply(function, &args) {
                Ok(true) => "replayed",
                Ok(false) => "ok",
                Err(code) => code,
            };
            assert_eq!(outcome, expected, "{answer}");
            seen.insert((function, expected));
            if matches!(expected, "ok" | "replayed") {
                self.check_answer(function, &args, &answer, &before);
            }

            if overdue.is_some() && before_sweep {
                self.sql.run("call earmark.maintain()").await;
            }
            self.check_figures().await;
            if self.model.shelves.values().any(|shelf| shelf.shortfall > 0) {
                seen.insert((function, "under shortfall"));
            }
        }
    }

    /// Puts one hold's deadline in the past.
    async fn pass_deadline(&mut self, id: &str) {
        self.log.push(format!("expire {id}"));
        clock::pass_deadline(self.sql, &self.shop, id).await;
        self.model.apply("expire", &json!({"id": id})).unwrap();
    }

    fn check_answer(&self, function: &str, args: &Value, answer: &Value, before: &Model) {
        let check_item = |item: &Value| {
            let expected = self.model.stock(item["sku"].as_str());
            assert_eq!(by_key(&item["locations"], &["location"], &STOCK_FIGURES), expected);
            for (index, figure) in STOCK_FIGURES.iter().enumerate() {
                assert_eq!(item[figure], total(&expected, "", index), "{figure} of {item}");
            }
        };
        if let Some(id) = args["id"].as_str() {
            self.check_order(id, answer);
        } else if args["sku"].is_string() {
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
        } else if let Some(name) = args["sale"].as_str() {
            let (sale, pools) = (&self.model.sales[name], self.model.sale_items());
            assert_eq!(answer["state"], sale.state());
            assert_eq!(answer["limit_per_buyer"], sale.fields["limit_per_buyer"]);
            assert_eq!(list(&answer["items"]).len(), sale.item_limits.len());
            for (item, (sku, limit)) in list(&answer["items"]).iter().zip(&sale.item_limits) {
                assert_eq!(item["limit_per_buyer"], json!(limit));
                for (index, figure) in SALE_FIGURES.iter().enumerate() {
                    assert_eq!(item[figure], total(&pools, &format!("{name}/{sku}/"), index), "{figure} of {item}");
                }
            }
        } else if args["buyer"].is_string() {
            assert_eq!(answer["buyer"], args["buyer"]);
        } else {
            assert_eq!(answer["priority"], args["priority"]);
        }
    }

    fn check_order(&self, id: &str, shown: &Value) {
        for (field, expected) in self.model.orders[id].shown().as_object().unwrap() {
            assert_eq!(shown[field], *expected, "{field} of {shown}");
        }
    }

    async fn check_figures(&mut self) {
        let all = |columns: &str, view: &str| {
            format!(
                "(select json_agg(v) from (select {columns} from earmark.{view} where shop = '{}') v) as {view}",
                self.shop
            )
        };
        let views = [all("*", "stock"), all("*", "sale_items"), all("id, state, version", "reservations")].join(", ");
        let now = &self.sql.rows(&format!("select {views}, {NOW} as time")).await[0];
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

    /// The look-ups, the events, the ledger and the audit tell the same story.
    async fn check_history(&self) {
        let (shop, get) = (&self.shop, async |path: &str| self.api.get(path).await.expect(200));
        let orders = get("/v1/reservations?limit=1000").await;
        assert_eq!(list(&orders["data"]).len(), self.model.orders.len());
        list(&orders["data"]).iter().for_each(|order| self.check_order(&text(&order["id"]), order));

        self.sql.run("call earmark.maintain()").await;
        let events =
            self.sql.rows(&format!("select * from earmark.events where shop = '{shop}' order by position")).await;
        let of_type =
            |prefix: &'static str| events.iter().filter(move |event| text(&event["type"]).starts_with(prefix));
        for (id, order) in &self.model.orders {
            let told = of_type("earmark.reservation.").filter(|event| event["subject"] == *id);
            let told: Vec<_> = told.map(|event| json!([event["type"], event["data"]["version"]])).collect();
            let history =
                order.history.iter().zip(1..).map(|(kind, n)| json!([format!("earmark.reservation.{kind}"), n]));
            assert_eq!(told, history.collect::<Vec<_>>(), "{id}");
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
        for sku in self.model.items.keys() {
            let at_risk = get(&format!("/v1/items/{sku}/at-risk?limit=1000")).await;
            let units: i64 = list(&at_risk["data"]).iter().map(|row| row["quantity"].as_i64().unwrap()).sum();
            assert_eq!(units, total(&self.model.stock(Some(sku)), "", 5), "{at_risk}");
        }
        assert_eq!(get("/v1/audit").await, json!({"ok": true, "findings": []}));
    }
}
