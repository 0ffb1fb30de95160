//! What a route answers.

use serde_json::{Value, json};
use utoipa::openapi::schema::{ArrayBuilder, ObjectBuilder, SchemaType, Type};
use utoipa::openapi::{ContentBuilder, RefOr, Response, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::{JSON, Operation};
use crate::http::page::PageSize;

impl Operation {
    pub fn answers<T: ToSchema + 'static>(self) -> Self {
        self.answers_with::<T>(200, "OK")
    }

    pub fn creates<T: ToSchema + 'static>(self) -> Self {
        self.answers_with::<T>(201, "Created")
    }

    pub fn answers_with<T: ToSchema + 'static>(self, status: u16, about: &'static str) -> Self {
        self.later(move |this| {
            let schema = this.refer::<T>();
            this.success(status, about, Some((JSON, ContentBuilder::new().schema(Some(schema)))));
        })
    }

    /// A page of `T`, with `after` and `limit`.
    pub fn lists<T: ToSchema + 'static>(self) -> Self {
        self.query::<String>("after", "The `next` of the page before.")
            .query::<PageSize>("limit", "The most entries on the page. Default: 100.")
            .later(|this| this.describe_page::<T>())
    }

    fn describe_page<T: ToSchema>(&mut self) {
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
        self.success(200, "OK", Some((JSON, ContentBuilder::new().schema(Some(schema)))));
    }

    /// A 200 that is not JSON. Call it for each media type.
    pub fn sends(self, media_type: &'static str, about: &'static str, example: Option<&str>) -> Self {
        let content = ContentBuilder::new().schema(Some(String::schema())).example(example.map(Value::from));
        self.later(move |this| this.success(200, about, Some((media_type, content))))
    }

    pub fn answers_empty(self, status: u16, about: &'static str) -> Self {
        self.later(move |this| this.success(status, about, None))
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

    fn success(&mut self, status: u16, about: &str, content: Option<(&str, ContentBuilder)>) {
        let content = content.map(|(media_type, content)| (media_type.to_owned(), content.into()));
        let known = self.successes.iter().position(|(known, _)| *known == status);
        let mut response = known.map_or_else(|| Response::new(about), |index| self.successes.remove(index).1);
        response.content.extend(content);
        self.successes.push((status, response));
    }

    fn refer<T: ToSchema>(&mut self) -> RefOr<Schema> {
        T::schemas(&mut self.schemas);
        self.register(T::name().into(), T::schema())
    }
}
