//! The `stock.*` events.

use super::{brief, prepare};
use crate::support::World;

#[tokio::test]
async fn each_threshold_that_stock_crosses_is_announced_once() {
    let world = World::without_workers().await;
    prepare(&world.sql, &["put_item('A', low_stock_threshold => 3)", "put_location('east')"]).await;
    let steps: [(&str, &[&str]); 15] = [
        ("adjust('k1', 'A', 6)", &["adjusted", "replenished"]),
        ("transfer('k2', 'A', 6, 'main', 'east')", &["adjusted", "adjusted"]),
        ("reserve('o1', 'ann', 'A', 2)", &[]),
        ("reserve('o2', 'ann', 'A', 1)", &["low"]),
        ("reserve('o3', 'ann', 'A', 1)", &[]),
        ("reserve('o4', 'ann', 'A', 2)", &["sold_out"]),
        ("count('k3', 'A', 6, 'east')", &[]),
        ("count('k4', 'A', 5, 'east')", &["adjusted", "shortfall"]),
        ("release('o3')", &[]),
        ("release('o4')", &["replenished"]),
        ("adjust('k5', 'A', 3)", &["adjusted"]),
        (r#"put_sale('drop', '[{"sku": "A", "quantity": 5}]', limit_per_buyer => null)"#, &[]),
        ("reserve('o5', 'ann', 'A', 5, 'drop')", &["low", "sold_out in drop"]),
        ("release('o5')", &["replenished in drop"]),
        ("end_sale('drop')", &["replenished"]),
    ];
    let mut seen = 0;
    for (call, expected) in steps {
        prepare(&world.sql, &[call]).await;
        let events = world.events("stock.").await.split_off(seen);
        seen += events.len();
        let told = events.iter().map(|event| {
            let sale = event["data"]["sale"].as_str().map(|sale| format!(" in {sale}")).unwrap_or_default();
            event["type"].as_str().unwrap().replace("earmark.stock.", "") + &sale
        });
        assert_eq!(told.collect::<Vec<_>>(), expected, "{call}");
    }
    let low = brief(&world.events("stock.low").await, "subject data/available data/low_stock_threshold");
    assert_eq!(low, ["A 3 3", "A 0 3"]);
    let adjusted =
        brief(&world.events("stock.adjusted").await, "data/kind data/location data/delta data/on_hand data/reference");
    assert_eq!(adjusted[2..4], ["transfer east 6 6 k2", "count east -1 5 k4"]);
}
