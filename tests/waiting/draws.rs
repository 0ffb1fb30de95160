//! Draws: fair, and open to checking.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{enter, enter_many, maintain, open, statuses, until_count};
use crate::flash_sale::steps::{earmark, pass, put_sale, steer, story};
use crate::support::internals::{clock, stubs};
use crate::support::{Database, World};

const LATER: &str = "2999-01-01T00:00:00Z";

async fn sale(world: &World) -> Value {
    world.api.get("/v1/sales/drop").await.expect(200)
}

fn shuffled(seed: &Value, mut ids: Vec<String>) -> Vec<String> {
    ids.sort_by_key(|id| Sha256::digest(format!("{}:{id}", seed.as_str().unwrap())));
    ids
}

#[tokio::test]
async fn entries_are_shuffled_by_the_promised_seed_and_late_ones_queue_behind() {
    let world = World::without_workers().await;
    let promised = open(&world, 3, json!({"mode": "draw", "draws_at": LATER})).await["draw"].take();
    assert_eq!(promised["seed"], Value::Null);
    enter_many(&world, 600).await;
    for id in ["w1", "w300"] {
        world.release(id).await.expect(200);
    }
    maintain(&world).await;
    until_count(&world, "queued", 598).await;
    world.api.get("/v1/sales/drop/draw").await.refused(409, "wrong_state");
    assert_eq!(world.sql.value("select seed from earmark.sales").await, Value::Null);

    pass(&world, "drop", "draws_at").await;
    for id in ["late-1", "late-2", "late-3"] {
        enter(&world, id).await.expect(202);
    }
    world.release("late-2").await.expect(200);
    maintain(&world).await;
    let draw = sale(&world).await["draw"].take();
    assert_eq!(hex::encode(Sha256::digest(draw["seed"].as_str().unwrap())), promised["seed_hash"]);
    assert_eq!(draw["entries"], 598);
    assert_eq!(world.events("sale.drawn").await[0]["data"]["draw"], draw);

    let order = shuffled(&draw["seed"], (2..=600).filter(|n| *n != 300).map(|n| format!("w{n}")).collect());
    let sample = [&order[0], &order[2], &order[3], &order[4], &order[597], "late-1", "late-3"];
    assert_eq!(statuses(&world, &sample).await, "held held 1 2 595 596 597");
    world.release(&order[3]).await.expect(200);
    world.release(&order[0]).await.expect(200);
    assert_eq!(statuses(&world, &sample).await, "released held released held 593 594 595");
    assert_eq!(story(&world, "reservation.held").await.len(), 4);

    let (mut published, mut after) = (Vec::new(), json!(""));
    while let Some(cursor) = after.as_str() {
        let mut page = world.api.get(&format!("/v1/sales/drop/draw?limit=250&after={cursor}")).await.expect(200);
        published.extend(page["data"].as_array().unwrap().iter().map(|entry| entry["id"].as_str().unwrap().to_owned()));
        after = page["next"].take();
    }
    assert_eq!(published, order);
    world.assert_audit_clean().await;
}

#[tokio::test]
async fn draw_verify_accepts_the_published_draw_and_no_altered_one() {
    let world = World::new().await;
    let hash = open(&world, 2, json!({"mode": "draw", "draws_at": LATER})).await["draw"]["seed_hash"].take();
    enter_many(&world, 1500).await;
    assert_eq!(earmark(&world.database, &["draw", "verify", "drop"]).await.0, 1);
    pass(&world, "drop", "draws_at").await;
    until_count(&world, "held", 2).await;
    let (code, printed, _) =
        earmark(&world.database, &["draw", "verify", "drop", "--seed-hash", hash.as_str().unwrap()]).await;
    assert!(code == 0 && printed.contains("all 1500 entries"), "{printed}");
    assert_eq!(earmark(&world.database, &["draw", "verify", "drop", "--seed-hash", "00"]).await.0, 1);

    let published: Value =
        serde_json::from_str(&earmark(&world.database, &["draw", "export", "drop"]).await.1).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    type Change = fn(&mut Value);
    let changes: [(i32, Change); 5] = [
        (0, |_| ()),
        (1, |draw| draw["seed"] = json!("another")),
        (1, |draw| draw["entries"][0]["id"] = draw["entries"][1]["id"].clone()),
        (1, |draw| drop(draw["entries"].as_array_mut().unwrap().remove(0))),
        (1, |draw| (draw["entries"][0]["rank"], draw["entries"][9]["rank"]) = (json!(10), json!(1))),
    ];
    for (expected, change) in changes {
        let mut draw = published.clone();
        change(&mut draw);
        std::fs::write(&file, format!("\u{feff}{draw:#}")).unwrap();
        let verify = ["draw", "verify", "--file", file.path().to_str().unwrap(), "--seed-hash", hash.as_str().unwrap()];
        let (code, printed, _) = earmark(&world.database, &verify).await;
        assert_eq!(code, expected, "{printed}");
    }
}

/// Each seed draws two sales with the same four buyers, who enter one of them in the reverse order.
#[tokio::test]
async fn a_draw_is_uniform_over_seeds_and_blind_to_the_order_of_entry() {
    const SEEDS: usize = 120;
    let database = Database::new().await;
    let sql = database.session().await;
    let mut orders = Vec::new();
    for (shop, arrival) in [("forward", "n"), ("backward", "-n")] {
        sql.run(&format!(
            r#"select earmark.create_shop('{shop}'); select earmark.put_item('A', shop => '{shop}');
               select earmark.adjust('k', 'A', 1000, shop => '{shop}')"#
        ))
        .await;
        for sale in 1..=SEEDS {
            let set_seed = stubs::set_seed(shop, &sale.to_string(), &format!("seed-{sale}"));
            sql.run(&format!(
                r#"select earmark.put_sale('{sale}', '[{{"sku": "A", "quantity": 1}}]', mode => 'draw', draws_at => '{LATER}', shop => '{shop}');
                   {set_seed};
                   select earmark.reserve_many(jsonb_agg(jsonb_build_object('id', '{sale}-' || n, 'buyer', n, 'lines', '[{{"sku": "A"}}]'::jsonb)
                                               order by {arrival}), '{sale}', shop => '{shop}') from generate_series(0, 3) n;
                   select earmark.put_sale('{sale}', draws_at => now(), shop => '{shop}');
                   select earmark.end_sale('{sale}', '{shop}')"#
            ))
            .await;
        }
        let query = format!(
            "select string_agg(right(e.id, 1), '' order by e.rank) as drawn
             from generate_series(1, {SEEDS}) s, earmark.draw_entries(s::text, shop => '{shop}') e group by s order by s"
        );
        orders.push(sql.rows(&query).await);
    }
    assert_eq!((orders[0].len(), &orders[0]), (SEEDS, &orders[1]));

    let mut counts = [[0.0_f64; 4]; 4];
    for order in &orders[0] {
        order["drawn"]
            .as_str()
            .unwrap()
            .bytes()
            .enumerate()
            .for_each(|(rank, buyer)| counts[rank][(buyer - b'0') as usize] += 1.0);
    }
    let expected = SEEDS as f64 / 4.0;
    let chi_square: f64 = counts.as_flattened().iter().map(|count| (count - expected).powi(2) / expected).sum();
    // For a table of permutations, three quarters of this sum has 9 degrees of freedom; 27.9 is one in a thousand.
    assert!(chi_square * 0.75 < 27.9, "{counts:?}");
    let winners = "select count(*) from earmark.reservations where state = 'held'";
    assert_eq!(sql.value(winners).await, 2 * SEEDS);
}

#[tokio::test]
async fn a_pause_puts_the_draw_off() {
    let world = World::without_workers().await;
    open(&world, 1, json!({"mode": "draw", "draws_at": LATER})).await;
    enter(&world, "a").await.expect(202);
    for moved in [true, false] {
        steer(&world, "drop", "pause").await.expect(200);
        pass(&world, "drop", "draws_at").await;
        maintain(&world).await;
        let change = if moved { json!({"draws_at": LATER}) } else { json!({}) };
        assert_eq!(put_sale(&world, "drop", change).await.expect(200)["draw"]["seed"], Value::Null);
        steer(&world, "drop", "resume").await.expect(200);
        maintain(&world).await;
        assert_eq!(statuses(&world, &["a"]).await, if moved { "1" } else { "held" });
    }
}

#[tokio::test]
async fn a_draw_at_once_includes_those_who_entered_before_the_clock_went_back() {
    let world = World::without_workers().await;
    open(&world, 1, json!({"mode": "draw", "draws_at": LATER})).await;
    enter_many(&world, 5).await;
    clock::age(&world.sql, clock::QUEUE_ENTRIES, "-10 minutes").await;
    let drawn = put_sale(&world, "drop", json!({"draws_at": "2020-01-01T00:00:00Z"})).await.expect(200);
    assert_eq!(drawn["draw"]["entries"], 5);
}

#[tokio::test]
async fn the_terms_of_a_draw_cannot_change_under_its_entrants() {
    let world = World::without_workers().await;
    open(&world, 1, json!({})).await;
    for bad in [
        json!({"mode": "lottery"}),
        json!({"mode": "draw"}),
        json!({"draws_at": LATER}),
        json!({"mode": "draw", "draws_at": LATER, "ends_at": "2998-01-01T00:00:00Z"}),
        json!({"mode": "draw", "draws_at": LATER, "starts_at": LATER}),
    ] {
        put_sale(&world, "drop", bad).await.refused(400, "invalid_request");
    }
    let terms = json!({"mode": "draw", "draws_at": LATER});
    let hash = put_sale(&world, "drop", terms.clone()).await.expect(200)["draw"]["seed_hash"].take();
    enter(&world, "a").await.expect(202);
    assert_eq!(put_sale(&world, "drop", terms.clone()).await.expect(200)["draw"]["seed_hash"], hash);
    put_sale(&world, "drop", json!({"mode": "queue"})).await.refused(409, "wrong_state");

    let now = json!({"draws_at": "2020-01-01T00:00:00Z"});
    let drawn = put_sale(&world, "drop", now.clone()).await.expect(200);
    assert_eq!((&drawn["draw"]["entries"], &drawn["items"][0]["held"]), (&json!(1), &json!(1)));
    assert_eq!(put_sale(&world, "drop", now).await.expect(200), drawn);
    put_sale(&world, "drop", terms).await.refused(409, "wrong_state");
}
