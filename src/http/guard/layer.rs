//! The layer around the routes. A backend's write, with no limit on keys, passes straight through.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};

use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Response};
use futures_util::TryFutureExt;
use futures_util::future::{BoxFuture, Either};
use tower_layer::Layer;
use tower_service::Service;

use super::Guard;
use super::fields::{BuyerFields, is_for_buyers, route_of};
use super::limiter::Quota;
use super::linger::linger;
use super::tokens::Token;
use crate::http::{App, auth, budget, sales};
use crate::store::Error;

#[derive(Clone)]
pub struct GuardLayer(pub App);

impl<S> Layer<S> for GuardLayer {
    type Service = Guarded<S>;

    fn layer(&self, route: S) -> Guarded<S> {
        Guarded { app: self.0.clone(), route }
    }
}

#[derive(Clone)]
pub struct Guarded<S> {
    app: App,
    route: S,
}

impl<S> Service<Request> for Guarded<S>
where
    S: Service<Request, Response = Response, Error = Infallible, Future: Send> + Clone + Send + 'static,
{
    type Response = Response;
    type Error = Infallible;
    type Future = Either<S::Future, BoxFuture<'static, Result<Response, Infallible>>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        self.route.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let (guard, headers) = (&self.app.guard, request.headers());
        // A page's answers get `no-store` below, whatever its credential.
        let is_guarded = guard.keys.is_on()
            || headers.contains_key(header::ORIGIN)
            || auth::credential(headers).is_some_and(Token::could_be);
        let path = request.uri().path();
        let (is_api, is_read) = (path.starts_with("/v1/") && !sales::is_public(path), request.method().is_safe());
        if !is_api || (!is_guarded && !is_read) {
            return Either::Left(self.route.call(request));
        } else if !is_guarded {
            let answer = self.route.call(request);
            return Either::Right(Box::pin(answer.map_ok(|response| budget::OF_KEYS.count_answer(response))));
        }

        let Self { app, mut route } = self.clone();
        Either::Right(Box::pin(async move {
            let (mut parts, body) = request.into_parts();
            let mut response = match check(&app, &mut parts).await {
                Err(refusal) => refusal.into_response(),
                Ok(quota) => {
                    let is_token = parts.extensions.get::<BuyerFields>().is_some();
                    let budgets = if is_token { &budget::OF_TOKENS } else { &budget::OF_KEYS };
                    let answer = route.call(Request::from_parts(parts, body));
                    let mut response =
                        if is_read { budgets.count_answer(linger(answer).await?) } else { answer.await? };
                    quota.inspect(|quota| quota.write_to(response.headers_mut()));
                    response
                }
            };
            response.headers_mut().entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
            Ok(response)
        }))
    }
}

/// Counts the request against its limits, and leaves a token's buyer and fields in it for the handler.
async fn check(app: &App, parts: &mut Parts) -> Result<Option<Quota<'static>>, Error> {
    let guard: &Guard = &app.guard;
    let Some(token) = auth::credential(&parts.headers).and_then(Token::parse) else {
        return Ok(if guard.keys.is_on() { guard.keys.take(&auth::find_key(parts, app).await?.actor)? } else { None });
    };

    let keys = guard.keyring.having(|keys| keys.knows(token.kid()) || guard.distrusts(parts)).await?;
    let claims = token.verify(&keys).map_err(|refusal| guard.reject(parts, refusal))?;
    let (buyer, validity) = (&claims.buyer, claims.check_times(keys.now()));
    crate::metrics::request::note_caller(parts, &buyer.actor.shop);
    // Expired tokens count apart, so that an old one cannot lock its buyer out.
    let own = guard.buyers.take((&buyer.actor.shop, &buyer.name, validity.is_ok()))?;
    validity?;
    // Only now: what a buyer sends past its own limit must not use up its neighbours' address.
    let shared = guard.addresses.take(guard.network_of(parts))?;
    if !is_for_buyers(parts, parts.method.as_str()) && !route_of(parts).is_empty() {
        return Err(Error::refusal("forbidden", "this needs an API key; a buyer token cannot do it"));
    }
    parts.extensions.insert(Arc::new(claims.buyer));
    parts.extensions.insert(BuyerFields::of_route(route_of(parts)));
    Ok(own.into_iter().chain(shared).reduce(Quota::nearer_its_limit))
}

/// For a stream, which may outlast its key, its token or the token's secret.
pub async fn check_again(app: &App, parts: &Parts) -> Result<(), Error> {
    let Some(token) = auth::credential(&parts.headers).and_then(Token::parse) else {
        return auth::find_key(parts, app).await.map(drop);
    };
    let keys = app.guard.keyring.having(|_| true).await?;
    token.verify(&keys)?.check_times(keys.now())
}
