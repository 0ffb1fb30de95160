//! The parts of the description that belong to no one route.

use aide::openapi::OpenApi;
use aide::transform::TransformOpenApi;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::operation;
use super::route::Notes;
use crate::http::problem::Problem;

pub const SCHEMAS: &str = "#/components/schemas/";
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
    ("Orders", "After the payment: shipments, refunds, returns, exchanges, and payments that bought nothing."),
    ("Buyers", "Who may buy, how a browser proves it, and what is stored about them."),
    ("Stock files", "A shop's stock as CSV, TSV or Excel, in and out."),
    ("Events", "Every change, as a gapless feed of CloudEvents."),
    ("Webhooks", "The feed, pushed to your URLs and signed."),
    ("Ledger", "Why the figures are what they are."),
    ("Operations", "Health, metrics, the audit and repair."),
];

pub fn answer_schemas() -> SchemaGenerator {
    let settings =
        SchemaSettings::draft2020_12().for_serialize().with(|settings| settings.definitions_path = SCHEMAS.into());
    settings.with_transform(RecursiveTransform(optional_is_never_null)).into_generator()
}

/// So it is of an answer's field that is left out where it has no value, and of a query parameter.
pub fn optional_is_never_null(schema: &mut Schema) {
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    for (name, field) in
        schema.ensure_object().get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten()
    {
        let Some(field) = field.as_object_mut().filter(|_| !required.contains(&name.as_str().into())) else { continue };
        // schemars puts an `Option`'s null last.
        if let Some(kind) = field.get_mut("type").filter(|kind| kind[1] == "null") {
            *kind = kind[0].take();
        } else if let Some(target) = field.get("anyOf").and_then(|choices| choices[0].get("$ref")).cloned() {
            field.shift_remove("anyOf");
            field.insert("$ref".into(), target);
        }
    }
}

/// Adds those that no handler's signature names.
pub fn add_shared_schemas(api: TransformOpenApi) -> TransformOpenApi {
    aide::generate::in_context(|context| context.schema.subschema_for::<Problem>());
    api
}

pub fn complete(api: &OpenApi, routes: Vec<Notes>) -> Value {
    let mut document = json!(api);
    let mut schemas = document["components"]["schemas"].take();
    for notes in routes {
        operation::finish(&mut document["paths"][notes.path][notes.method], notes, &mut schemas);
    }
    document["components"]["schemas"] = schemas;
    document["webhooks"] = webhooks();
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
    document
}

/// The request that Earmark sends to a webhook's URL.
fn webhooks() -> Value {
    let event = json!({"$ref": format!("{SCHEMAS}Event")});
    let headers = [
        ("webhook-id", "The event's id, or a batch's own."),
        ("webhook-timestamp", "When it was signed, in Unix seconds."),
        ("webhook-signature", "As Standard Webhooks has it, by the webhook's `secret`."),
    ];
    let header = |(name, about)| json!({"name": name, "in": "header", "required": true, "description": about, "schema": {"type": "string"}});
    json!({"event": {"post": {
        "operationId": "receive_event", "summary": "Receive an event", "tags": ["Webhooks"], "security": [],
        "description": "It comes at least once. A webhook with `batch_size` gets arrays.",
        "parameters": headers.map(header),
        "requestBody": {"required": true, "content": {
            "application/cloudevents+json": {"schema": event},
            "application/cloudevents-batch+json": {"schema": {"type": "array", "items": event}},
        }},
        "responses": {
            "2XX": {"description": "It is delivered."},
            "410": {"description": "The webhook is disabled."},
            "default": {"description": "It is sent again, for three days."},
        },
    }}})
}
