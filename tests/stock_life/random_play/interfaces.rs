//! Makes one call through HTTP or SQL. Both answer the outcome and the thing.

use reqwest::Method;
use serde_json::Value;

use super::model::{list, maybe, text};
use crate::support::{Api, Reply, Session};

pub async fn through_sql(sql: &Session, shop: &str, function: &str, args: &Value) -> (String, Value) {
    let mut call = format!("{function}(shop => '{shop}'");
    for (name, value) in args.as_object().unwrap() {
        call += &match value {
            Value::Null => format!(", {name} => null"),
            Value::String(text) => format!(", {name} => '{text}'"),
            Value::Array(all) if all.is_empty() => format!(", {name} => '{{}}'"),
            Value::Array(all) if !all[0].is_object() => {
                format!(", {name} => array{}", value.to_string().replace('"', "'"))
            }
            _ => format!(", {name} => '{value}'"),
        };
    }
    let mut row = sql.call(&(call + ")")).await;
    (text(&row["outcome"]), if row["data"].is_object() { row["data"].take() } else { row })
}

pub async fn through_http(api: &Api, function: &str, args: &Value) -> (String, Value) {
    let (method, route) = match function {
        "put_item" => (Method::PUT, "items/{sku}"),
        "put_location" => (Method::PUT, "locations/{location}"),
        "put_sale" => (Method::PUT, "sales/{sale}"),
        "block_buyer" => (Method::PUT, "blocked-buyers/{buyer}"),
        "unblock_buyer" => (Method::DELETE, "blocked-buyers/{buyer}"),
        "amend" => (Method::PUT, "reservations/{id}/lines"),
        "adjust" => (Method::POST, "items/{sku}/adjustments"),
        "adjust_many" => (Method::POST, "adjustments"),
        "count" => (Method::POST, "items/{sku}/counts"),
        "transfer" => (Method::POST, "items/{sku}/transfers"),
        "import_counts" => (Method::POST, "imports"),
        "pause_sale" => (Method::POST, "sales/{sale}/pause"),
        "resume_sale" => (Method::POST, "sales/{sale}/resume"),
        "end_sale" => (Method::POST, "sales/{sale}/end"),
        "put_limit" => (Method::PUT, "limits/{name}"),
        "create_codes" => (Method::POST, "sales/{sale}/codes"),
        "revoke_code" => (Method::DELETE, "sales/{sale}/codes/{code}"),
        "adopt" => (Method::POST, "adoptions"),
        "reserve" => (Method::POST, "reservations"),
        "release_all" => (Method::POST, "releases"),
        "confirm" => (Method::POST, "reservations/{id}/confirm"),
        "release" => (Method::POST, "reservations/{id}/release"),
        "extend" => (Method::POST, "reservations/{id}/extend"),
        "fulfill" => (Method::POST, "reservations/{id}/fulfillments"),
        "refund" => (Method::POST, "reservations/{id}/refunds"),
        "take_return" => (Method::POST, "reservations/{id}/returns"),
        "exchange" => (Method::POST, "reservations/{id}/exchanges"),
        "restore_limit" => (Method::POST, "reservations/{id}/restore-limit"),
        "top_up" => (Method::POST, "sales/{sale}/top-ups"),
        "delete_item" => (Method::DELETE, "items/{sku}"),
        "delete_location" => (Method::DELETE, "locations/{location}"),
        "delete_sale" => (Method::DELETE, "sales/{sale}"),
        "erase_buyer" => (Method::DELETE, "buyers/{buyer}"),
        other => panic!("{other} has no route"),
    };
    let (mut path, mut body) = (format!("/v1/{route}"), serde_json::Map::new());
    for (name, value) in args.as_object().unwrap() {
        if path.contains(&format!("{{{name}}}")) {
            path = path.replace(&format!("{{{name}}}"), &text(value));
        } else if name != "key" {
            body.insert(name.trim_end_matches("_location").trim_end_matches("_lines").into(), value.clone());
        }
    }

    let mut request = if function == "import_counts" {
        let row = |(n, sku)| format!("{},{},{}\n", text(sku), text(&args["locations"][n]), args["on_hand"][n]);
        let rows: String = list(&args["skus"]).iter().enumerate().map(row).collect();
        path.extend(maybe(&args["as_of"]).map(|time| format!("?as_of={time}")));
        api.request(method, &path).body(format!("sku,location,quantity\n{rows}"))
    } else {
        api.request(method, &path).json(&body)
    };
    if let Some(key) = maybe(&args["key"]) {
        request = request.header("idempotency-key", key);
    }
    let reply = Reply::to(request).await;
    let outcome = match reply.code() {
        "" if reply.replayed() => "replayed",
        "" => "ok",
        code => code,
    };
    (outcome.into(), reply.body)
}
