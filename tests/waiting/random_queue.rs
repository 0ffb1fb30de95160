//! Random play on one waitlist, which an item shares with two kits of it, beside a model that is a plain list.

use std::collections::BTreeSet;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::{Database, Session};

const STEPS: usize = 150;
const CODE_USES: usize = 14;

struct Order {
    id: String,
    sku: &'static str,
    quantity: i64,
    /// Of the item, as a kit was made up when it joined. A refund leaves none.
    units: i64,
    state: &'static str,
}

#[derive(Default)]
struct Model {
    waits_for_refunds: bool,
    needs_code: bool,
    free: i64,
    /// In the order of arrival.
    orders: Vec<Order>,
}

impl Model {
    fn is_unsold(&self) -> bool {
        self.free > 0 || self.orders.iter().any(|order| order.state == "held")
    }

    fn answer(&self) -> &'static str {
        let uses = self.orders.iter().filter(|order| ["queued", "held", "confirmed"].contains(&order.state)).count();
        match (self.needs_code && uses >= CODE_USES, self.is_unsold() || self.waits_for_refunds) {
            (true, _) => "code_used_up",
            (_, true) => "ok",
            _ => "sold_out",
        }
    }

    fn settle(&mut self, seen: &mut BTreeSet<&str>) {
        let is_unsold = self.is_unsold();
        for order in self.orders.iter_mut().filter(|order| order.state == "queued") {
            if !is_unsold && self.waits_for_refunds {
                seen.insert("waits for refunds");
            } else if !is_unsold {
                order.state = "rejected";
                seen.insert("rejected");
            } else if order.units <= self.free {
                self.free -= order.units;
                order.state = "held";
                seen.insert(order.sku);
            }
        }
    }

    fn rows(&self) -> Vec<Value> {
        let mut positions = 1..;
        let row = |order: &Order| {
            let Order { id, sku, quantity, state, .. } = order;
            let position = (*state == "queued").then(|| positions.next());
            json!({"id": id, "state": state, "position": position, "sku": sku, "quantity": quantity})
        };
        self.orders.iter().map(row).collect()
    }
}

async fn play(sql: &Session, seed: u64, seen: &mut BTreeSet<&str>) {
    let mut random = StdRng::seed_from_u64(seed);
    let shop = format!("shop => '{seed}'");
    let sale = if seed.is_multiple_of(2) { "'drop'" } else { "null" };
    let call = async |call: &str| sql.call(&format!("{}, {shop})", call.strip_suffix(')').unwrap())).await;
    let put_kit = async |kit: &str, each: i64| {
        call(&format!(r#"put_item('{kit}', components => '[{{"sku": "A", "quantity": {each}}}]')"#)).await
    };
    sql.call(&format!("create_shop({shop})")).await;
    call("put_item('A')").await;
    let mut model = Model { needs_code: seed.is_multiple_of(4), waits_for_refunds: seed % 4 == 2, ..Model::default() };
    let (mut total, mut in_a_pack) = (0, 2);
    put_kit("ONE", 1).await;
    put_kit("PACK", in_a_pack).await;

    for step in 0..STEPS {
        let (units, roll) = (random.random_range(1..=3), random.random_range(0..22));
        let states: &[&str] = if roll == 21 { &["confirmed"] } else { &["held", "queued"] };
        let mut open: Vec<_> =
            model.orders.iter_mut().filter(|it| it.units > 0 && states.contains(&it.state)).collect();
        if step == 0 || roll == 0 {
            (total, model.free) = (total + units, model.free + units);
            call(&format!("adjust('{step}', 'A', {units})")).await;
            if sale != "null" {
                let (code, wait) = (model.needs_code, model.waits_for_refunds);
                call(&format!(
                    r#"put_sale('drop', '[{{"sku": "A", "quantity": {total}}}]', limit_per_buyer => null,
                                kits => '{{ONE,PACK}}', code_required => {code}, wait_for_refunds => {wait})"#
                ))
                .await;
                call(&format!("create_codes('codes', 'drop', codes => '{{VIP}}', max_uses => {CODE_USES})")).await;
            }
        } else if roll == 20 {
            in_a_pack = units;
            put_kit("PACK", in_a_pack).await;
        } else if roll < 12 || open.is_empty() {
            let (sku, quantity, units) =
                [("A", units, units), ("ONE", units, units), ("PACK", 1, in_a_pack)][random.random_range(0..3)];
            let (id, expected) = (format!("{step:03}"), model.answer());
            let request =
                format!("reserve('{id}', 'b{units}', '{sku}', {quantity}, {sale}, waitlist => true, code => 'vip')");
            assert_eq!(call(&request).await["outcome"], expected, "seed {seed}, step {step}");
            model.orders.extend((expected == "ok").then_some(Order { id, sku, quantity, units, state: "queued" }));
            seen.insert(expected);
        } else {
            let order = open.swap_remove(random.random_range(0..open.len()));
            let (function, state, freed) = match order.state {
                "confirmed" => (format!("refund('{step}', "), "confirmed", std::mem::take(&mut order.units)),
                "held" if roll < 17 => ("confirm(".into(), "confirmed", 0),
                state => ("release(".into(), "released", if state == "held" { order.units } else { 0 }),
            };
            assert_eq!(call(&format!("{function}'{}')", order.id)).await["outcome"], "ok", "seed {seed}, step {step}");
            (order.state, model.free) = (state, model.free + freed);
            seen.extend((model.waits_for_refunds && roll == 21).then_some("refunded"));
        }
        model.settle(seen);
        let found = format!(
            "select id, state, position, lines #> '{{0,sku}}' as sku, lines #> '{{0,quantity}}' as quantity
             from earmark.find_reservations(max_rows => 200, {shop})"
        );
        assert_eq!(sql.rows(&found).await, model.rows(), "seed {seed}, step {step}");
    }
    assert_eq!(sql.rows(&format!("select * from earmark.audit({shop})")).await, [] as [Value; 0], "seed {seed}");
}

#[tokio::test]
async fn states_and_positions_follow_a_plain_list() {
    let database = Database::new().await;
    let sql = database.session().await;
    let chosen = std::env::var("EARMARK_TEST_SEEDS").ok();
    let (first, end) = chosen.as_deref().unwrap_or("0..4").split_once("..").expect("EARMARK_TEST_SEEDS is FIRST..END");
    let mut seen = BTreeSet::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        play(&sql, seed, &mut seen).await;
    }
    let all = ["A", "ONE", "PACK", "ok", "sold_out", "code_used_up", "rejected", "waits for refunds", "refunded"];
    assert!(chosen.is_some() || seen == all.into(), "the dice reached only {seen:?}");
}
