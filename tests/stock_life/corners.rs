//! Rare cases that random play has found, kept here since other dice may miss them.

use serde_json::Value;

use super::{brief, prepare};
use crate::support::{Database, Session};

async fn with_a_sale(sql: &Session) {
    let items = r#"'[{"sku": "A", "quantity": 5}, {"sku": "B", "quantity": 5}]'"#;
    prepare(sql, &["put_item('A')", "put_item('B')", "put_item('C')"]).await;
    prepare(sql, &["adjust('a', 'A', 5)", "adjust('b', 'B', 9)", "adjust('c', 'C', 9)"]).await;
    prepare(sql, &[&format!("put_sale('drop', {items}, limit_per_buyer => null)")]).await;
}

#[tokio::test]
async fn an_ended_sale_adopts_held_and_paid_orders_together_once_its_units_have_moved() {
    let database = Database::new().await;
    let sql = database.session().await;
    with_a_sale(&sql).await;
    let order = r#""buyer": "ann", "sale": "drop", "lines": [{"sku": "A", "quantity": 2}]"#;
    let adopt = format!(
        r#"adopt(format('[{{"id": "paid", {order}, "state": "confirmed"}},
                          {{"id": "open", {order}, "state": "held", "expires_at": %s}}]',
                        to_json(now() + interval '1 day'))::jsonb)"#
    );
    let transfer = "transfer(key => 't', sku => 'A', quantity => 5, from_location => 'main', to_location => 'east')";
    prepare(&sql, &["end_sale('drop')", "put_location('east')", transfer, &adopt]).await;
    let figures = sql.rows("select * from earmark.sale_items where sku = 'A' order by location").await;
    assert_eq!(brief(&figures, "location held sold handed_back"), ["east 2 2 0", "main 0 0 1"]);
    assert_eq!(sql.rows("select * from earmark.audit()").await, [] as [Value; 0]);
}

#[tokio::test]
async fn a_lowered_limit_of_an_item_or_a_group_refuses_only_an_amendment_in_which_that_grows() {
    let database = Database::new().await;
    let sql = database.session().await;
    with_a_sale(&sql).await;
    prepare(&sql, &["reserve('cart', 'ann', 'A', 2, 'drop')"]).await;
    let amend =
        |a, b| format!(r#"amend('cart', '[{{"sku": "A", "quantity": {a}}}, {{"sku": "B", "quantity": {b}}}]')"#);
    for terms in [r#""limit_per_buyer": 1"#, r#""group": "shoe""#] {
        sql.run("begin").await;
        let lower = format!(r#"put_sale('drop', '[{{"sku": "A", {terms}}}]', limit_per_group => 1)"#);
        prepare(&sql, &[&lower, &amend(2, 1)]).await;
        assert_eq!(sql.call(&amend(3, 1)).await["outcome"], "limit_reached");
        sql.run("rollback").await;
    }
}

#[tokio::test]
async fn an_ended_sale_says_so_when_it_is_given_a_new_item_with_terms() {
    let database = Database::new().await;
    let sql = database.session().await;
    with_a_sale(&sql).await;
    prepare(&sql, &["end_sale('drop')"]).await;
    for quantity in [0, 3] {
        let call = format!(r#"put_sale('drop', '[{{"sku": "C", "quantity": {quantity}, "group": "hat"}}]')"#);
        assert_eq!(sql.call(&call).await["outcome"], "sale_ended");
    }
}

#[tokio::test]
async fn a_hold_with_no_line_in_its_own_sale_is_not_released_with_that_sale() {
    let database = Database::new().await;
    let sql = database.session().await;
    with_a_sale(&sql).await;
    for sku in ["B", "C"] {
        let lines = format!(r#"'[{{"sku": "{sku}", "sale": null}}]'"#);
        prepare(&sql, &[&format!("reserve('{sku}', 'ann', sale => 'drop', lines => {lines})")]).await;
    }
    for call in ["release_all('drop')", "release_all('drop', 'ann')"] {
        assert_eq!(sql.call(call).await["data"]["released"], 0, "{call}");
    }
}

#[tokio::test]
async fn an_exchange_uses_a_unit_of_a_withdrawn_item_only_once() {
    let database = Database::new().await;
    let sql = database.session().await;
    with_a_sale(&sql).await;
    let withdraw = r#"put_sale('drop', '[{"sku": "A", "withdrawn": true}]')"#;
    prepare(&sql, &["reserve('o', 'ann', 'A', 5, 'drop', confirm => true)", withdraw]).await;
    let exchange = |to| format!(r#"exchange('k', 'o', '[{{"sku": "A"}}]', '{to}')"#);
    assert_eq!(sql.call(&exchange(r#"[{"sku": "A"}, {"sku": "A", "sale": null}]"#)).await["outcome"], "sold_out");
    prepare(&sql, &[&exchange(r#"[{"sku": "A", "sale": null}]"#)]).await;
}

#[tokio::test]
async fn an_exchange_from_an_unknown_location_is_refused_as_a_refund_is() {
    let database = Database::new().await;
    let sql = database.session().await;
    with_a_sale(&sql).await;
    prepare(&sql, &["reserve('o', 'ann', 'A', 1, 'drop', confirm => true)"]).await;
    let call = r#"exchange('k', 'o', '[{"sku": "A", "location": "nowhere"}]', '[{"sku": "B"}]')"#;
    assert_eq!(sql.call(call).await["outcome"], "unknown_location");
}

const PLAN: &str = r#"put_sale('later', '[{"sku": "C", "quantity": 6}]', starts_at => '2999-01-01',
                               allocate_at => '2998-01-01')"#;

#[tokio::test]
async fn a_top_up_at_one_location_does_not_replace_a_plan_for_all() {
    let database = Database::new().await;
    let sql = database.session().await;
    with_a_sale(&sql).await;
    prepare(&sql, &[PLAN]).await;
    let answer = sql.call(r#"top_up('k', 'later', '[{"sku": "C", "location": "main", "delta": 2}]')"#).await;
    assert_eq!(answer["outcome"], "invalid_request", "{answer}");
    let answer = sql.call(r#"top_up('k', 'later', '[{"sku": "C", "delta": 2}]')"#).await;
    assert_eq!(answer["items"][0]["quantity"], 8, "{answer}");
}

#[tokio::test]
async fn a_withdrawn_item_is_refused_units_also_before_they_are_allocated() {
    let database = Database::new().await;
    let sql = database.session().await;
    with_a_sale(&sql).await;
    prepare(&sql, &[PLAN, r#"put_sale('later', '[{"sku": "C", "withdrawn": true}]')"#]).await;
    assert_eq!(sql.call(r#"top_up('k', 'later', '[{"sku": "C", "delta": 2}]')"#).await["outcome"], "wrong_state");
}

#[tokio::test]
async fn an_adjustment_that_is_repeated_after_its_item_has_gone_is_a_replay() {
    let database = Database::new().await;
    let sql = database.session().await;
    prepare(&sql, &["put_item('A')", "adjust('in', 'A', 1)", "adjust('out', 'A', -1)", "delete_item('A')"]).await;
    assert_eq!(brief([&sql.call("adjust('in', 'A', 1)").await], "outcome sku on_hand"), ["replayed A 0"]);
}
