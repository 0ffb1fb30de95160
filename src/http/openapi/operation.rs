//! Completes one route's Operation Object from its notes, and adds the parts that routes have in common.

use std::collections::BTreeMap;

use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use super::document::{BUYER_TOKEN, SCHEMAS};
use super::route::Notes;
use crate::http::problem::codes;
use crate::http::values::Name;

pub fn finish(operation: &mut Value, notes: Notes, schemas: &mut Value) {
    let mut take = |name: &str| operation.as_object_mut().and_then(|fields| fields.shift_remove(name));
    let (codes, body, nested) = (take("x-codes"), take("x-body"), take("x-schemas"));
    for (name, schema) in nested.iter().filter_map(Value::as_object).flatten() {
        schemas[name] = schema.clone();
    }
    if let Some(body) = body {
        // The schema is named after the operation, whatever its struct is called.
        let capitalized = |word: &str| word[..1].to_uppercase() + &word[1..];
        let name = notes.id.split('_').map(capitalized).collect::<String>() + "Request";
        let content = json!({"application/json": {"schema": {"$ref": format!("{SCHEMAS}{name}")}}});
        operation["requestBody"] = json!({"required": body.get("required").is_some(), "content": content});
        schemas[name] = body;
    }
    (operation["operationId"], operation["summary"]) = (notes.id.into(), notes.summary.into());
    operation["tags"] = json!([notes.tag]);
    operation["description"] = format!("{}\n\n{}", notes.about, callers(operation)).trim_start().into();
    operation["security"] = operation.get("security").cloned().unwrap_or(json!([]));
    let others = operation["parameters"].as_array().cloned().unwrap_or_default();
    operation["parameters"] = path_parameters(notes.path).chain(others).collect();
    notes.edits.into_iter().for_each(|edit| edit(operation));

    let is_cached = operation["responses"].get("304").is_some();
    for success in operation["responses"].as_object_mut().into_iter().flat_map(|responses| responses.values_mut()) {
        if notes.method != "get" {
            let about = "`true` where the same request was carried out before.";
            success["headers"]["Idempotent-Replayed"] = header("string", about);
        } else if is_cached {
            success["headers"]["ETag"] = header("string", "Send it back as `If-None-Match`.");
        }
    }
    let mut by_status = BTreeMap::<_, Vec<&str>>::new();
    for code in codes.iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str).chain(notes.codes) {
        let known = by_status.entry(codes::look_up(code).0).or_default();
        known.extend((!known.contains(&code)).then_some(code));
    }
    by_status.into_iter().for_each(|(status, codes)| operation["responses"][status.as_str()] = refusal(&codes));
}

fn callers(operation: &Value) -> String {
    let Some(roles) = operation["x-roles"].as_array() else { return "Needs no key.".into() };
    let roles: Vec<&str> = roles.iter().filter_map(Value::as_str).collect();
    let takes_tokens = operation["security"].to_string().contains(BUYER_TOKEN);
    format!("Roles: `{}`{}.", roles.join("`, `"), if takes_tokens { "; or a buyer token" } else { "" })
}

fn path_parameters(path: &str) -> impl Iterator<Item = Value> {
    path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}')).map(move |name| {
        let example = match name {
            "sku" => "SHOE-42",
            "sale" => "drop",
            "id" if path.starts_with("/v1/webhooks") => "wh_5f1c0e7a9b3d2c48",
            "id" => "order-1",
            "buyer" => "u-7",
            "payment" => "pay-93",
            "location" => "main",
            "shop" => "default",
            "code" => "7KQM-X2PD-94TH",
            "name" if path.starts_with("/v1/limits") => "2027-03-01",
            _ => "erp",
        };
        let schema = Name::json_schema(&mut SchemaGenerator::default());
        json!({"name": name, "in": "path", "required": true, "schema": schema, "example": example})
    })
}

fn header(kind: &str, about: &str) -> Value {
    json!({"description": about, "schema": {"type": kind}})
}

/// The response for codes of one status.
fn refusal(codes: &[&str]) -> Value {
    let (status, detail) = codes::look_up(codes[0]);
    let meanings: Vec<String> = codes.iter().map(|code| format!("- `{code}`: {}", codes::look_up(code).1)).collect();
    let mut response = json!({"description": meanings.join("\n"), "content": {"application/problem+json": {
        // Beside a `$ref`, a narrowing makes no new type in generated clients.
        "schema": {"$ref": format!("{SCHEMAS}Problem"), "properties": {"code": {"enum": codes}}},
        "example": {
            "type": "about:blank", "title": status.canonical_reason(), "status": status.as_u16(),
            "code": codes[0], "detail": detail,
        },
    }}});
    if matches!(status.as_u16(), 429 | 503) {
        response["headers"]["Retry-After"] = header("integer", "Seconds to wait.");
    }
    response
}
