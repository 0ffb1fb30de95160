//! Payments, keys and retention: nothing that is owed or needed is lost.

mod any_order;
mod keys;
mod lost_units;
mod mistyped_times;
mod payments;
mod stale_payments;
mod stray_payments;
mod undelivered;

use serde_json::{Value, json};

use crate::support::{Reply, World};

/// No workers, plenty of the item `A`, and a hold of one unit under each id.
async fn with_holds(ids: &[&str]) -> World {
    let world = World::without_workers().await;
    world.stock("A", 100).await;
    for id in ids {
        world.reserve(id, id, None, "A", 1).await.expect(201);
    }
    world
}

async fn confirm(world: &World, id: &str, body: Value) -> Reply {
    world.api.post(&format!("/v1/reservations/{id}/confirm"), body).await
}

async fn settle(world: &World, payment: &str, reservation: Option<&str>) -> Reply {
    let body = reservation.map_or(json!({}), |id| json!({"reservation": id}));
    world.api.post(&format!("/v1/unmatched-payments/{payment}/settle"), body).await
}

fn brief(row: &Value) -> String {
    ["payment", "reservation", "code"].map(|field| row[field].as_str().unwrap()).join(" ")
}

/// The list with these filters, read in pages of one.
async fn listed(world: &World, filters: &str) -> Vec<String> {
    let (mut rows, mut after) = (Vec::new(), String::new());
    loop {
        let page = world.api.get(&format!("/v1/unmatched-payments?limit=1{filters}{after}")).await.expect(200);
        rows.extend(page["data"].as_array().unwrap().iter().map(brief));
        let Some(next) = page["next"].as_str() else { return rows };
        after = format!("&after={next}");
    }
}

/// The default list, which the view and the events must agree with.
async fn unmatched(world: &World) -> Vec<String> {
    let rows = listed(world, "").await;
    let view = world.sql.rows("select * from earmark.unmatched_payments order by payment, reservation").await;
    assert_eq!(view.iter().map(brief).collect::<Vec<_>>(), rows);
    let mut events: Vec<_> = world.events("payment.").await.iter().map(|event| brief(&event["data"])).collect();
    events.sort();
    assert_eq!(events, rows);
    rows
}
