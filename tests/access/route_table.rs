//! A valid call of every route, and who may make it.

pub const PUBLIC: &str = "nobody";
const ANY_KEY: &str = "read checkout stock admin";
const KEY_OR_BUYER: &str = "buyer read checkout stock admin";
const SHOPPER: &str = "buyer checkout admin";
const CHECKOUT: &str = "checkout admin";
const STOCK: &str = "stock admin";
const ORDERS: &str = "checkout stock admin";
const ADMIN: &str = "admin";

/// Those that `/openapi.json` leaves out: one of each kind.
pub const UNDESCRIBED: [&str; 4] = ["/", "/console/main.js", "/docs", "/openapi.json"];

/// Who may call it, the status that they get, the status in a shop that has nothing, and `METHOD PATH BODY`.
#[rustfmt::skip]
pub const ROUTES: &[(&str, u16, u16, &str)] = &[
    (PUBLIC, 200, 200, "GET /healthz"),
    (PUBLIC, 200, 200, "GET /readyz"),
    ("metrics read admin", 200, 200, "GET /metrics"),
    (ANY_KEY, 200, 200, "GET /v1/me"),
    (KEY_OR_BUYER, 200, 200, "GET /v1/time"),
    (ANY_KEY, 200, 200, "GET /v1/health"),
    (ANY_KEY, 200, 200, "GET /v1/audit"),
    (ADMIN, 200, 200, r#"POST /v1/audit/repair {"dry_run": false}"#),
    (ADMIN, 200, 200, "POST /v1/restore/resume {}"),

    (ANY_KEY, 200, 200, "GET /v1/items"),
    (ANY_KEY, 200, 200, "GET /v1/items?sku=A"),
    (ANY_KEY, 200, 200, "GET /v1/items?q=name"),
    (ANY_KEY, 200, 404, "GET /v1/items/A"),
    (ANY_KEY, 200, 404, "GET /v1/items/A?at=2100-01-01T00:00:00Z"),
    (ANY_KEY, 200, 404, "GET /v1/items/A/ledger"),
    (ANY_KEY, 200, 404, "GET /v1/items/A/at-risk"),
    (ANY_KEY, 200, 200, "GET /v1/shortfalls"),
    (ANY_KEY, 200, 200, "GET /v1/locations"),
    (ANY_KEY, 200, 200, "GET /v1/exports"),
    (STOCK, 200, 404, r#"POST /v1/items/A/adjustments {"delta": 1}"#),
    (STOCK, 200, 422, r#"POST /v1/adjustments {"adjustments": [{"sku": "A", "delta": 1}]}"#),
    (STOCK, 200, 404, r#"POST /v1/items/B/counts {"on_hand": 5}"#),
    (STOCK, 200, 404, r#"POST /v1/items/A/transfers {"quantity": 1, "from": "main", "to": "east"}"#),
    (STOCK, 200, 201, r#"PUT /v1/items/B {"low_stock_threshold": 1}"#),
    (STOCK, 200, 201, r#"PUT /v1/locations/east {"priority": 200}"#),
    (STOCK, 200, 404, "DELETE /v1/items/to-delete"),
    (STOCK, 200, 404, "DELETE /v1/locations/to-delete"),
    (STOCK, 200, 200, "POST /v1/imports sku,quantity\nB,7"),

    (ANY_KEY, 200, 200, "GET /v1/sales"),
    (KEY_OR_BUYER, 200, 404, "GET /v1/sales/drop"),
    (ANY_KEY, 200, 404, "GET /v1/sales/drop/history"),
    (ANY_KEY, 200, 404, "GET /v1/sales/drop/outcomes"),
    (ANY_KEY, 200, 404, "GET /v1/sales/drawn/draw"),
    (SHOPPER, 200, 404, "GET /v1/sales/proven/challenge?buyer=ann"),
    (ADMIN, 200, 422, r#"PUT /v1/sales/to-steer {"items": [{"sku": "A", "quantity": 2}]}"#),
    (ADMIN, 200, 404, "POST /v1/sales/to-steer/pause"),
    (ADMIN, 200, 404, "POST /v1/sales/to-steer/resume"),
    (ADMIN, 200, 404, "POST /v1/sales/to-end/end"),
    (ANY_KEY, 200, 404, "GET /v1/sales/drop/report"),
    (ADMIN, 200, 404, r#"POST /v1/sales/drop/top-ups {"items": [{"sku": "A", "delta": 1}]}"#),
    (ADMIN, 200, 404, "DELETE /v1/sales/to-delete"),
    (PUBLIC, 200, 200, "GET /v1/public/default/sales/open-to-all"),
    (ANY_KEY, 200, 200, "GET /v1/limits"),
    (ANY_KEY, 200, 404, "GET /v1/limits/daily"),
    (ADMIN, 200, 201, r#"PUT /v1/limits/daily {"limit_per_buyer": 5}"#),
    (ADMIN, 200, 404, "DELETE /v1/limits/to-delete"),
    (ADMIN, 200, 404, "GET /v1/sales/drop/codes"),
    (ADMIN, 201, 404, r#"POST /v1/sales/drop/codes {"count": 1}"#),
    (ADMIN, 200, 404, "DELETE /v1/sales/drop/codes/to-revoke"),
    (ADMIN, 200, 422, r#"POST /v1/adoptions {"reservations": [{"id": 1, "buyer": 1, "lines": [{"sku": "A"}], "state": "confirmed"}]}"#),

    (SHOPPER, 201, 422, r#"POST /v1/reservations {"buyer": "ann", "sale": "drop", "lines": [{"sku": "A"}]}"#),
    (KEY_OR_BUYER, 200, 200, "GET /v1/reservations"),
    (KEY_OR_BUYER, 200, 200, "GET /v1/reservations?buyer=ann&sale=drop&state=held"),
    (KEY_OR_BUYER, 200, 404, "GET /v1/reservations/held"),
    (KEY_OR_BUYER, 200, 404, "GET /v1/reservations/held/stream"),
    (ANY_KEY, 200, 404, "GET /v1/reservations/held/ledger"),
    (SHOPPER, 200, 404, "POST /v1/reservations/to-release/release"),
    (CHECKOUT, 200, 404, r#"POST /v1/reservations/to-confirm/confirm {"payment": "p"}"#),
    (CHECKOUT, 200, 404, r#"POST /v1/reservations/held/extend {"expires_at": "2020-01-01T00:00:00Z"}"#),
    (CHECKOUT, 200, 404, r#"PUT /v1/reservations/held/lines {"lines": [{"sku": "A", "quantity": 2}]}"#),
    (ORDERS, 200, 404, r#"POST /v1/reservations/paid/fulfillments {"lines": [{"sku": "A"}]}"#),
    (ORDERS, 200, 404, r#"POST /v1/reservations/paid/refunds {"lines": [{"sku": "A"}]}"#),
    (ORDERS, 200, 404, r#"POST /v1/reservations/paid/returns {"lines": [{"sku": "A"}]}"#),
    (ORDERS, 200, 404, r#"POST /v1/reservations/paid/exchanges {"from": [{"sku": "A"}], "to": [{"sku": "B"}]}"#),
    (ORDERS, 200, 404, "POST /v1/reservations/refunded/restore-limit"),
    (ANY_KEY, 200, 404, "GET /v1/reservations/held/changes"),
    (ADMIN, 200, 200, r#"POST /v1/releases {"buyer": "ann"}"#),
    (ANY_KEY, 200, 200, "GET /v1/unmatched-payments"),
    (ADMIN, 200, 404, "POST /v1/unmatched-payments/unmatched/settle"),

    (ANY_KEY, 200, 200, "GET /v1/blocked-buyers"),
    (ADMIN, 200, 201, "PUT /v1/blocked-buyers/blocked"),
    (ADMIN, 200, 200, "DELETE /v1/blocked-buyers/blocked"),
    (ADMIN, 200, 404, "GET /v1/buyers/ann"),
    (ADMIN, 200, 200, "DELETE /v1/buyers/to-erase"),
    (CHECKOUT, 201, 201, r#"POST /v1/buyer-tokens {"buyer": "ann", "sale": "drop"}"#),
    (ADMIN, 200, 200, "GET /v1/signing-secrets"),
    (ADMIN, 201, 201, "POST /v1/signing-secrets"),
    (ADMIN, 200, 404, "DELETE /v1/signing-secrets/$KID"),

    (ANY_KEY, 200, 200, "GET /v1/events"),
    (ANY_KEY, 200, 200, "GET /v1/events/stream?after=0"),
    (ANY_KEY, 200, 200, "GET /v1/consumers"),
    (ANY_KEY, 200, 404, "GET /v1/consumers/erp"),
    (ANY_KEY, 200, 404, "GET /v1/consumers/erp/events"),
    (ORDERS, 200, 404, r#"POST /v1/consumers/erp/acknowledge {"through": 1}"#),
    (ADMIN, 200, 404, "POST /v1/consumers/erp/rewind"),
    (ADMIN, 200, 201, "PUT /v1/consumers/to-delete"),
    (ADMIN, 200, 200, "DELETE /v1/consumers/to-delete"),
    (ANY_KEY, 200, 200, "GET /v1/retention"),
    (ADMIN, 200, 200, r#"PUT /v1/retention {"event_days": 7}"#),

    (ADMIN, 200, 200, "GET /v1/webhooks"),
    (ADMIN, 200, 404, "GET /v1/webhooks/$WEBHOOK"),
    (ADMIN, 200, 404, "GET /v1/webhooks/$WEBHOOK/attempts"),
    (ADMIN, 200, 404, "GET /v1/webhooks/$WEBHOOK/dead-deliveries"),
    (ADMIN, 201, 201, r#"POST /v1/webhooks {"url": "$URL"}"#),
    (ADMIN, 200, 404, r#"PATCH /v1/webhooks/$WEBHOOK {"concurrency": 2}"#),
    (ADMIN, 202, 404, "POST /v1/webhooks/$WEBHOOK/test"),
    (ADMIN, 202, 404, "POST /v1/webhooks/$WEBHOOK/resend"),
    (ADMIN, 200, 404, r#"POST /v1/webhooks/$WEBHOOK/dead-deliveries/drop {"positions": [1]}"#),
    (ADMIN, 200, 404, "POST /v1/webhooks/$WEBHOOK/rotate-secret"),
    (ADMIN, 200, 404, "DELETE /v1/webhooks/$SPARE"),
];
