//! What an extractor can say about the routes that use it. The `x-` fields but `x-roles` are for `operation::finish`.

use aide::generate::GenContext;
use aide::openapi::Operation;
use aide::operation::{ParamLocation, add_parameters, parameters_from_schema};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde_json::json;

use super::document::{API_KEY, BUYER_TOKEN, SCHEMAS, optional_is_never_null};

pub fn refuses(operation: &mut Operation, codes: &[&str]) {
    let known = operation.extensions.entry("x-codes".into()).or_insert(json!([]));
    known.as_array_mut().into_iter().for_each(|known| known.extend(codes.iter().map(|code| json!(code))));
}

/// API keys of these roles may call it.
pub fn roles(operation: &mut Operation, roles: &[&str]) {
    operation.security.push([(API_KEY.into(), Vec::new())].into());
    operation.extensions.insert("x-roles".into(), json!(roles));
    refuses(operation, &["invalid_request", "unauthorized", "forbidden", "rate_limited", "internal_error", "busy"]);
}

pub fn buyer_tokens(operation: &mut Operation) {
    operation.security.push([(BUYER_TOKEN.into(), Vec::new())].into());
}

pub fn header<T: JsonSchema>(context: &mut GenContext, operation: &mut Operation, name: &str, about: &str) {
    let mut schema = context.schema.subschema_for::<T>();
    schema.insert("description".into(), about.into());
    let headers = schemars::json_schema!({"properties": {name: schema}});
    let headers = parameters_from_schema(context, headers, ParamLocation::Header);
    add_parameters(context, operation, headers);
}

/// A parameter for each field of `T`.
pub fn query<T: JsonSchema>(context: &mut GenContext, operation: &mut Operation) {
    let mut schema = request_schema::<T>(operation);
    optional_is_never_null(&mut schema);
    let parameters = parameters_from_schema(context, schema, ParamLocation::Query);
    add_parameters(context, operation, parameters);
}

pub fn json_body<T: JsonSchema>(operation: &mut Operation) {
    let schema = request_schema::<T>(operation);
    operation.extensions.insert("x-body".into(), schema.into());
    refuses(operation, &["invalid_request", "too_large"]);
}

/// aide's one generator describes answers, in which an `Option` is always there. In a request it may be left out.
fn request_schema<T: JsonSchema>(operation: &mut Operation) -> Schema {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = SCHEMAS.into());
    let mut generator = settings.into_generator();
    let schema = T::json_schema(&mut generator);
    let known = operation.extensions.entry("x-schemas".into()).or_insert(json!({}));
    generator.take_definitions(false).into_iter().for_each(|(name, definition)| known[name] = definition);
    schema
}
