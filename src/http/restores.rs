//! Going on after the database has gone back in time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::http::App;
use crate::http::auth::Admin;
use crate::http::input::Body;
use crate::http::openapi::{self, Route, post};
use crate::http::reply::Reply;
use crate::http::values::Nothing;
use crate::store::Call;

pub fn routes() -> Vec<Route> {
    let resume = post("/v1/restore/resume", resume, "resume_after_restore", "Resume what a restore has stopped")
        .about("A restore, or a failover that lost writes, pauses the shop's sales and disables its deliveries.")
        .example(json!({}));
    openapi::tagged("Operations", [resume])
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({"sales": ["drop"], "endpoints": ["wh_5f2c9a1b7e3d4c60"]}))]
struct Resumed {
    /// The sales that take reservations again.
    sales: Vec<String>,
    /// The webhooks and brokers that are enabled again.
    endpoints: Vec<String>,
}

async fn resume(app: App, Admin(actor): Admin, _: Body<Nothing>) -> Reply<Resumed> {
    app.answer(&actor, Call::write("resume_after_restore")).await
}
