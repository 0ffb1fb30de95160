//! Message brokers. The workers' flags set them up, so they can only be read.

use crate::http::App;
use crate::http::auth::Admin;
use crate::http::openapi::{self, Route, get};
use crate::http::page::{List, Paged};
use crate::http::reply::{self, Reply};
use crate::http::resources::Broker;
use crate::store::views;

pub fn routes() -> Vec<Route> {
    openapi::tagged("Webhooks", [get("/v1/brokers", list, "list_brokers", "List the brokers that events go to")])
}

async fn list(app: App, Admin(actor): Admin, Paged(page, _): Paged) -> Reply<List<Broker>> {
    reply::json(page.of_view(&app, &actor, views::BROKERS).await?)
}
