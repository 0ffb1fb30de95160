//! A route, and what its handler's signature cannot say about it.

use aide::axum::routing::ApiMethodRouter;
use aide::operation::OperationHandler;
use aide::{OperationInput, OperationOutput};
use axum::handler::Handler;
use serde_json::{Value, json};
use tower_http::cors::CorsLayer;

use crate::http::App;

pub struct Route {
    pub(super) handler: ApiMethodRouter<App>,
    pub(super) notes: Notes,
}

#[derive(Default)]
pub(super) struct Notes {
    pub method: &'static str,
    pub path: &'static str,
    pub id: &'static str,
    pub summary: &'static str,
    pub tag: &'static str,
    pub about: &'static str,
    pub codes: Vec<&'static str>,
    pub edits: Vec<Edit>,
}

/// A change to the route's Operation Object.
type Edit = Box<dyn FnOnce(&mut Value) + Send>;

macro_rules! methods {
    ($($method:ident),*) => {$(
        /// `id` names the operation in generated clients, so it is public and final.
        pub fn $method<H, I, O, T>(path: &'static str, handler: H, id: &'static str, summary: &'static str) -> Route
        where
            H: Handler<T, App> + OperationHandler<I, O>,
            I: OperationInput,
            O: OperationOutput,
            T: 'static,
        {
            let notes = Notes { method: stringify!($method), path, id, summary, ..Notes::default() };
            Route { handler: aide::axum::routing::$method(handler), notes }
        }
    )*};
}
methods!(get, put, post, patch, delete);

pub fn tagged(tag: &'static str, routes: impl IntoIterator<Item = Route>) -> Vec<Route> {
    routes.into_iter().map(|route| Route { notes: Notes { tag, ..route.notes }, ..route }).collect()
}

impl Route {
    pub fn about(mut self, about: &'static str) -> Self {
        self.notes.about = about;
        self
    }

    /// Codes beyond those that its extractors bring.
    pub fn refuses(mut self, codes: &[&'static str]) -> Self {
        self.notes.codes.extend(codes);
        self
    }

    /// Of a JSON body.
    pub fn example(self, body: Value) -> Self {
        self.edit(|operation| operation["requestBody"]["content"]["application/json"]["example"] = body)
    }

    /// In place of the example that the answer's type has.
    pub fn answer_example(self, status: u16, answer: Value) -> Self {
        self.edit(move |operation| {
            operation["responses"][status.to_string()]["content"]["application/json"]["example"] = answer;
        })
    }

    /// The status of its answer, where that is not 200.
    pub fn status(self, status: u16, about: &'static str) -> Self {
        self.also(status, about).edit(|operation| {
            operation["responses"].as_object_mut().and_then(|responses| responses.shift_remove("200"));
        })
    }

    /// A further status that its answer may have.
    pub fn also(self, status: u16, about: &'static str) -> Self {
        self.edit(move |operation| {
            let first = operation["responses"].as_object().and_then(|responses| responses.values().next());
            let content = first.map(|first| &first["content"]);
            operation["responses"][status.to_string()] = json!({"description": about, "content": content});
        })
    }

    /// A 200 that is not JSON. Call it for each media type.
    pub fn sends(self, media_type: &'static str, about: &'static str, example: &'static str) -> Self {
        self.edit(move |operation| {
            let response = &mut operation["responses"]["200"];
            response["description"] = about.into();
            response["content"][media_type] = json!({"schema": {"type": "string"}, "example": example});
            // A workbook, which a client must not decode as text.
            if media_type.starts_with("application/vnd.") {
                response["content"][media_type]["schema"]["format"] = "binary".into();
            }
        })
    }

    pub fn takes_file(self, example: &'static str) -> Self {
        let file = json!({"schema": {"type": "string", "format": "binary"}, "example": example});
        let body = json!({"required": true, "content": {"application/octet-stream": file}});
        self.edit(|operation| operation["requestBody"] = body).refuses(&["too_large"])
    }

    /// `Idempotency-Key` is required.
    pub fn needs_key(self) -> Self {
        self.refuses(&["idempotency_key_required"]).edit(|operation| {
            let parameters = operation["parameters"].as_array_mut().into_iter().flatten();
            parameters.filter(|key| key["name"] == "Idempotency-Key").for_each(|key| key["required"] = true.into());
        })
    }

    /// Pages of other origins may call it, as this allows.
    pub fn cors(self, cors: CorsLayer) -> Self {
        // The layer answers a preflight, which gets there only as a method of the route.
        Self { handler: self.handler.merge(axum::routing::options(async || ())).layer(cors), ..self }
    }

    fn edit(mut self, edit: impl FnOnce(&mut Value) + Send + 'static) -> Self {
        self.notes.edits.push(Box::new(edit));
        self
    }
}
