//! Rewrites derived schemas into equal ones that read better, and from which generators make plainer types.

use serde_json::{Map, Value, json};

const SCHEMAS: &str = "#/components/schemas/";

/// Only objects and enumerations keep a name. The rest are written out where they are used.
pub fn tidy(document: &mut Value) {
    let Value::Object(schemas) = document["components"]["schemas"].take() else { return };
    let is_named = |schema: &Value| schema["type"] == "object" || schema.get("enum").is_some();
    let (named, plain): (Map<_, _>, Map<_, _>) = schemas.into_iter().partition(|(_, schema)| is_named(schema));
    document["components"]["schemas"] = named.into();
    rewrite(document, &plain);
}

fn rewrite(value: &mut Value, plain: &Map<String, Value>) {
    match value {
        Value::Array(values) => values.iter_mut().for_each(|value| rewrite(value, plain)),
        Value::Object(schema) => {
            write_out(schema, plain);
            schema.values_mut().for_each(|value| rewrite(value, plain));
            fold_null(schema);
            fold_all_of(schema);
        }
        _ => {}
    }
}

fn write_out(schema: &mut Map<String, Value>, plain: &Map<String, Value>) {
    let name = schema.get("$ref").and_then(Value::as_str).and_then(|reference| reference.strip_prefix(SCHEMAS));
    if let Some(target) = name.and_then(|name| plain.get(name)) {
        schema.shift_remove("$ref");
        absorb(schema, target);
    }
}

/// `oneOf: [null, string]` becomes `type: [string, null]`. A schema without a type allows null already.
fn fold_null(schema: &mut Map<String, Value>) {
    let other = match schema.get("oneOf").and_then(Value::as_array).map(Vec::as_slice) {
        Some([null, other] | [other, null]) if null["type"] == "null" && other.get("$ref").is_none() => other.clone(),
        _ => return,
    };
    schema.shift_remove("oneOf");
    absorb(schema, &other);
    if let Some(kind) = schema.get_mut("type").filter(|kind| kind.is_string()) {
        *kind = json!([kind, "null"]);
    }
}

/// Beside a `$ref`, a narrowing makes no new type in generated clients.
fn fold_all_of(schema: &mut Map<String, Value>) {
    if let Some([base, narrowing]) = schema.get("allOf").and_then(Value::as_array).cloned().as_deref()
        && base.get("$ref").is_some()
        && narrowing.get("type").or(narrowing.get("$ref")).is_none()
    {
        schema.shift_remove("allOf");
        absorb(schema, base);
        absorb(schema, narrowing);
    }
}

fn absorb(schema: &mut Map<String, Value>, other: &Value) {
    for (key, value) in other.as_object().into_iter().flatten() {
        schema.entry(key).or_insert_with(|| value.clone());
    }
}
