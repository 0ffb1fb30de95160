//! Limits on how many there may be: in one call, or in a shop. Large numbers are written straight into the tables.

use super::case::{Case, entries, limit, try_all};
use super::texts::hook;

const IN_A_CALL: &str = "Lines, items, adjustments or requests in one call";

#[tokio::test]
async fn each_is_taken_at_its_limit_and_refused_past_it() {
    try_all(cases(), |n| format!("shop-{n}")).await;
}

pub fn cases() -> Vec<Case> {
    [in_a_call(), of_carts_and_codes(), in_a_sale(), of_a_webhook(), in_a_shop()].into_iter().flatten().collect()
}

fn in_a_call() -> Vec<Case> {
    fn lines(count: i64) -> String {
        entries(count, r#"{"sku": "A"}"#)
    }
    fn requests_of_lines(count: i64) -> String {
        let request =
            |first: i64| format!(r#"{{"id": {first}, "buyer": "u", "lines": [{}]}}"#, lines((count - first).min(1000)));
        (0..count).step_by(1000).map(request).collect::<Vec<_>>().join(",")
    }
    vec![
        limit(IN_A_CALL)
            .of(lines)
            .http(r#"POST /v1/reservations {"buyer": "u", "lines": [$V]}"#)
            .http(r#"PUT /v1/reservations/o/lines {"lines": [$V]}"#)
            .sql("reserve('$U', 'u', lines => '[$V]')"),
        limit(IN_A_CALL)
            .of(|n| entries(n, r#"{"sku": "A", "delta": 1}"#))
            .http(r#"POST /v1/adjustments {"adjustments": [$V]}"#)
            .sql("adjust_many('$U', '[$V]')"),
        limit(IN_A_CALL)
            .of(|n| entries(n, r#"{"sku": #, "quantity": 1}"#))
            .goes_on_to("there is no item")
            .http(r#"PUT /v1/sales/drop {"items": [$V]}"#)
            .sql("put_sale('drop', '[$V]')"),
        limit(IN_A_CALL)
            .of(|n| entries(n, r#"{"id": #, "buyer": #, "lines": [{"sku": "A"}]}"#))
            .sql("reserve_many('[$V]')"),
        limit("Lines in all of the requests of `reserve_many`").of(requests_of_lines).sql("reserve_many('[$V]')"),
        limit("Lines in a cart, with a buyer token")
            .of(lines)
            .by_buyer(r#"{"buyer": "u", "sale": "drop"}"#, r#"POST /v1/reservations {"lines": [$V]}"#),
        limit("SKUs named in one read, over HTTP")
            .of(|n| entries(n, "sku=#").replace(',', "&"))
            .http("GET /v1/items?$V"),
        limit("SKUs named in one read, in SQL").of(|n| entries(n, "#")).sql("find_items('{$V}')"),
    ]
}

fn of_carts_and_codes() -> Vec<Case> {
    fn orders_of_lines(count: i64) -> String {
        let lines = |first: i64| entries((count - first).min(1000), r#"{"sku": "none-#"}"#);
        let order =
            |first| format!(r#"{{"id": {first}, "buyer": 1, "state": "confirmed", "lines": [{}]}}"#, lines(first));
        (0..count).step_by(1000).map(order).collect::<Vec<_>>().join(",")
    }
    vec![
        limit("Sales that a cart's lines name")
            .of(|n| entries(n, r#"{"sku": "A", "sale": #}"#))
            .goes_on_to("there is no sale")
            .http(r#"POST /v1/reservations {"buyer": "u", "lines": [$V]}"#)
            .http(r#"PUT /v1/reservations/o/lines {"lines": [$V]}"#)
            .sql("reserve('$U', 'u', lines => '[$V]')"),
        limit("Components in a kit")
            .of(|n| entries(n, r#"{"sku": #}"#))
            .goes_on_to("there is no item")
            .http(r#"PUT /v1/items/$U {"components": [$V]}"#)
            .sql("put_item('$U', components => '[$V]')"),
        limit("Kits in a sale")
            .of(|n| entries(n, "#"))
            .goes_on_to("there is no item")
            .http(r#"PUT /v1/sales/drop {"kits": [$V]}"#)
            .sql("put_sale('drop', kits => '{$V}')"),
        limit("Named limits of a sale")
            .of(|n| entries(n, "#"))
            .goes_on_to("there is no limit")
            .http(r#"PUT /v1/sales/drop {"limits": [$V]}"#)
            .sql("put_sale('drop', limits => '{$V}')"),
        limit("Sales that have joined a named limit")
            .before(
                "select earmark.put_limit('daily', 1, '$S');
                 update earmark_core.limits set sales = string_to_array(repeat('x', $V - 1), null) where shop = '$S'",
            )
            .http(r#"PUT /v1/sales/drop {"limits": ["daily"]}"#)
            .sql("put_sale('drop', limits => '{daily}')"),
        limit("Access codes in one call")
            .goes_on_to("there is no sale")
            .http(r#"POST /v1/sales/none/codes {"count": $V}"#)
            .sql("create_codes('$U', 'none', $V)")
            .sql("create_codes('$U', 'none', codes => array(select generate_series(1, $V)::text))"),
        limit("Access codes in a sale, revoked ones included")
            .before("update earmark_core.sales set codes = $V - 1 where shop = '$S'")
            .http(r#"POST /v1/sales/drop/codes {"count": 1}"#)
            .sql("create_codes('$U', 'drop', 1)"),
        limit("Orders in one adoption")
            .of(|n| entries(n, r#"{"id": #, "buyer": #, "lines": [{"sku": "A"}], "state": "confirmed"}"#))
            .http(r#"POST /v1/adoptions {"reservations": [$V]}"#),
        limit("Lines in all of the orders of an adoption")
            .of(orders_of_lines)
            .goes_on_to("there is no item")
            .sql("adopt('[$V]')"),
    ]
}

fn in_a_sale() -> Vec<Case> {
    let waiter = |case: Case| {
        case.says("is full")
            .http(r#"POST /v1/reservations {"buyer": "$U", "sale": "drop", "lines": [{"sku": "A"}]}"#)
            .sql("reserve('$U', '$U', 'A', sale => 'drop')")
    };
    vec![
        limit("Items in a sale")
            .before(
                "select earmark.put_item('new', shop => '$S');
                 delete from earmark_core.sale_items where shop = '$S' and sku in ('new', '$V');
                 insert into earmark_core.sale_items (shop, sale, sku, location)
                 select '$S', 'drop', n, 'main' from generate_series(2, $V - 1) n on conflict do nothing",
            )
            .http(r#"PUT /v1/sales/drop {"items": [{"sku": "new", "quantity": 0}]}"#)
            .sql(r#"put_sale('drop', '[{"sku": "new", "quantity": 0}]')"#),
        waiter(limit("Waiters for one item").before(
            "select earmark.put_sale('drop', mode => 'draw', draws_at => '2100-01-01Z', shop => '$S');
             delete from earmark_core.queues where shop = '$S';
             delete from earmark_core.queue_entries where shop = '$S';
             insert into earmark_core.queues (shop, sku, sale, tail, waiting) values ('$S', 'A', 'drop', $V - 1, $V - 1)",
        )),
        waiter(limit("Places from a queue's first waiter to its last, those given up included").before(
            "select earmark.put_sale('drop', mode => 'draw', draws_at => '2100-01-01Z', shop => '$S');
             delete from earmark_core.queues where shop = '$S';
             delete from earmark_core.queue_entries where shop = '$S';
             insert into earmark_core.queues (shop, sku, sale, tail, waiting) values ('$S', 'A', 'drop', $V - 1, 1)",
        )),
    ]
}

/// Each has the webhook `wh`, which is disabled and has followed the feed.
fn of_a_webhook() -> Vec<Case> {
    let with_webhook = |case: Case| {
        case.before(
            "select earmark_core.work('$S', 'events', '{}');
             insert into earmark_core.endpoints (shop, id, kind, url, concurrency, secret, disabled_reason, created_at, leased_until)
             values ('$S', 'wh', 'webhook', 'http://never.invalid', 1, 'whsec_', 'by_request', now(), now()) on conflict do nothing;
             insert into earmark_core.cursors values ('$S', 'webhook', 'wh', 1, now()) on conflict do nothing",
        )
    };
    let cases = [
        limit("A webhook's `types`")
            .of(|n| entries(n, r#""stock.*""#))
            .http(r#"PATCH /v1/webhooks/wh {"types": [$V]}"#)
            .sql("update_webhook('wh', types => '{$V}')"),
        limit("`batch_size`, and `positions` to send again")
            .http(r#"PATCH /v1/webhooks/wh {"batch_size": $V}"#)
            .sql("update_webhook('wh', batch_size => $V)"),
        limit("`batch_size`, and `positions` to send again")
            .of(|n| entries(n, "1"))
            .http(r#"POST /v1/webhooks/wh/resend {"positions": [$V]}"#)
            .sql("resend_webhook('wh', '{$V}')"),
        limit("`concurrency`")
            .http(r#"PATCH /v1/webhooks/wh {"concurrency": $V}"#)
            .sql("update_webhook('wh', concurrency => $V)"),
        limit("`overlap_seconds`")
            .http(r#"POST /v1/webhooks/wh/rotate-secret {"overlap_seconds": $V}"#)
            .sql("rotate_webhook_secret('$U', 'wh', $V)"),
    ];
    cases.map(with_webhook).into()
}

/// Each leaves one fewer than the value on trial, and its calls add one.
fn in_a_shop() -> Vec<Case> {
    vec![
        limit("Locations in a shop")
            .before(
                "delete from earmark_core.locations where shop = '$S' and location in ('new', '$V');
                 insert into earmark_core.locations (shop, location) select '$S', n from generate_series(2, $V - 1) n
                 where (select count(*) from earmark_core.locations where shop = '$S') = 1",
            )
            .http("PUT /v1/locations/new")
            .http("POST /v1/imports sku,location,quantity\nNEW,new,1")
            .sql("put_location('new')")
            .sql("import_counts('{NEWER}', '{1}', '{new}', dry_run => true)"),
        limit("Consumers in a shop")
            .before(
                "delete from earmark_core.cursors where shop = '$S';
                 insert into earmark_core.cursors select '$S', 'consumer', n, 0, now() from generate_series(1, $V - 1) n",
            )
            .http("PUT /v1/consumers/new")
            .sql("create_consumer('new')"),
        limit("Webhooks in a shop")
            .of(|n| hook(40) + "?n=" + &n.to_string())
            .before(
                "delete from earmark_core.endpoints where shop = '$S';
                 insert into earmark_core.endpoints (shop, id, kind, concurrency, created_at, leased_until)
                 select '$S', n, 'webhook', 1, now(), now() from generate_series(2, split_part('$V', '=', 2)::integer) n",
            )
            .http(r#"POST /v1/webhooks {"url": "$V"}"#)
            .sql("create_webhook('$V')"),
        limit("Signing secrets in a shop, revoked ones aside")
            .before(
                "update earmark_core.signing_secrets set secret = null, revoked_at = '2020-01-01Z' where shop = '$S';
                 select earmark.create_signing_secret(shop => '$S') from generate_series(1, $V - 1)",
            )
            .http("POST /v1/signing-secrets")
            .sql("create_signing_secret('new')"),
        limit("API keys in a shop, revoked ones aside")
            .before(
                "insert into earmark_core.api_keys (hash, id, shop, name, role, created_at)
                 select int4send(n), n, '$S', 'key', 'read', now() from generate_series(2, $V) n on conflict do nothing;
                 update earmark_core.api_keys set revoked_at = '2020-01-01Z' where id = '$V'",
            )
            .sql("create_key('read')"),
        limit("Shops")
            .before(
                "delete from earmark_core.shops where shop = '$V';
                 insert into earmark_core.shops (shop, created_at, audit_due)
                 select n, now(), now() from generate_series((select count(*) + 1 from earmark_core.shops), $V - 1) n",
            )
            .sql("create_shop('$U')"),
    ]
}
