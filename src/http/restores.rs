//! Going on after the database has gone back in time.

use axum::extract::State;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::App;
use super::auth::Admin;
use super::input::Body;
use super::openapi::{self, Routes, post};
use super::reply::{self, Reply};
use crate::store::Call;

pub fn router() -> Routes {
    let resume = post("/v1/restore/resume", resume, "resume_after_restore", "Resume what a restore has stopped")
        .about("A restore, or a failover that lost writes, pauses the shop's sales and disables its deliveries.")
        .example(json!({}))
        .answers::<Resumed>();
    openapi::tagged("Operations", [resume])
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ResumeAfterRestore {}

#[derive(Deserialize, Serialize, ToSchema)]
#[schema(examples(json!({"sales": ["drop"], "endpoints": ["wh_5f2c9a1b7e3d4c60"]})))]
struct Resumed {
    /// The sales that take reservations again.
    sales: Vec<String>,
    /// The webhooks and brokers that are enabled again.
    endpoints: Vec<String>,
}

async fn resume(State(app): State<App>, Admin(actor): Admin, Body(_): Body<ResumeAfterRestore>) -> Reply {
    reply::answer(app.store.call(&actor, Call::write("resume_after_restore")).await?)
}
