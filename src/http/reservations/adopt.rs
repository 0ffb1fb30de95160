//! Brings orders over from another system.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::App;
use crate::http::auth::Admin;
use crate::http::input::{Body, BulkBody};
use crate::http::reply::Reply;
use crate::http::resources::Adopted;
use crate::http::values::{CartLine, Code, Entries, HoldSeconds, Identities, Metadata, Moment, Name};
use crate::store::Call;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Adoptions {
    reservations: Entries<Adoption, 1, 10_000>,
    /// Answers as it would, and changes nothing.
    dry_run: Option<bool>,
}

/// A request to reserve, and what has become of it.
#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "SQL reads it")]
struct Adoption {
    id: Name,
    buyer: Name,
    sale: Option<Name>,
    lines: Entries<CartLine>,
    hold_seconds: Option<HoldSeconds>,
    metadata: Option<Metadata>,
    identities: Option<Identities>,
    /// It takes a use in each of its sales that has codes.
    code: Option<Code>,
    state: AdoptedState,
    /// Default: now.
    created_at: Option<Moment>,
    /// Required for one that is held. If it has passed, the hold expires at once.
    expires_at: Option<Moment>,
    /// Only for one that is confirmed.
    payment: Option<Name>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "snake_case")]
#[expect(dead_code, reason = "SQL reads it")]
enum AdoptedState {
    Held,
    Confirmed,
}

pub async fn adopt(app: App, Admin(actor): Admin, Body(body): BulkBody<Adoptions>) -> Reply<Adopted> {
    app.answer(&actor, Call::write("adopt").arg("reservations", body.reservations).opt("dry_run", body.dry_run)).await
}
