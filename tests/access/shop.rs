//! A shop with every kind of thing in it.

use serde_json::Value;

use crate::support::Session;
use crate::support::internals::{calls, damage, filler};

/// In the data of the shop `default`, and of no other.
pub const MARK: &str = "hush";

/// Calls change different things, so that they are valid in any order. `$M` is the shop's mark.
const CALLS: &[&str] = &[
    "put_location('east'",
    "put_location('$M-depot'",
    "import_counts('{A, B, $M-short}', '{100, 9, 2}', names => '{$M-name, $M-name, $M-name}'",
    "adjust('$M-key', 'A', 1, '$M-reason'",
    r#"put_sale('drop', '[{"sku": "A", "quantity": 20}]', limit_per_buyer => null"#,
    r#"put_sale('proven', '[{"sku": "A", "quantity": 1}]', proof_of_work => 1"#,
    r#"put_sale('to-steer', '[{"sku": "A", "quantity": 1}]'"#,
    r#"put_sale('to-end', '[{"sku": "A", "quantity": 1}]'"#,
    r#"put_sale('$M-draw', '[{"sku": "A", "quantity": 1}]', mode => 'draw', draws_at => '2100-01-01Z'"#,
    r#"put_sale('drawn', '[{"sku": "A", "quantity": 1}]', mode => 'draw', draws_at => '2100-01-01Z'"#,
    r#"put_item('$M-kit', components => '[{"sku": "A"}]'"#,
    "put_item('to-delete'",
    "put_location('to-delete'",
    r#"put_sale('to-delete', '[{"sku": "A", "quantity": 1}]'"#,
    "reserve('to-erase', 'to-erase', 'A'",
    "release('to-erase'",
    "reserve('refunded', '$M-buyer', 'A'",
    "confirm('refunded'",
    "refund('$M-refund', 'refunded'",
    "put_limit('daily', 3",
    "put_limit('to-delete', 3",
    "put_limit('$M-limit', 3",
    r#"put_sale('open-to-all', '[{"sku": "A", "quantity": 1}]', public => true"#,
    "create_codes('$M-codes', 'drop', codes => '{to-revoke, $M-code}'",
    "reserve('$M-waiter', '$M-buyer', 'A', sale => '$M-draw', identities => '{$M-card}'",
    "reserve('$M-entry', '$M-buyer', 'A', sale => 'drawn'",
    "put_sale('drawn', draws_at => '2020-01-01Z'",
    r#"reserve('held', 'ann', 'A', sale => 'drop', metadata => '"$M-metadata"'"#,
    r#"reserve('to-release', 'ann', 'A', sale => 'drop', metadata => '"$M-metadata"'"#,
    "reserve('to-confirm', '$M-buyer', 'A'",
    "reserve('paid', '$M-buyer', 'A', 9",
    "confirm('paid', '$M-payment'",
    "fulfill('$M-shipment', 'paid', '[{\"sku\": \"A\", \"quantity\": 3}]'",
    "reserve('$M-at-risk', '$M-buyer', '$M-short', 2",
    "count('$M-count', '$M-short', 1",
    "block_buyer('blocked', '$M-reason'",
    "block_buyer('$M-blocked'",
    "create_consumer('erp'",
    "create_consumer('to-delete'",
    "create_consumer('$M-consumer'",
];

/// What no call makes at once: a broker, the record of deliveries, and a finding for the audit.
fn statements() -> [String; 8] {
    [
        "select earmark.confirm('paid', 'unmatched', shop => '$S')".into(),
        calls::add_built_in_secret("$S"),
        calls::count_outcome("$S", "drop", "$M-outcome"),
        filler::broker("$S"),
        filler::cursor("$S", "broker", "broker", 0),
        filler::failed_attempt("$S", "$WEBHOOK", "$M-error"),
        damage::dead_delivery("$WEBHOOK", "$M-subject", r#"{"id": "1", "type": "earmark.stock.low"}"#),
        damage::stray_quota("$S", "drawn", "$M-buyer"),
    ]
}

pub struct Shop {
    pub name: String,
    /// What stands for each id that Earmark chose, and for the webhooks' URL.
    blanks: Vec<(&'static str, String)>,
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

impl Shop {
    pub async fn empty(sql: &Session, name: &str) -> Self {
        sql.call(&format!("create_shop('{name}')")).await;
        let mark = if name == "default" { MARK } else { "plain" };
        Self { name: name.into(), blanks: vec![("$S", name.into()), ("$M", mark.into())] }
    }

    pub async fn filled(sql: &Session, name: &str, webhook_url: &str) -> Self {
        let mut shop = Self::empty(sql, name).await;
        for call in CALLS {
            shop.call(sql, call).await;
        }
        shop.blanks.push(("$URL", webhook_url.into()));
        for (blank, call) in [
            ("$WEBHOOK", "create_webhook('$URL', description => '$M-description'"),
            ("$SPARE", "create_webhook('$URL', description => '$M-spare'"),
            ("$KID", "create_signing_secret('$M-secret'"),
            ("$KEY", "create_key('read', '$M-key'"),
        ] {
            let id = text(&shop.call(sql, call).await["id"]);
            shop.blanks.push((blank, id));
        }
        for statement in statements() {
            sql.run(&shop.fill(&statement)).await;
        }
        shop
    }

    pub fn fill(&self, text: &str) -> String {
        // `$S` begins `$SPARE`, so it goes last.
        self.blanks.iter().rev().fold(text.to_owned(), |text, (blank, value)| text.replace(blank, value))
    }

    /// The `data` of a call that lacks its shop and closing bracket.
    pub async fn call(&self, sql: &Session, call: &str) -> Value {
        let mut row = sql.call(&self.fill(&format!("{call}, shop => '$S')"))).await;
        assert_eq!(row["outcome"], "ok", "{call}: {row}");
        row["data"].take()
    }

    pub async fn key(&self, sql: &Session, role: &str) -> String {
        text(&self.call(sql, &format!("create_key('{role}'")).await["key"])
    }
}
