//! One route: its handler, and what it takes.

mod finish;
mod outcomes;

use axum::Router;
use axum::handler::Handler;
use axum::routing::MethodRouter;
use serde_json::Value;
use utoipa::openapi::path::{ParameterBuilder, ParameterIn};
use utoipa::openapi::schema::ArrayBuilder;
use utoipa::openapi::{HttpMethod, Ref, RefOr, Required, Response, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::inputs::{Input, path_parameter};
use super::refusals;
use crate::http::App;

const JSON: &str = "application/json";

type Step = Box<dyn FnOnce(&mut Operation) + Send>;

pub struct Operation {
    method: HttpMethod,
    path: &'static str,
    handler: MethodRouter<App>,
    id: &'static str,
    summary: &'static str,
    about: &'static str,
    roles: &'static [&'static str],
    buyers: bool,
    parameters: Vec<ParameterBuilder>,
    /// Whether `Idempotency-Key` is required, where it is read at all.
    key: Option<Required>,
    body: Option<(&'static str, RefOr<Schema>, Required)>,
    example: Option<Value>,
    successes: Vec<(u16, Response)>,
    headers: Vec<(&'static str, &'static str)>,
    codes: Vec<&'static str>,
    schemas: Vec<(String, RefOr<Schema>)>,
    /// Whatever makes a schema is put off until `finish`, since that would be most of a process's start.
    steps: Vec<Step>,
}

macro_rules! methods {
    ($($name:ident: $method:ident),*) => {$(
        /// `id` names the operation in generated clients, so it is public and final.
        pub fn $name<H, T>(path: &'static str, handler: H, id: &'static str, summary: &'static str) -> Operation
        where
            H: Handler<T, App>,
            T: Input + 'static,
        {
            let handler = axum::routing::$name(handler);
            T::describe(Operation::new(HttpMethod::$method, path, handler, id, summary))
        }
    )*};
}
methods!(get: Get, put: Put, post: Post, patch: Patch, delete: Delete);

impl Operation {
    fn new(
        method: HttpMethod,
        path: &'static str,
        handler: MethodRouter<App>,
        id: &'static str,
        summary: &'static str,
    ) -> Self {
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        Self {
            codes: if path.contains('{') { vec!["invalid_request", "not_found"] } else { vec![] },
            method,
            path,
            handler,
            id,
            summary,
            parameters: Vec::new(),
            about: "",
            roles: &[],
            buyers: false,
            key: None,
            body: None,
            example: None,
            successes: Vec::new(),
            headers: Vec::new(),
            schemas: Vec::new(),
            steps: Vec::new(),
        }
        .later(move |this| this.parameters.extend(names.map(|name| path_parameter(path, name))))
    }

    fn later(mut self, step: impl FnOnce(&mut Self) + Send + 'static) -> Self {
        self.steps.push(Box::new(step));
        self
    }

    pub(super) fn route(&self, router: Router<App>) -> Router<App> {
        router.route(self.path, self.handler.clone())
    }

    pub fn about(self, about: &'static str) -> Self {
        Self { about, ..self }
    }

    /// The roles of the API keys that may call it.
    pub fn roles(self, roles: &'static [&'static str]) -> Self {
        Self { roles, ..self }.refuses(refusals::BEHIND_A_KEY)
    }

    /// A buyer token may call it too.
    pub fn for_buyers(self) -> Self {
        Self { buyers: true, ..self }.refuses(refusals::BEHIND_A_KEY)
    }

    pub fn query<T: PartialSchema>(self, name: &str, about: &str) -> Self {
        self.parameter(ParameterIn::Query, name, about, T::schema)
    }

    /// A query parameter that may be given several times.
    pub fn repeated<T: PartialSchema>(self, name: &str, about: &str) -> Self {
        self.parameter(ParameterIn::Query, name, about, || ArrayBuilder::new().items(T::schema()).into())
    }

    pub fn header<T: PartialSchema>(self, name: &str, about: &str) -> Self {
        self.parameter(ParameterIn::Header, name, about, T::schema)
    }

    fn parameter(self, place: ParameterIn, name: &str, about: &str, schema: fn() -> RefOr<Schema>) -> Self {
        let parameter = ParameterBuilder::new().name(name).parameter_in(place).description(Some(about));
        self.later(move |this| this.parameters.push(parameter.schema(Some(schema()))))
    }

    pub(super) fn takes_key(self) -> Self {
        Self { key: Some(Required::False), ..self }.refuses(&["idempotency_conflict"])
    }

    pub fn needs_key(self) -> Self {
        Self { key: Some(Required::True), ..self }.refuses(&["idempotency_key_required"])
    }

    /// The schema is named after the operation, whatever its struct is called.
    pub(super) fn takes_json<T: ToSchema + 'static>(self) -> Self {
        self.later(|this| this.describe_json::<T>()).refuses(&["invalid_request", "too_large"])
    }

    fn describe_json<T: ToSchema>(&mut self) {
        let capitalized = |word: &str| word[..1].to_uppercase() + &word[1..];
        let name = self.id.split('_').map(capitalized).collect::<String>() + "Request";
        let schema = T::schema();
        let has_required = matches!(&schema, RefOr::T(Schema::Object(object)) if !object.required.is_empty());
        T::schemas(&mut self.schemas);
        let schema = self.register(name, schema);
        self.body = Some((JSON, schema, if has_required { Required::True } else { Required::False }));
    }

    /// A body that is not JSON.
    pub fn takes<T: PartialSchema + 'static>(self, media_type: &'static str) -> Self {
        self.later(move |this| this.body = Some((media_type, T::schema(), Required::True))).refuses(&["too_large"])
    }

    pub fn example(self, body: Value) -> Self {
        Self { example: Some(body), ..self }
    }

    fn register(&mut self, name: String, schema: RefOr<Schema>) -> RefOr<Schema> {
        let reference = Ref::from_schema_name(&name);
        self.schemas.push((name, schema));
        reference.into()
    }
}
