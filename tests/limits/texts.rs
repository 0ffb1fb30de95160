//! Limits on text and JSON, in shops whose own names are as long as can be.

use std::net::TcpListener;
use std::sync::LazyLock;

use super::case::{Case, bytes, characters, limit, try_all};
use super::page;

const NAME: &str = "A name, id or idempotency key";
const SHOP: &str = "A shop's name";
const METADATA: &str = "`metadata`, as JSON without spacing or exponents";

#[tokio::test]
async fn each_is_taken_at_its_limit_and_refused_past_it() {
    try_all(cases(), |_| bytes(page::row(SHOP).most())).await;
}

pub fn cases() -> Vec<Case> {
    let mut cases = names();
    cases.extend(json());
    cases
}

/// A webhook's URL of that length, on a port of this process.
pub fn hook(length: i64) -> String {
    static LISTENER: LazyLock<TcpListener> = LazyLock::new(|| TcpListener::bind("127.0.0.1:0").unwrap());
    format!("{:x<1$}", format!("http://{}/", LISTENER.local_addr().unwrap()), length as usize)
}

fn names() -> Vec<Case> {
    vec![
        limit(NAME)
            .of(characters)
            .http("PUT /v1/items/$V")
            .http(r#"PUT /v1/items/A {"name": "$V"}"#)
            .http(r#"POST /v1/items/A/adjustments#$V {"delta": 1}"#)
            .http(r#"POST /v1/reservations {"id": "$V", "buyer": "u", "lines": [{"sku": "A"}]}"#)
            .http(r#"POST /v1/reservations {"buyer": "$V", "lines": [{"sku": "A"}]}"#)
            .http(r#"POST /v1/reservations {"buyer": "u", "identities": ["$V"], "lines": [{"sku": "A"}]}"#)
            .http(r#"PUT /v1/sales/$V {"items": [{"sku": "A", "quantity": 1}]}"#)
            .http("PUT /v1/blocked-buyers/$V")
            .http("PUT /v1/consumers/$V")
            .http("GET /v1/items?q=$V")
            .sql("put_item('$V')")
            .sql("put_item('A', name => '$V')")
            .sql("put_location('$V')")
            .sql("adjust('$V', 'A', 1)")
            .sql("import_counts('{$V}', '{1}')")
            .sql("reserve('$V', 'u', 'A')")
            .sql("reserve('$U', '$V', 'A')")
            .sql("reserve('$U', 'u', 'A', identities => '{$V}')")
            .sql(r#"put_sale('$V', '[{"sku": "A", "quantity": 1}]')"#)
            .sql("block_buyer('$V')")
            .sql("create_consumer('$V')")
            .sql("create_key('read', '$V')")
            .sql("search_items('$V')"),
        // The longest keys that there are: the shop's name and two more.
        limit(NAME)
            .of(characters)
            .before(
                r#"select earmark.put_item('$V', shop => '$S'), earmark.put_location('$V', shop => '$S'),
                          earmark.put_sale('$V', '[{"sku": "A", "quantity": 1}]', shop => '$S'),
                          earmark.reserve('$U', 'u', 'A', shop => '$S')"#,
            )
            .http(r#"POST /v1/items/$V/counts {"on_hand": 1, "location": "$V"}"#)
            .http(
                r#"POST /v1/reservations {"buyer": "$V", "sale": "$V", "identities": ["$V"], "lines": [{"sku": "A"}]}"#,
            )
            .http(r#"POST /v1/reservations/$U/confirm {"payment": "$V"}"#)
            .sql("count('$U', '$V', 1, '$V')")
            .sql("reserve('$V', '$V', 'A', sale => '$V', identities => '{$V}')")
            .sql("confirm('$U', '$V')"),
        limit(SHOP).of(bytes).sql("create_shop('$V')"),
        limit("The names of a shop, a sale, one of its items and that item's location")
            .of(|n| bytes((n - page::row(SHOP).most() - "main".len() as i64) / 2))
            .step(2)
            .before("select earmark.import_counts('{$V}', '{1}', shop => '$S')")
            .http(r#"PUT /v1/sales/$V {"items": [{"sku": "$V", "quantity": 1}]}"#)
            .sql(r#"put_sale('$V', '[{"sku": "$V", "quantity": 0}]')"#),
        limit("A reason, note or description")
            .of(characters)
            .before("select earmark.reserve('$U', 'u', 'A', shop => '$S')")
            .http(r#"POST /v1/items/A/adjustments {"delta": 1, "reason": "$V"}"#)
            .http(r#"POST /v1/reservations/$U/release {"reason": "$V"}"#)
            .sql("adjust('$U', 'A', 1, '$V')")
            .sql(r#"adjust_many('$U', '[{"sku": "A", "delta": 1}]', '$V')"#)
            .sql("count('$U', 'A', 100000, reason => '$V')")
            .sql("release('$U', '$V')")
            .sql("release_all(buyer => 'u', reason => '$V')")
            .sql("block_buyer('$U', '$V')")
            .sql("repair(reason => '$V')"),
        limit("An access code, besides spaces and hyphens")
            .of(|n| characters(n) + " -")
            .before(r#"select earmark.put_sale('$U', '[{"sku": "A", "quantity": 1}]', shop => '$S')"#)
            .http(r#"POST /v1/sales/$U/codes {"codes": ["$V"]}"#)
            .sql("create_codes('$U', '$U', codes => array['$V'])"),
        limit("A webhook's URL").of(hook).http(r#"POST /v1/webhooks {"url": "$V"}"#).sql("create_webhook('$V')"),
        limit("Identities in a request or a token")
            .of(|n| (0..n).map(|_| format!(r#""{}""#, characters(255))).collect::<Vec<_>>().join(","))
            .http(
                r#"POST /v1/reservations {"buyer": "u", "sale": "drop", "identities": [$V], "lines": [{"sku": "A"}]}"#,
            )
            .http(r#"POST /v1/buyer-tokens {"buyer": "u", "sale": "drop", "identities": [$V]}"#)
            .sql("reserve('$U', 'u', 'A', sale => 'drop', identities => '{$V}')"),
        limit("A proof of work").of(|n| "x".repeat(n as usize)).goes_on_to("ALTCHA payload").by_buyer(
            r#"{"buyer": "u", "sale": "drop"}"#,
            r#"POST /v1/reservations {"lines": [{"sku": "A"}], "proof": "$V"}"#,
        ),
    ]
}

fn json() -> Vec<Case> {
    /// A list of the entries, which Postgres prints in `size` bytes, and of as much text as makes `n` in all.
    fn padded(entries: &str, size: usize, n: i64) -> String {
        format!(r#"[{entries}, "{}"]"#, "x".repeat(n as usize - size - r#"[,""]"#.len()))
    }
    let over_http =
        |case: Case| case.http(r#"POST /v1/reservations {"buyer": "u", "lines": [{"sku": "A"}], "metadata": $V}"#);
    let both_ways = |case: Case| over_http(case).sql("reserve('$U', 'u', 'A', metadata => '$V')");
    vec![
        both_ways(limit(METADATA).of(|n| padded(r#"{"a": null, "b, c": "d, e"}"#, 24, n))),
        both_ways(limit(METADATA).of(|n| padded(r#""\"\\\n\u0001\u00e9\/""#, 17, n))),
        both_ways(limit(METADATA).of(|n| padded("1e100, -1.50e-3, 0.001E+3, -0e9, -0.0", 101 + 8 + 1 + 1 + 3 + 4, n))),
        limit(METADATA)
            .of(|n| padded("1", 1, n))
            .http(r#"PUT /v1/sales/drop {"metadata": $V}"#)
            .sql("put_sale('drop', metadata => '$V')"),
        limit("The `metadata` of a sale's item")
            .of(|n| padded("1", 1, n))
            .http(r#"PUT /v1/sales/drop {"items": [{"sku": "A", "metadata": $V}]}"#)
            .sql(r#"put_sale('drop', '[{"sku": "A", "metadata": $V}]')"#),
        limit("The `metadata` of a sale and of its items, as stored")
            .before(
                "delete from earmark_core.sale_terms where shop = '$S';
                 insert into earmark_core.sale_terms (shop, sale, sku, metadata)
                 values ('$S', 'drop', 'others', to_jsonb(repeat('x', $V - 3)))",
            )
            .http(r#"PUT /v1/sales/drop {"items": [{"sku": "A", "metadata": 1}]}"#)
            .sql(r#"put_sale('drop', '[{"sku": "A", "metadata": 1}]')"#),
        both_ways(limit("Nesting in `metadata`").of(|n| r#"{"a":"#.repeat(n as usize) + "1" + &"}".repeat(n as usize))),
        over_http(limit("An exponent in JSON, over HTTP").of(|n| format!("1e{n}"))),
    ]
}
