//! What an ERP and a merchant add up at the end of a game must agree with the model.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Game;
use super::model::figures::total;
use super::model::{list, text};

impl Game<'_> {
    pub(super) fn check_feed_rebuilds_on_hand(&self, events: &[Value]) {
        let mut mirror = BTreeMap::new();
        for event in events {
            let changes = match text(&event["type"]).trim_start_matches("earmark.") {
                "stock.adjusted" => std::slice::from_ref(&event["data"]),
                "reservation.fulfilled" | "reservation.refunded" | "reservation.returned" => {
                    list(&event["data"]["on_hand_changes"])
                }
                _ => &[],
            };
            for change in changes {
                let place = (text(&change["sku"]), text(&change["location"]));
                *mirror.entry(place).or_insert(0) += change["delta"].as_i64().unwrap();
            }
        }
        mirror.retain(|_, units| *units != 0);
        let stocked = self.model.shelves.iter().filter(|(_, shelf)| shelf.on_hand != 0);
        assert_eq!(mirror, stocked.map(|(place, shelf)| (place.clone(), shelf.on_hand)).collect());
    }

    pub(super) async fn check_report(&self, name: &String) {
        let report = self.api.get(&format!("/v1/sales/{name}/report")).await.expect(200);
        let skus: Vec<_> = list(&report["data"]).iter().map(|row| text(&row["sku"])).collect();
        assert!(skus.iter().eq(&self.model.sales[name].items), "{name}: {report}");
        for (row, sku) in list(&report["data"]).iter().zip(skus) {
            let n = |figure: &str| row[figure].as_i64().unwrap();
            let bought = n("confirmed") + n("exchanged_in") - n("exchanged_out");
            let paid = self.model.paid_units(name, &sku);
            assert_eq!(
                [bought, n("fulfilled"), n("refunded"), n("returned")],
                [paid.quantity, paid.fulfilled, paid.refunded, paid.returned],
                "the orders of {name}: {row}"
            );
            let still_held = n("held") - n("expired") - n("released") - (n("confirmed") - n("confirmed_late"));
            let figures = [2, 3].map(|figure| total(&self.model.sale_items(), &format!("{name}/{sku}/"), figure));
            assert_eq!([still_held, bought - n("refunded")], figures, "what {name} has held and sold: {row}");
        }
    }
}
