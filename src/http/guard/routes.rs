//! Signing secrets, tokens, challenges and the time.

use chrono::{SubsecRound, TimeDelta};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::tokens::{self, Buyer, MAX_LIFE_SECONDS};
use super::{Shopper, Viewer, proofs};
use crate::http::App;
use crate::http::auth::{Admin, Checkout};
use crate::http::input::{Body, IdempotencyKey, PathName};
use crate::http::openapi::{self, Route, delete, get, post};
use crate::http::page::{List, Paged};
use crate::http::query::{NoQuery, Param, Query};
use crate::http::reply::{self, Json, Reply};
use crate::http::resources::{Challenge, SigningSecret};
use crate::http::values::{Identities, Name, Whole};
use crate::store::keys::KEY_CACHE_LIFE;
use crate::store::time::Time;
use crate::store::{Answer, Arg, Call, Error, views};

const DEFAULT_LIFE_SECONDS: i64 = 900;

type LifeSeconds = Whole<1, MAX_LIFE_SECONDS>;

pub fn routes() -> Vec<Route> {
    let operations = [
        post("/v1/buyer-tokens", create_token, "create_buyer_token", "Issue a buyer token")
            .about("With it, a browser can reserve in one sale as one buyer, and read and release those reservations.")
            .example(json!({"buyer": "u-7", "sale": "drop", "ttl_seconds": 900}))
            .status(201, "Created"),
        post("/v1/signing-secrets", create_secret, "create_signing_secret", "Make a secret to sign buyer tokens with")
            .about("Sign a JWT with HS256: the header `kid` is this `id`, and the claims are `sub`, `sale` and `exp`.")
            .example(json!({"name": "backend"}))
            .status(201, "Created"),
        get("/v1/signing-secrets", list_secrets, "list_signing_secrets", "List signing secrets"),
        delete("/v1/signing-secrets/{id}", revoke_secret, "revoke_signing_secret", "Revoke a signing secret")
            .about("Answers once every process refuses its tokens."),
        get("/v1/sales/{sale}/challenge", challenge, "get_challenge", "Get a proof-of-work challenge")
            .about("For one buyer in this sale. Its solution, sent as `proof`, is good for one reservation.")
            .refuses(&["proof_not_required"]),
        get("/v1/time", time, "get_time", "Read the database's clock")
            .about("It decides when sales open and holds expire, so count down by it."),
    ];
    openapi::tagged("Buyers", operations)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewSigningSecret {
    /// What it is for. Default: `backend`.
    name: Option<Name>,
}

async fn create_secret(
    app: App,
    Admin(actor): Admin,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<NewSigningSecret>,
) -> Reply<SigningSecret> {
    let call = Call::write("create_signing_secret").opt("name", body.name).opt("key", key);
    reply::answer(Answer { created: true, ..app.store.call(&actor, call).await? }).map(Json::never_stored)
}

async fn list_secrets(app: App, Admin(actor): Admin, Paged(page, _): Paged) -> Reply<List<SigningSecret>> {
    reply::json(page.of_view(&app, &actor, views::SIGNING_SECRETS).await?)
}

async fn revoke_secret(app: App, Admin(actor): Admin, PathName(id): PathName, _: NoQuery) -> Reply<SigningSecret> {
    let answer = app.store.call(&actor, Call::write("revoke_signing_secret").arg("id", id)).await?;
    // By then every process refuses its tokens.
    tokio::time::sleep(KEY_CACHE_LIFE).await;
    reply::answer(answer)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewBuyerToken {
    buyer: Name,
    sale: Name,
    /// Default: 900.
    ttl_seconds: Option<LifeSeconds>,
    /// Your hashes of a card, an address or a device. They count against the limit as the buyer does.
    identities: Option<Identities>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(example = json!({"token": "eyJ0eXAi…", "expires_at": "2027-03-01T02:15:00Z"}))]
struct BuyerToken {
    /// Send it as `Authorization: Bearer TOKEN`.
    token: String,
    expires_at: Time,
}

async fn create_token(app: App, Checkout(actor): Checkout, Body(body): Body<NewBuyerToken>) -> Reply<BuyerToken> {
    let identities = body.identities.map(|identities| identities.0).unwrap_or_default();
    let secret = app.guard.keyring.built_in(&actor.shop).await?;
    let life = TimeDelta::seconds(body.ttl_seconds.map_or(DEFAULT_LIFE_SECONDS, |seconds| seconds.0));
    let expires_at = (app.guard.keyring.now().await? + life).round_subsecs(0);
    let token = tokens::sign(&secret, &Buyer { actor, name: body.buyer.0, sale: body.sale.0, identities }, expires_at)?;
    let body = BuyerToken { token, expires_at: Time(expires_at) };
    reply::answer(Answer { replayed: false, created: true, waited: false, body }).map(Json::never_stored)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Solver {
    /// Required with an API key; a buyer token supplies it.
    buyer: Option<Param<Name>>,
}

async fn challenge(
    app: App,
    Shopper(caller): Shopper,
    PathName(sale): PathName,
    Query(query): Query<Solver>,
) -> Reply<Challenge> {
    caller.check_sale(&sale)?;
    let buyer = caller.buyer(query.buyer.into_sql())?;
    let buyer = buyer.ok_or_else(|| Error::invalid("with an API key, the query parameter buyer is required"))?;
    let challenge = proofs::challenge(&app.guard, &caller.actor().shop, &sale, &buyer).await?;
    reply::json(serde_json::from_value(json!(challenge))?).map(Json::never_stored)
}

#[derive(Serialize, JsonSchema)]
#[schemars(example = json!({"now": "2027-03-01T01:59:58.120514Z"}))]
struct Clock {
    now: Time,
}

async fn time(app: App, _: Viewer, _: NoQuery) -> Reply<Clock> {
    reply::json(Clock { now: Time(app.guard.keyring.now().await?) }).map(Json::never_stored)
}
