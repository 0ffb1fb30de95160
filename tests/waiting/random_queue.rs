//! Random play on one waitlist, beside a model that is a plain list.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::{Database, Session};

#[derive(Default)]
struct Model {
    free: i64,
    /// Id, units and state, in the order of arrival.
    orders: Vec<(String, i64, &'static str)>,
}

impl Model {
    fn is_unsold(&self) -> bool {
        self.free > 0 || self.orders.iter().any(|order| order.2 == "held")
    }

    fn settle(&mut self) {
        let is_unsold = self.is_unsold();
        for (_, units, state) in self.orders.iter_mut().filter(|order| order.2 == "queued") {
            if !is_unsold {
                *state = "rejected";
            } else if *units <= self.free {
                self.free -= *units;
                *state = "held";
            }
        }
    }

    fn rows(&self) -> Vec<Value> {
        let mut positions = 1..;
        let row = |(id, _, state): &(String, i64, &str)| json!({"id": id, "state": state, "position": (*state == "queued").then(|| positions.next())});
        self.orders.iter().map(row).collect()
    }
}

async fn play(sql: &Session, seed: u64) {
    let mut random = StdRng::seed_from_u64(seed);
    let shop = format!("shop => '{seed}'");
    let sale = if seed.is_multiple_of(2) { "'drop'" } else { "null" };
    let call = async |call: &str| sql.call(&format!("{}, {shop})", call.strip_suffix(')').unwrap())).await;
    sql.call(&format!("create_shop({shop})")).await;
    call("put_item('A')").await;
    let (mut model, mut total) = (Model::default(), 0);

    for step in 0..150 {
        let (units, roll) = (random.random_range(1..=3), random.random_range(0..20));
        let open: Vec<usize> =
            (0..model.orders.len()).filter(|n| ["held", "queued"].contains(&model.orders[*n].2)).collect();
        if step == 0 || roll == 0 {
            (total, model.free) = (total + units, model.free + units);
            call(&format!("adjust('{step}', 'A', {units})")).await;
            if sale != "null" {
                call(&format!(r#"put_sale('drop', '[{{"sku": "A", "quantity": {total}}}]', limit_per_buyer => null)"#))
                    .await;
            }
        } else if roll < 12 || open.is_empty() {
            let id = format!("{step:03}");
            let answer = call(&format!("reserve('{id}', 'b{units}', 'A', {units}, {sale}, waitlist => true)")).await;
            assert_eq!(
                answer["outcome"],
                if model.is_unsold() { "ok" } else { "sold_out" },
                "seed {seed}, step {step}"
            );
            model.orders.extend(model.is_unsold().then_some((id, units, "queued")));
        } else {
            let (id, units, state) = &mut model.orders[open[random.random_range(0..open.len())]];
            let pays = *state == "held" && roll < 15;
            call(&format!("{}('{id}')", if pays { "confirm" } else { "release" })).await;
            model.free += if *state == "held" && !pays { *units } else { 0 };
            *state = if pays { "confirmed" } else { "released" };
        }
        model.settle();
        let found = sql
            .rows(&format!("select id, state, position from earmark.find_reservations(max_rows => 200, {shop})"))
            .await;
        assert_eq!(found, model.rows(), "seed {seed}, step {step}");
    }
}

#[tokio::test]
async fn states_and_positions_follow_a_plain_list() {
    let database = Database::new().await;
    let sql = database.session().await;
    let seeds = std::env::var("EARMARK_TEST_SEEDS").unwrap_or("0..4".into());
    let (first, end) = seeds.split_once("..").expect("EARMARK_TEST_SEEDS is a range, such as 100..200");
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        play(&sql, seed).await;
    }
    assert_eq!(sql.rows("select * from earmark.audit()").await, [] as [Value; 0]);
}
