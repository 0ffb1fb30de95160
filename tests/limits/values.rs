//! Limits on the numbers and times in a call.

use chrono::{DateTime, TimeDelta, Utc};

use super::case::{Case, limit, try_all};

const QUANTITY: &str = "A quantity that is reserved or moved, a limit on units, `max_uses` and `expected_version`";
const PLENTY: &str = "select earmark.import_counts('{$U}', '{1000000000}', shop => '$S')";

#[tokio::test]
async fn each_is_taken_at_its_limit_and_refused_past_it() {
    try_all(cases(), |n| format!("shop-{n}")).await;
}

pub fn cases() -> Vec<Case> {
    [stock(), sales(), times(), lists()].into_iter().flatten().collect()
}

fn stock() -> Vec<Case> {
    vec![
        limit(QUANTITY)
            .before("select earmark.import_counts('{$U, x}', '{1000000000, 0}', '{main, east}', shop => '$S')")
            .http(r#"POST /v1/reservations {"buyer": "u", "lines": [{"sku": "$U", "quantity": $V}]}"#)
            .http(r#"POST /v1/items/$U/transfers {"quantity": $V, "from": "main", "to": "east"}"#)
            .http(r#"PUT /v1/sales/drop {"limit_per_buyer": $V}"#)
            .sql("reserve('$U', 'u', '$U', $V)")
            .sql(r#"amend('o', '[{"sku": "$U", "quantity": $V}]')"#)
            .sql("transfer('$U', '$U', $V, 'main', 'east')")
            .http(r#"PUT /v1/sales/drop {"limit_per_group": $V}"#)
            .http(r#"PUT /v1/limits/daily {"limit_per_buyer": $V}"#)
            .http(r#"POST /v1/sales/drop/codes {"count": 1, "max_uses": $V}"#)
            .sql("put_sale('drop', limit_per_buyer => $V)")
            .sql("put_sale('drop', limit_per_group => $V)")
            .sql("put_limit('daily', $V)")
            .sql("create_codes('$U', 'drop', 1, max_uses => $V)")
            .sql(r#"put_sale('drop', '[{"sku": "A", "limit_per_buyer": $V}]')"#),
        limit(QUANTITY)
            .goes_on_to("no reservation")
            .http(r#"POST /v1/reservations/none/confirm {"expected_version": $V}"#)
            .sql("confirm('none', expected_version => $V)"),
        limit("A count, a threshold and an item's quantity in a sale")
            .before(PLENTY)
            .http(r#"POST /v1/items/$U/counts {"on_hand": $V}"#)
            .http(r#"PUT /v1/items/$U {"low_stock_threshold": $V}"#)
            .http(r#"PUT /v1/sales/$U {"items": [{"sku": "$U", "quantity": $V}]}"#)
            .sql("count('$U', '$U', $V)")
            .sql("import_counts('{$U}', '{$V}')")
            .sql("put_item('$U', low_stock_threshold => $V)")
            .sql(r#"put_sale('$U', '[{"sku": "$U", "quantity": $V}]')"#),
        limit("An adjustment")
            .before("select earmark.import_counts('{$U}', array[case when $V < 0 then 1000000000 else 0 end], shop => '$S')")
            .http(r#"POST /v1/items/$U/adjustments {"delta": $V}"#)
            .http(r#"POST /v1/adjustments {"adjustments": [{"sku": "$U", "delta": $V}]}"#)
            .sql("adjust('$U', '$U', $V)"),
        // One unit more arrives, by each of the ways that there are.
        limit("An item's units at one location")
            .before(
                "select earmark.import_counts('{$U, $U}', array[$V - 1, 2], '{main, east}', shop => '$S'),
                        earmark.reserve('$U', 'u', '$U', location => 'east', shop => '$S'),
                        earmark.confirm('$U', shop => '$S'), earmark.fulfill('shipped-$U', '$U', shop => '$S')",
            )
            .http(r#"POST /v1/items/$U/adjustments {"delta": 1}"#)
            .http(r#"POST /v1/reservations/$U/returns {"location": "main"}"#)
            .sql("adjust('$U', '$U', 1)")
            .sql("transfer('$U', '$U', 1, 'east', 'main')")
            .sql("take_return('$U', '$U', location => 'main')"),
        limit("A location's `priority`").http(r#"PUT /v1/locations/east {"priority": $V}"#).sql("put_location('east', $V)"),
        limit("A cart's lines for one item and location, added up")
            .of(|n| (n - 1).to_string())
            .before(PLENTY)
            .http(r#"POST /v1/reservations {"buyer": "u", "lines": [{"sku": "$U", "quantity": $V}, {"sku": "$U"}]}"#)
            .sql(r#"reserve('$U', 'u', lines => '[{"sku": "$U", "quantity": $V}, {"sku": "$U"}]')"#)
            .sql(r#"amend('o', '[{"sku": "$U", "quantity": $V}, {"sku": "$U"}]')"#),
    ]
}

fn sales() -> Vec<Case> {
    vec![
        limit("`hold_seconds` and `max_wait_seconds`")
            .http(r#"POST /v1/reservations {"buyer": "u", "lines": [{"sku": "A"}], "hold_seconds": $V}"#)
            .http(r#"PUT /v1/sales/drop {"hold_seconds": $V}"#)
            .http(r#"PUT /v1/sales/drop {"max_wait_seconds": $V}"#)
            .sql("reserve('$U', 'u', 'A', hold_seconds => $V)")
            .sql("put_sale('drop', hold_seconds => $V)")
            .sql("put_sale('drop', max_wait_seconds => $V)"),
        limit("`admit_per_second`")
            .http(r#"PUT /v1/sales/drop {"mode": "queue", "admit_per_second": $V}"#)
            .sql("put_sale('drop', mode => 'queue', admit_per_second => $V)"),
        limit("A component's `quantity`")
            .http(r#"PUT /v1/items/$U {"components": [{"sku": "A", "quantity": $V}]}"#)
            .sql(r#"put_item('$U', components => '[{"sku": "A", "quantity": $V}]')"#),
        limit("`holds_per_buyer`")
            .http(r#"PUT /v1/sales/drop {"holds_per_buyer": $V}"#)
            .sql("put_sale('drop', holds_per_buyer => $V)"),
        limit("`max_waiting` and `proof_of_work`")
            .http(r#"PUT /v1/sales/drop {"max_waiting": $V}"#)
            .http(r#"PUT /v1/sales/drop {"proof_of_work": $V}"#)
            .sql("put_sale('drop', max_waiting => $V)")
            .sql("put_sale('drop', proof_of_work => $V)"),
        limit("A buyer token's life")
            .http(r#"POST /v1/buyer-tokens {"buyer": "u", "sale": "drop", "ttl_seconds": $V}"#),
    ]
}

fn times() -> Vec<Case> {
    /// The moment of the year that is nearest to the limit.
    fn edge_of(year: i64) -> String {
        let begins = [1970, 9999].contains(&year);
        format!("{year}-{}Z", if begins { "01-01T00:00:00" } else { "12-31T23:59:59.999999" })
    }
    fn seconds_after(time: DateTime<Utc>, seconds: i64) -> String {
        (time + TimeDelta::seconds(seconds)).to_rfc3339()
    }
    vec![
        limit("The year of a sale's times, `as_of`, `since` and `until`")
            .of(edge_of)
            .http(r#"PUT /v1/sales/$U {"items": [{"sku": "A", "quantity": 1}], "starts_at": "$V"}"#)
            .http("GET /v1/sales/drop/history?since=$V")
            .sql(r#"put_sale('$U', '[{"sku": "A", "quantity": 1}]', ends_at => '$V')"#)
            .sql(r#"put_sale('$U', '[{"sku": "A", "quantity": 1}]', mode => 'draw', draws_at => '$V')"#)
            .sql("sale_history('drop', until => '$V')"),
        // The clock runs on between making the value and judging it.
        limit("`as_of`, ahead of the database's clock")
            .of(|seconds| seconds_after(Utc::now(), seconds))
            .step(30)
            .http(r#"POST /v1/items/A/counts {"on_hand": 5000, "as_of": "$V"}"#)
            .sql("count('$U', 'A', 5000, as_of => '$V')")
            .sql("import_counts('{A}', '{5000}', as_of => '$V')"),
        limit("A hold's life, with its extensions")
            .of(|seconds| seconds_after("2100-01-01T00:00:00Z".parse().unwrap(), seconds))
            .says("30 days")
            .before("update earmark_core.reservations set created_at = '2100-01-01 00:00Z' where shop = '$S'")
            .http(r#"POST /v1/reservations/o/extend {"expires_at": "$V"}"#)
            .sql("extend('o', '$V')"),
        limit("A period of retention")
            .http(r#"PUT /v1/retention {"event_days": $V}"#)
            .sql("set_retention(event_days => $V)")
            .sql("set_retention(idle_follower_days => $V)")
            .sql("set_retention(key_days => $V)")
            .sql("set_retention(reservation_days => $V)"),
    ]
}

fn lists() -> Vec<Case> {
    vec![
        limit("A page, over HTTP")
            .http("GET /v1/items?limit=$V")
            .http("GET /v1/locations?limit=$V")
            .http("GET /v1/reservations?limit=$V")
            .http("GET /v1/events?limit=$V"),
        limit("`max_rows`, in SQL")
            .sql("find_items(max_rows => $V)")
            .sql("find_sales(max_rows => $V)")
            .sql("find_reservations(max_rows => $V)")
            .sql("find_shortfalls(max_rows => $V)")
            .sql("search_items('A', max_rows => $V)")
            .sql("explain('A', max_rows => $V)")
            .sql("at_risk('A', max_rows => $V)")
            .sql("read_events(max_rows => $V)"),
        limit("Points of a sale's history")
            .http("GET /v1/sales/drop/history?points=$V")
            .sql("sale_history('drop', points => $V)"),
        limit("A long poll's `wait`").http("GET /v1/reservations/o?wait=$V").http("GET /v1/events?wait=$V"),
    ]
}
