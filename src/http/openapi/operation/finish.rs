//! Turns a route into OpenAPI, and adds the parts that routes have in common.

use serde_json::json;
use utoipa::PartialSchema;
use utoipa::openapi::extensions::Extensions;
use utoipa::openapi::path::{OperationBuilder, ParameterBuilder, ParameterIn};
use utoipa::openapi::request_body::RequestBodyBuilder;
use utoipa::openapi::{ContentBuilder, HeaderBuilder, HttpMethod, OpenApi, RefOr, SecurityRequirement};

use super::Operation;
use crate::http::openapi::document::{API_KEY, BUYER_TOKEN};
use crate::http::openapi::refusals;
use crate::http::values::Name;

impl Operation {
    pub fn finish(mut self, tag: &str, api: &mut OpenApi) {
        for step in std::mem::take(&mut self.steps) {
            step(&mut self);
        }
        if let Some(required) = self.key.take() {
            let about = "Makes the call safe to send again.";
            let key = ParameterBuilder::new().name("Idempotency-Key").parameter_in(ParameterIn::Header);
            let key = key.required(required).description(Some(about)).example(Some(json!("po-17")));
            self.parameters.push(key.schema(Some(Name::schema())));
        }
        if self.method != HttpMethod::Get {
            self.headers.push(("Idempotent-Replayed", "`true` where the same request was carried out before."));
        }
        let schemes = [(!self.roles.is_empty()).then_some(API_KEY), self.buyers.then_some(BUYER_TOKEN)];
        let schemes = schemes.into_iter().flatten().map(|scheme| SecurityRequirement::new(scheme, [""; 0]));
        let callers = match (self.roles.join("`, `"), self.buyers) {
            (roles, false) if roles.is_empty() => "Needs no key.".into(),
            (roles, true) if roles.is_empty() => "Needs a buyer token.".into(),
            (roles, false) => format!("Roles: `{roles}`."),
            (roles, true) => format!("Roles: `{roles}`; or a buyer token."),
        };
        let body = self.body.map(|(media_type, schema, required)| {
            let content = ContentBuilder::new().schema(Some(schema)).example(self.example);
            RequestBodyBuilder::new().content(media_type, content.build()).required(Some(required)).build()
        });
        let mut operation = OperationBuilder::new()
            .tag(tag)
            .operation_id(Some(self.id))
            .summary(Some(self.summary))
            .description(Some(format!("{}\n\n{callers}", self.about).trim_start()))
            .parameters(Some(self.parameters.into_iter().map(ParameterBuilder::build)))
            .request_body(body)
            .securities(Some(schemes))
            .extensions(Some(Extensions::from_iter([("x-roles", json!(self.roles))])));
        for (status, mut response) in self.successes {
            for &(name, about) in &self.headers {
                let header = HeaderBuilder::new().schema(Some(String::schema())).description(Some(about));
                response.headers.insert(name.into(), RefOr::T(header.build()));
            }
            operation = operation.response(status.to_string(), response);
        }
        for (status, response) in refusals::responses(&self.codes) {
            operation = operation.response(status.as_str(), response);
        }
        api.paths.add_path_operation(self.path, vec![self.method], operation);
        api.components.get_or_insert_default().schemas.extend(self.schemas);
    }
}
