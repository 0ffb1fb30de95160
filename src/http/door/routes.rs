//! The door's own routes: signing secrets, tokens, challenges and the time.

use axum::extract::State;
use axum::http::{HeaderValue, header};
use axum::response::Response;
use chrono::{SubsecRound, TimeDelta};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::tokens::{self, Buyer, MAX_LIFE_SECONDS};
use super::{Shopper, Viewer, proofs};
use crate::http::App;
use crate::http::auth::{Admin, Checkout};
use crate::http::input::{Body, IdempotencyKey, PathName, Query};
use crate::http::openapi::answers::{Challenge, SigningSecret};
use crate::http::openapi::{self, Routes, delete, get, post};
use crate::http::page::Page;
use crate::http::reply::{self, Reply};
use crate::http::values::{Identities, Moment, Name, Whole};
use crate::store::keys::KEY_CACHE_LIFE;
use crate::store::time::Time;
use crate::store::{Answer, Call, Error};

const DEFAULT_LIFE_SECONDS: i64 = 900;

type LifeSeconds = Whole<1, MAX_LIFE_SECONDS>;

pub fn router() -> Routes {
    let operations = [
        post("/v1/buyer-tokens", create_token, "create_buyer_token", "Issue a buyer token")
            .about("With it, a browser can reserve in one sale as one buyer, and read and release those reservations.")
            .example(json!({"buyer": "u-7", "sale": "drop", "ttl_seconds": 900}))
            .creates::<BuyerToken>(),
        post("/v1/signing-secrets", create_secret, "create_signing_secret", "Make a secret to sign buyer tokens with")
            .about("Sign a JWT with HS256: the header `kid` is this `id`, and the claims are `sub`, `sale` and `exp`.")
            .example(json!({"name": "backend"}))
            .creates::<SigningSecret>(),
        get("/v1/signing-secrets", list_secrets, "list_signing_secrets", "List signing secrets")
            .lists::<SigningSecret>(),
        delete("/v1/signing-secrets/{id}", revoke_secret, "revoke_signing_secret", "Revoke a signing secret")
            .about("Answers once every process refuses its tokens.")
            .answers::<SigningSecret>(),
        get("/v1/sales/{sale}/challenge", challenge, "get_challenge", "Get a proof-of-work challenge")
            .about("For one buyer in this sale. Its solution, sent as `proof`, is good for one reservation.")
            .query::<Name>("buyer", "Required with an API key; a buyer token supplies it.")
            .answers::<Challenge>()
            .refuses(&["proof_not_required"]),
        get("/v1/time", time, "get_time", "Read the database's clock")
            .about("It decides when sales open and holds lapse, so count down by it.")
            .answers::<Clock>(),
    ];
    openapi::tagged("Buyers", operations)
}

fn never_stored(mut response: Response) -> Response {
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewSigningSecret {
    /// What it is for. Default: `backend`.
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewBuyerToken {
    buyer: Name,
    sale: Name,
    /// Default: 900.
    ttl_seconds: Option<LifeSeconds>,
    /// Your hashes of a card, an address or a device. They count against the limit as the buyer does.
    identities: Option<Identities>,
}

#[derive(Serialize, ToSchema)]
#[schema(examples(json!({"token": "eyJ0eXAi…", "expires_at": "2027-03-01T02:15:00Z"})))]
struct BuyerToken {
    /// Send it as `Authorization: Bearer TOKEN`.
    token: String,
    #[schema(value_type = Moment)]
    expires_at: Time,
}

async fn create_token(State(app): State<App>, Checkout(actor): Checkout, Body(body): Body<NewBuyerToken>) -> Reply {
    let identities = body.identities.map(|identities| identities.0).unwrap_or_default();
    let secret = app.door.keyring.built_in(&actor.shop).await?;
    let life = TimeDelta::seconds(body.ttl_seconds.map_or(DEFAULT_LIFE_SECONDS, |seconds| seconds.0));
    let expires_at = (app.door.keyring.now().await? + life).round_subsecs(0);
    let token = tokens::sign(&secret, &Buyer { actor, name: body.buyer.0, sale: body.sale.0, identities }, expires_at)?;
    let body = BuyerToken { token, expires_at: Time(expires_at) };
    reply::answer(Answer { replayed: false, created: true, waited: false, body }).map(never_stored)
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

#[derive(Serialize, ToSchema)]
#[schema(examples(json!({"now": "2027-03-01T01:59:58.120514Z"})))]
struct Clock {
    #[schema(value_type = Moment)]
    now: Time,
}

async fn time(State(app): State<App>, _: Viewer, query: Query) -> Reply {
    query.finish()?;
    reply::json(&Clock { now: Time(app.door.keyring.now().await?) }).map(never_stored)
}
