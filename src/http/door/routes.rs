//! The door's own routes: signing secrets, tokens, challenges and the time.

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderValue, header};
use axum::response::Response;
use axum::routing::{delete, get, post};
use chrono::{SubsecRound, TimeDelta};
use serde::{Deserialize, Serialize};

use super::tokens::{self, Buyer, MAX_IDENTITIES, MAX_LIFE_SECONDS};
use super::{Shopper, Viewer, proofs};
use crate::http::App;
use crate::http::auth::{Admin, Checkout};
use crate::http::input::{Body, IdempotencyKey, PathName, Query};
use crate::http::page::Page;
use crate::http::reply::{self, Reply};
use crate::http::values::{Name, Whole};
use crate::store::keys::KEY_CACHE_LIFE;
use crate::store::time::Time;
use crate::store::{Answer, Call, Error};

const DEFAULT_LIFE_SECONDS: i64 = 900;

pub fn router() -> Router<App> {
    Router::new()
        .route("/v1/signing-secrets", get(list_secrets).post(create_secret))
        .route("/v1/signing-secrets/{id}", delete(revoke_secret))
        .route("/v1/buyer-tokens", post(create_token))
        .route("/v1/sales/{sale}/challenge", get(challenge))
        .route("/v1/time", get(time))
}

fn never_stored(mut response: Response) -> Response {
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewSigningSecret {
    name: Option<Name>,
}

async fn create_secret(
    State(app): State<App>,
    Admin(actor): Admin,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<NewSigningSecret>,
) -> Reply {
    let call = Call::write("create_signing_secret").opt("name", body.name.map(|name| name.0)).opt("key", key);
    reply::answer(Answer { created: true, ..app.store.call(&actor, call).await? }).map(never_stored)
}

async fn list_secrets(State(app): State<App>, Admin(actor): Admin, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    query.finish()?;
    reply::json(&page.of_view(&app.store, &actor, "signing_secrets", "id", "true").await?)
}

async fn revoke_secret(State(app): State<App>, Admin(actor): Admin, PathName(id): PathName, query: Query) -> Reply {
    query.finish()?;
    let answer = app.store.call(&actor, Call::write("revoke_signing_secret").arg("id", id)).await?;
    // By then every process refuses its tokens.
    tokio::time::sleep(KEY_CACHE_LIFE).await;
    reply::answer(answer)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewBuyerToken {
    buyer: Name,
    sale: Name,
    ttl_seconds: Option<Whole<1, MAX_LIFE_SECONDS>>,
    identities: Option<Vec<Name>>,
}

#[derive(Serialize)]
struct BuyerToken {
    token: String,
    expires_at: Time,
}

async fn create_token(State(app): State<App>, Checkout(actor): Checkout, Body(body): Body<NewBuyerToken>) -> Reply {
    let identities: Vec<String> = body.identities.into_iter().flatten().map(|name| name.0).collect();
    if identities.len() > MAX_IDENTITIES {
        return Err(Error::invalid(format!("identities must have at most {MAX_IDENTITIES} entries")));
    }
    let secret = app.door.keyring.built_in(&actor.shop).await?;
    let life = TimeDelta::seconds(body.ttl_seconds.map_or(DEFAULT_LIFE_SECONDS, |seconds| seconds.0));
    let expires_at = (app.door.keyring.now().await? + life).round_subsecs(0);
    let token = tokens::sign(&secret, &Buyer { actor, name: body.buyer.0, sale: body.sale.0, identities }, expires_at)?;
    let body = BuyerToken { token, expires_at: Time(expires_at) };
    reply::answer(Answer { replayed: false, created: true, body }).map(never_stored)
}

async fn challenge(
    State(app): State<App>,
    Shopper(caller): Shopper,
    PathName(sale): PathName,
    mut query: Query,
) -> Reply {
    caller.check_sale(&sale)?;
    let buyer = caller.buyer(query.name("buyer")?)?;
    query.finish()?;
    let buyer = buyer.ok_or_else(|| Error::invalid("with an API key, the query parameter buyer is required"))?;
    reply::json(&proofs::challenge(&app.door, &caller.actor().shop, &sale, &buyer).await?).map(never_stored)
}

#[derive(Serialize)]
struct Clock {
    now: Time,
}

async fn time(State(app): State<App>, _: Viewer, query: Query) -> Reply {
    query.finish()?;
    reply::json(&Clock { now: Time(app.door.keyring.now().await?) }).map(never_stored)
}
