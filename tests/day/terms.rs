//! A sale's own data, the record of its changes, and finding it.

use serde_json::{Value, json};

use super::in_hours;
use crate::flash_sale::steps::{RESERVE, amend, open_sale, put_sale, steer, unit};
use crate::support::World;

fn prices(reservation: &Value) -> Vec<&Value> {
    reservation["lines"].as_array().unwrap().iter().map(|line| &line["item_metadata"]["price"]).collect()
}

#[tokio::test]
async fn a_line_keeps_the_price_at_which_it_was_taken() {
    let world = World::without_workers().await;
    let terms = json!({"limit_per_buyer": 5, "metadata": {"title": "Drop"}, "each": {"metadata": {"price": 10}}});
    let sale = open_sale(&world, "drop", &["A", "B"], 2, terms).await;
    assert_eq!([&sale["metadata"]["title"], &sale["items"][1]["metadata"]["price"]], [&json!("Drop"), &json!(10)]);
    assert_eq!(prices(&world.reserve("http", "u", Some("drop"), "A", 1).await.expect(201)), [10]);
    assert_eq!(prices(&world.sql.call("reserve('sql', 'v', 'A', sale => 'drop')").await), [10]);
    let mut waiter = unit("waiter", Some("drop"), "A");
    waiter["waitlist"] = true.into();
    world.api.post(RESERVE, waiter).await.expect(202);

    let raised = ["A", "B"].map(|sku| json!({"sku": sku, "metadata": {"price": 20}}));
    put_sale(&world, "drop", json!({"items": raised})).await.expect(200);
    assert_eq!(prices(&amend(&world, "http", json!([{"sku": "A"}, {"sku": "B"}])).await.expect(200)), [10, 20]);
    world.release("sql").await.expect(200);
    assert_eq!(prices(&world.api.get("/v1/reservations/waiter").await.expect(200)), [10]);
    world.age_holds(1000).await;
    assert_eq!(prices(&world.confirm("http", None).await.expect(200)), [10, 20]);
    assert_eq!(prices(&world.events("reservation.confirmed").await[0]["data"]), [10, 20]);
    assert_eq!(prices(&world.reserve("new", "w", Some("drop"), "B", 1).await.expect(201)), [20]);
}

#[tokio::test]
async fn each_change_is_on_record_with_who_made_it() {
    let world = World::without_workers().await;
    open_sale(&world, "drop", &["A", "B"], 5, json!({})).await;
    let change =
        json!({"hold_seconds": 60, "limit_per_buyer": 1, "items": [{"sku": "A", "quantity": 3, "group": "g"}]});
    for _ in 0..2 {
        put_sale(&world, "drop", change.clone()).await.expect(200);
    }
    put_sale(&world, "drop", json!({"hold_seconds": 5, "items": [{"sku": "A", "quantity": 99}]})).await.expect(409);
    world.sql.call("put_sale('drop', public => true)").await;
    steer(&world, "drop", "end").await.expect(200);
    put_sale(&world, "drop", json!({"items": [{"sku": "A", "group": "h"}]})).await.refused(409, "sale_ended");
    put_sale(&world, "drop", json!({"public": false})).await.expect(200);

    let [first, second, _] = world.events("sale.changed").await.try_into().unwrap();
    assert_eq!(first["data"]["fields"], json!(["hold_seconds", "items"]));
    let item = |side: &str| [&first["data"][side]["items"]["A"]["quantity"], &first["data"][side]["hold_seconds"]];
    assert_eq!([item("before"), item("after")], [[5, 900], [3, 60]]);
    assert_eq!(first["data"]["after"]["items"].as_object().unwrap().len(), 1);
    let actors =
        [&first, &second, &world.events("sale.ended").await[0]].map(|event| event["data"]["actor"].to_string());
    assert!(actors[0].contains("key:") && actors[1].contains("role:") && actors[2] == actors[0], "{actors:?}");
}

#[tokio::test]
async fn sales_are_found_by_state_time_and_name_and_listed_by_start() {
    let world = World::without_workers().await;
    for (sale, starts, ends) in [("c-Morning", -3, 1), ("b-noon", 2, 4), ("a-evening", 5, 7), ("tomorrow", 26, 28)] {
        open_sale(&world, sale, &["A"], 1, json!({"starts_at": in_hours(starts), "ends_at": in_hours(ends)})).await;
    }
    let names = async |query: &str| {
        let page = world.api.get(&format!("/v1/sales?{query}")).await.expect(200);
        let names: Vec<_> =
            page["data"].as_array().unwrap().iter().map(|sale| sale["sale"].as_str().unwrap()).collect();
        (names.join(" "), page["next"].as_str().map(str::to_owned))
    };
    assert_eq!(names("state=open").await.0, "c-Morning");
    assert_eq!(names("q=MOR").await.0, "c-Morning tomorrow");
    let today = format!("since={}&until={}", in_hours(0), in_hours(20));
    assert_eq!(names(&today).await.0, "a-evening b-noon c-Morning");
    let (first, next) = names(&format!("{today}&by_start=true&limit=2")).await;
    assert_eq!(first, "c-Morning b-noon");
    assert_eq!(names(&format!("{today}&by_start=true&after={}", next.unwrap())).await, ("a-evening".into(), None));
    let (first, next) = names("newest_first=true&limit=2").await;
    assert_eq!(first, "tomorrow a-evening");
    assert_eq!(names(&format!("newest_first=true&after={}", next.unwrap())).await.0, "b-noon c-Morning");
    put_sale(&world, "tomorrow", json!({"presale_at": in_hours(-1)})).await.expect(200);
    assert_eq!(names(&today).await.0, "a-evening b-noon c-Morning tomorrow");
    assert!(world.api.get("/v1/sales/tomorrow/history").await.expect(200)["points"].as_array().unwrap().len() > 1);
    for bad in ["state=live", &format!("since={}&until={}", in_hours(1), in_hours(0))] {
        world.api.get(&format!("/v1/sales?{bad}")).await.refused(400, "invalid_request");
    }
}

#[tokio::test]
async fn bad_terms_are_refused_with_their_cause_and_change_nothing() {
    let world = World::without_workers().await;
    let before = open_sale(&world, "drop", &["A"], 5, json!({})).await;
    world.stock("B", 1).await;
    for (terms, cause) in [
        (json!({"admit_per_second": 5}), "needs the mode queue or draw"),
        (json!({"presale_at": in_hours(1)}), "needs a starts_at"),
        (json!({"presale_at": in_hours(2), "starts_at": in_hours(1)}), "needs a starts_at"),
        (json!({"allocate_at": in_hours(1)}), "no later than starts_at"),
        (json!({"items": [{"sku": "A", "group": ""}]}), "group must be"),
        (json!({"items": [{"sku": "A", "component_only": "yes"}]}), "true or false"),
        (json!({"items": [{"sku": "B", "group": "g"}]}), "quantity is required"),
        (json!({"kits": ["A"]}), "is not a kit"),
    ] {
        let mut terms: Value = terms;
        terms["hold_seconds"] = 7.into();
        let refusal = put_sale(&world, "drop", terms).await.refused(400, "invalid_request");
        assert!(refusal["detail"].as_str().unwrap().contains(cause), "{refusal}");
    }
    assert_eq!(world.api.get("/v1/sales/drop").await.expect(200), before);
}

#[tokio::test]
async fn a_release_that_overtakes_its_reserve_is_remembered() {
    let world = World::without_workers().await;
    world.sale("drop", "A", 5).await;
    let release = async |id: &str| world.api.post(&format!("{RESERVE}/{id}/release"), json!({"remember": true})).await;
    world.release("o").await.refused(404, "not_found");
    let (first, second) = (release("o").await, release("o").await);
    assert_eq!((first.replayed(), second.replayed()), (false, true));
    assert_eq!((&first.body["state"], &second.expect(200)["lines"]), (&json!("released"), &json!([])));
    assert_eq!(world.sql.call("release('p', remember => true)").await["outcome"], "ok");
    for id in ["o", "p"] {
        assert_eq!(world.reserve(id, "u", Some("drop"), "A", 1).await.refused(409, "wrong_state")["state"], "released");
        assert_eq!(world.sql.call(&format!("reserve('{id}', 'u', 'A')")).await["outcome"], "wrong_state");
    }
    world.confirm("o", Some("pay")).await.refused(409, "wrong_state");
    assert_eq!(world.sql.value("select payment from earmark.unmatched_payments").await, "pay");

    world.reserve("q", "u", Some("drop"), "A", 1).await.expect(201);
    assert_eq!(release("q").await.expect(200)["buyer"], "u");
    assert_eq!(world.figures("A").await, [5, 0, 5, 0, 0, 0]);
    assert_eq!(world.api.get(RESERVE).await.expect(200)["data"].as_array().unwrap().len(), 3);
    world.assert_audit_clean().await;
}
