//! The parts of the description that belong to no one route.

use serde_json::{Value, json};
use utoipa::openapi::OpenApi;
use utoipa::{PartialSchema, ToSchema};

use super::answers::Problem;
use super::tidy::tidy;

pub const API_KEY: &str = "apiKey";
pub const BUYER_TOKEN: &str = "buyerToken";

const INTRODUCTION: &str = "\
Flash sales and stock reservations on Postgres alone.

- Ids, SKUs, buyers and other names are compared exactly. They may be in any script, without control characters or \
spaces at the ends. Percent-encode them in paths.
- Times are RFC 3339: any offset in, UTC out.
- An unknown field or query parameter is refused by name, as is an empty query parameter other than `after`. \
Answers may gain fields.
- A page ends early where its entries pass 4 MiB. A list is over only once `next` is null.
- Every write is safe to send again, so retry after `busy`, a timeout or a lost connection.
- An error is an RFC 9457 problem document. Branch on its `code`.
- Every answer has an `X-Request-Id`, which is also in the server's log.";

/// In the order of a first reading. A tag that is not here comes last.
const TAGS: &[(&str, &str)] = &[
    ("Items", "Items, locations and what is on hand: `on_hand + shortfall = available + in_sales + held + committed`."),
    ("Sales", "A sale has a window, a limit per buyer, and units of its own, set aside from ordinary stock."),
    ("Reservations", "One buyer's cart: `held`, then `confirmed`, `released` or `expired`."),
    ("Orders", "After the payment: shipments, refunds, returns, and payments that bought nothing."),
    ("Buyers", "Who may buy, and how a browser proves it."),
    ("Stock files", "A shop's stock as CSV, TSV or Excel, in and out."),
    ("Events", "Every change, as a gapless feed of CloudEvents."),
    ("Webhooks", "The feed, pushed to your URLs and signed."),
    ("Ledger", "Why the figures are what they are."),
    ("Operations", "Health, metrics, the audit and repair."),
];

pub fn complete(mut api: OpenApi) -> Value {
    let mut schemas = vec![(Problem::name().into(), Problem::schema())];
    Problem::schemas(&mut schemas);
    api.components.get_or_insert_default().schemas.extend(schemas);

    let mut document = json!(api);
    document["info"] = json!({"title": "Earmark", "version": env!("CARGO_PKG_VERSION"), "description": INTRODUCTION});
    document["servers"] = json!([{"url": "/"}]);
    document["tags"] = TAGS.iter().map(|(name, about)| json!({"name": name, "description": about})).collect();
    document["components"]["securitySchemes"] = json!({
        API_KEY: {
            "type": "http", "scheme": "bearer",
            "description": "An API key, from `earmark keys create`. It belongs to one shop, and has one role.",
        },
        BUYER_TOKEN: {
            "type": "http", "scheme": "bearer", "bearerFormat": "JWT",
            "description": "A token that the shop signs for one buyer, so that a browser can call Earmark itself.",
        },
    });
    tidy(&mut document);
    document
}
