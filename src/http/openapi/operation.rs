//! One route: its handler, and what is said about it.

use axum::handler::Handler;
use axum::routing::{MethodRouter, on};
use serde_json::{Value, json};
use utoipa::openapi::extensions::Extensions;
use utoipa::openapi::path::{OperationBuilder, ParameterBuilder, ParameterIn};
use utoipa::openapi::request_body::RequestBodyBuilder;
use utoipa::openapi::schema::{ArrayBuilder, ObjectBuilder, SchemaType, Type};
use utoipa::openapi::{
    ContentBuilder, HeaderBuilder, HttpMethod, Paths, Ref, RefOr, Required, Response, Schema, SecurityRequirement,
};
use utoipa::{PartialSchema, ToSchema};
use utoipa_axum::PathItemExt;
use utoipa_axum::router::UtoipaMethodRouter;

use super::document::{API_KEY, BUYER_TOKEN};
use super::inputs::{Input, path_parameter};
use super::refusals;
use crate::http::App;
use crate::http::page::PageSize;
use crate::http::values::Name;

const JSON: &str = "application/json";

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
}

macro_rules! methods {
    ($($name:ident: $method:ident),*) => {$(
        /// `id` names the operation in generated clients, so it is public and final.
        pub fn $name<H, T>(path: &'static str, handler: H, id: &'static str, summary: &'static str) -> Operation
        where
            H: Handler<T, App>,
            T: Input + 'static,
        {
            let handler = on(HttpMethod::$method.to_method_filter(), handler);
            T::describe(Operation::new(HttpMethod::$method, path, handler, id, summary))
        }
    )*};
}
methods!(get: Get, put: Put, post: Post, patch: Patch, delete: Delete);

/// What a route takes.
impl Operation {
    fn new(
        method: HttpMethod,
        path: &'static str,
        handler: MethodRouter<App>,
        id: &'static str,
        summary: &'static str,
    ) -> Self {
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let parameters: Vec<_> = names.map(path_parameter).collect();
        Self {
            codes: if parameters.is_empty() { vec![] } else { vec!["invalid_request", "not_found"] },
            method,
            path,
            handler,
            id,
            summary,
            parameters,
            about: "",
            roles: &[],
            buyers: false,
            key: None,
            body: None,
            example: None,
            successes: Vec::new(),
            headers: Vec::new(),
            schemas: Vec::new(),
        }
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
        self.parameter(ParameterIn::Query, name, about, T::schema())
    }

    /// A query parameter that may be given several times.
    pub fn repeated<T: PartialSchema>(self, name: &str, about: &str) -> Self {
        self.parameter(ParameterIn::Query, name, about, ArrayBuilder::new().items(T::schema()).into())
    }

    pub fn header<T: PartialSchema>(self, name: &str, about: &str) -> Self {
        self.parameter(ParameterIn::Header, name, about, T::schema())
    }

    fn parameter(mut self, place: ParameterIn, name: &str, about: &str, schema: RefOr<Schema>) -> Self {
        let parameter = ParameterBuilder::new().name(name).parameter_in(place).description(Some(about));
        self.parameters.push(parameter.schema(Some(schema)));
        self
    }

    pub(super) fn takes_key(self) -> Self {
        Self { key: Some(Required::False), ..self }.refuses(&["idempotency_conflict"])
    }

    pub fn needs_key(self) -> Self {
        Self { key: Some(Required::True), ..self }.refuses(&["idempotency_key_required"])
    }

    /// The schema is named after the operation, whatever its struct is called.
    pub(super) fn takes_json<T: ToSchema>(mut self) -> Self {
        let capitalized = |word: &str| word[..1].to_uppercase() + &word[1..];
        let name = self.id.split('_').map(capitalized).collect::<String>() + "Request";
        let schema = T::schema();
        let has_required = matches!(&schema, RefOr::T(Schema::Object(object)) if !object.required.is_empty());
        T::schemas(&mut self.schemas);
        let schema = self.register(name, schema);
        self.body = Some((JSON, schema, if has_required { Required::True } else { Required::False }));
        self.refuses(&["invalid_request", "too_large"])
    }

    /// A body that is not JSON.
    pub fn takes<T: PartialSchema>(self, media_type: &'static str) -> Self {
        Self { body: Some((media_type, T::schema(), Required::True)), ..self }.refuses(&["too_large"])
    }

    pub fn example(self, body: Value) -> Self {
        Self { example: Some(body), ..self }
    }
}

/// What a route answers.
impl Operation {
    pub fn answers<T: ToSchema>(self) -> Self {
        self.answers_with::<T>(200, "OK")
    }

    pub fn creates<T: ToSchema>(self) -> Self {
        self.answers_with::<T>(201, "Created")
    }

    pub fn answers_with<T: ToSchema>(mut self, status: u16, about: &str) -> Self {
        let schema = self.refer::<T>();
        self.success(status, about, Some((JSON, ContentBuilder::new().schema(Some(schema)))))
    }

    /// A page of `T`, with `after` and `limit`.
    pub fn lists<T: ToSchema>(mut self) -> Self {
        let next = ObjectBuilder::new()
            .schema_type(SchemaType::from_iter([Type::String, Type::Null]))
            .description(Some("Pass it as `after` for the next page. Null on the last."));
        let entries = json!(T::schema()).get("examples").cloned().unwrap_or(json!([]));
        let list = ObjectBuilder::new()
            .property("data", ArrayBuilder::new().items(self.refer::<T>()))
            .property("next", next)
            .required("data")
            .required("next")
            .examples([json!({"data": entries, "next": null})]);
        let schema = self.register(format!("{}List", T::name()), list.into());
        self.query::<String>("after", "The `next` of the page before.")
            .query::<PageSize>("limit", "The most entries on the page. Default: 100.")
            .success(200, "OK", Some((JSON, ContentBuilder::new().schema(Some(schema)))))
    }

    /// A 200 that is not JSON. Call it for each media type.
    pub fn sends(self, media_type: &str, about: &str, example: Option<&str>) -> Self {
        let content = ContentBuilder::new().schema(Some(String::schema())).example(example.map(Value::from));
        self.success(200, about, Some((media_type, content)))
    }

    pub fn answers_empty(self, status: u16, about: &str) -> Self {
        self.success(status, about, None)
    }

    /// A header that its successes may have.
    pub fn sets_header(mut self, name: &'static str, about: &'static str) -> Self {
        self.headers.push((name, about));
        self
    }

    pub fn refuses(mut self, codes: &[&'static str]) -> Self {
        self.codes.extend(codes);
        self
    }

    fn success(mut self, status: u16, about: &str, content: Option<(&str, ContentBuilder)>) -> Self {
        let content = content.map(|(media_type, content)| (media_type.to_owned(), content.into()));
        let known = self.successes.iter().position(|(known, _)| *known == status);
        let mut response = known.map_or_else(|| Response::new(about), |index| self.successes.remove(index).1);
        response.content.extend(content);
        self.successes.push((status, response));
        self
    }

    fn refer<T: ToSchema>(&mut self) -> RefOr<Schema> {
        T::schemas(&mut self.schemas);
        self.register(T::name().into(), T::schema())
    }

    fn register(&mut self, name: String, schema: RefOr<Schema>) -> RefOr<Schema> {
        let reference = Ref::from_schema_name(&name);
        self.schemas.push((name, schema));
        reference.into()
    }

    pub(super) fn finish(mut self, tag: &str) -> UtoipaMethodRouter<App> {
        if let Some(required) = self.key.take() {
            let about = "Makes the call safe to send again. A shop keeps its keys for 30 days.";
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
        let mut paths = Paths::new();
        paths.add_path_operation(self.path, vec![self.method], operation);
        (self.schemas, paths, self.handler)
    }
}
