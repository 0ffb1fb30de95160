//! An event is finished JSON when it leaves SQL, and passes through unread. So these types only describe it, and
//! `.ci/check-openapi` compares them with what is sent.

#![expect(dead_code)]

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::{Draw, Finding, Reservation, SaleItem, SaleMode, SaleState, UnmatchedCode};
use crate::store::reservation::ReservationLine;
use crate::store::time::Time;

#[derive(Deserialize, Serialize)]
pub struct Event(pub Box<RawValue>);

impl JsonSchema for Event {
    fn schema_name() -> Cow<'static, str> {
        "Event".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let changes = "queued held confirmed released expired rejected extended amended fulfilled refunded returned \
                       payment_attached adopted exchanged limit_restored";
        let families = [
            family::<ReservationChange>(generator, "reservation", changes),
            family::<StockAdjustment>(generator, "stock", "adjusted"),
            family::<StockLevel>(generator, "stock", "low sold_out replenished shortfall"),
            family::<SaleChange>(generator, "sale", "opened paused resumed drawn reseeded ended changed short deleted"),
            family::<LimitChange>(generator, "limit", "changed"),
            family::<BuyerErasure>(generator, "buyer", "erased"),
            family::<PaymentRefusal>(generator, "payment", "unmatched"),
            family::<ShopRestore>(generator, "shop", "restored"),
            family::<AuditFailure>(generator, "audit", "failed"),
            family::<OvertakenConsumer>(generator, "retention", "overtook"),
            family::<WebhookTest>(generator, "webhook", "test"),
        ];
        let choices: Vec<Value> = families.iter().map(|(path, _)| json!({"$ref": path})).collect();
        let mapping: Map<String, Value> = families
            .into_iter()
            .flat_map(|(path, types)| types.into_iter().map(move |name| (name, path.as_str().into())))
            .collect();
        json_schema!({
            "description": "A CloudEvent 1.0. Later releases may add types.",
            "oneOf": choices, "discriminator": {"propertyName": "type", "mapping": mapping},
        })
    }
}

/// Describes the events that carry a `Data`. Answers their schema's path, and their types.
fn family<Data: JsonSchema>(generator: &mut SchemaGenerator, group: &str, names: &str) -> (String, Vec<String>) {
    let types: Vec<String> = names.split(' ').map(|name| format!("earmark.{group}.{name}")).collect();
    let (name, mut schema) =
        (format!("{}Event", Data::schema_name()), Envelope::<Data>::json_schema(generator).to_value());
    schema["properties"]["type"]["enum"] = json!(types);
    generator.definitions_mut().insert(name.clone(), schema);
    (format!("#/components/schemas/{name}"), types)
}

#[derive(JsonSchema)]
struct Envelope<Data> {
    specversion: String,
    /// It never changes, so it tells a repeat from a new event.
    id: String,
    source: String,
    r#type: String,
    time: Time,
    datacontenttype: String,
    /// Its position in the feed, padded with zeros to 20 digits. Only a webhook's test has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    sequence: Option<String>,
    /// The reservation's id, the SKU, the sale, the limit, an erased buyer's alias or the shop.
    subject: String,
    /// That of the request which caused it.
    #[serde(skip_serializing_if = "Option::is_none")]
    traceparent: Option<String>,
    data: Data,
}

#[derive(JsonSchema)]
struct ReservationChange {
    #[serde(flatten)]
    reservation: Reservation,
    /// It was confirmed after its deadline.
    #[serde(skip_serializing_if = "Option::is_none")]
    late: Option<bool>,
    /// The units that were shipped, refunded or returned.
    #[serde(skip_serializing_if = "Option::is_none")]
    changed_lines: Option<Vec<ChangedLine>>,
    /// Whether the refunded or returned units went back into stock.
    #[serde(skip_serializing_if = "Option::is_none")]
    restock: Option<bool>,
    /// What the shipment, refund or return did to `on_hand`. With `stock.adjusted`, these are all of its changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    on_hand_changes: Option<Vec<OnHandChange>>,
    /// What an exchange gave up.
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<Vec<ReservationLine<'static>>>,
    /// What an exchange got.
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<Vec<ReservationLine<'static>>>,
    /// The idempotency key of the fulfilment, refund, return or exchange.
    #[serde(skip_serializing_if = "Option::is_none")]
    reference: Option<String>,
}

#[derive(JsonSchema)]
struct OnHandChange {
    sku: String,
    location: String,
    delta: i64,
}

#[derive(JsonSchema)]
struct ChangedLine {
    sku: String,
    /// Null for a kit whose components lie apart.
    location: Option<String>,
    quantity: i64,
    sale: Option<String>,
}

#[derive(JsonSchema)]
struct StockAdjustment {
    sku: String,
    location: String,
    /// Such as `adjust`, `count`, `import` or `transfer`.
    kind: String,
    delta: i64,
    on_hand: i64,
    reason: Option<String>,
    /// The idempotency key of the call.
    reference: Option<String>,
}

#[derive(JsonSchema)]
struct StockLevel {
    sku: String,
    /// Null for ordinary stock, which alone has the figures after `available`.
    sale: Option<String>,
    available: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    in_sales: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shortfall: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("type" = ["null", "integer"]))]
    low_stock_threshold: Option<i64>,
}

#[derive(JsonSchema)]
struct SaleChange {
    sale: String,
    state: SaleState,
    starts_at: Option<Time>,
    ends_at: Option<Time>,
    mode: SaleMode,
    draws_at: Option<Time>,
    draw: Option<Draw>,
    items: Vec<SaleItem>,
    /// Who changed, paused, resumed, ended or deleted it.
    #[serde(skip_serializing_if = "Option::is_none")]
    actor: Option<String>,
    /// With `sale.changed`: the names of the fields that changed, or `codes` or `code_revoked`.
    #[serde(skip_serializing_if = "Option::is_none")]
    fields: Option<Vec<String>>,
    /// With `sale.changed`: those fields as they were. `items` has the changed ones, by SKU.
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Map<String, Value>>,
    /// With `sale.changed`: those fields as they are.
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Map<String, Value>>,
    /// With `sale.short`: what it got less of at its `allocate_at`.
    #[serde(skip_serializing_if = "Option::is_none")]
    short: Option<Vec<ShortAllocation>>,
}

#[derive(JsonSchema)]
struct ShortAllocation {
    sku: String,
    /// Null: any.
    location: Option<String>,
    wanted: i64,
    taken: i64,
}

#[derive(JsonSchema)]
struct LimitChange {
    name: String,
    /// Null: it was deleted.
    limit_per_buyer: Option<i64>,
    /// Null: it is new.
    before: Option<i64>,
    actor: String,
}

#[derive(JsonSchema)]
struct BuyerErasure {
    /// The name that their orders have now.
    alias: String,
    /// Erase your own copies of these.
    reservations: Vec<String>,
    actor: String,
}

#[derive(JsonSchema)]
struct PaymentRefusal {
    payment: String,
    reservation: String,
    /// The same as `reservation`.
    id: String,
    buyer: Option<String>,
    sale: Option<String>,
    code: UnmatchedCode,
    metadata: Value,
}

#[derive(JsonSchema)]
struct ShopRestore {
    /// `restore` or `lost_write`.
    cause: String,
    /// The last position of the feed that was kept.
    kept_through: String,
}

#[derive(JsonSchema)]
struct AuditFailure {
    count: i64,
    /// The first 100.
    findings: Vec<Finding>,
}

#[derive(JsonSchema)]
struct OvertakenConsumer {
    kind: String,
    name: String,
    position: i64,
    moved_at: Time,
}

#[derive(JsonSchema)]
struct WebhookTest {
    webhook: String,
}
