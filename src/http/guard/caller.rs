//! The caller of a route that takes both API keys and buyer tokens.

use std::borrow::Cow;
use std::sync::Arc;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::Deserialize;
use serde_json::Value;

use super::tokens::Buyer;
use crate::http::App;
use crate::http::auth::{Checkout, Reader};
use crate::http::openapi;
use crate::store::reservation::Status;
use crate::store::{Actor, Error, Refusal};

#[derive(Clone)]
pub enum Caller {
    Key(Arc<Actor>),
    Buyer(Arc<Buyer>),
}

macro_rules! key_or_token {
    ($($(#[$doc:meta])* $name:ident: $key:ident;)*) => {$(
        $(#[$doc])*
        pub struct $name(pub Caller);

        impl OperationInput for $name {
            fn operation_input(context: &mut GenContext, operation: &mut Operation) {
                $key::operation_input(context, operation);
                openapi::input::buyer_tokens(operation);
            }
        }

        impl FromRequestParts<App> for $name {
            type Rejection = Error;

            async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Error> {
                Ok(Self(match parts.extensions.remove() {
                    Some(buyer) => Caller::Buyer(buyer),
                    None => Caller::Key($key::from_request_parts(parts, app).await?.0),
                }))
            }
        }
    )*};
}

key_or_token! {
    /// Any key, or a buyer token on a route that `fields::is_for_buyers` lists.
    Viewer: Reader;
    /// A key that may reserve, or such a token.
    Shopper: Checkout;
}

#[derive(Deserialize)]
struct Owner<'a> {
    buyer: Cow<'a, str>,
    sale: Option<Cow<'a, str>>,
}

impl Caller {
    pub fn actor(&self) -> &Arc<Actor> {
        match self {
            Self::Key(actor) => actor,
            Self::Buyer(buyer) => &buyer.actor,
        }
    }

    pub fn token(&self) -> Option<&Buyer> {
        match self {
            Self::Key(_) => None,
            Self::Buyer(buyer) => Some(buyer),
        }
    }

    /// The buyer that a request is about: the one that it names, which a token can only repeat.
    pub fn buyer(&self, named: Option<String>) -> Result<Option<String>, Error> {
        confine("buyer", self.token().map(|token| &token.name), named)
    }

    pub fn sale(&self, named: Option<String>) -> Result<Option<String>, Error> {
        confine("sale", self.token().map(|token| &token.sale), named)
    }

    pub fn check_sale(&self, sale: &str) -> Result<(), Error> {
        self.sale(Some(sale.to_owned())).map(drop)
    }

    /// To a token, someone else's reservation reads exactly as one that is not there.
    pub fn check_may_see(&self, reservation: &Status) -> Result<(), Error> {
        let Some(token) = self.token() else { return Ok(()) };
        let owner: Owner = serde_json::from_slice(&reservation.json)?;
        if owner.buyer == token.name && owner.sale.as_deref() == Some(&token.sale) {
            return Ok(());
        }
        Err(Error::refusal("not_found", format!("there is no reservation {}", Value::from(&*reservation.id))))
    }

    /// The ids that use up an identity's limit may be other buyers'.
    pub fn without_others_ids(&self, error: Error) -> Error {
        match (self, &error) {
            (Self::Buyer(_), Error::Refused(refusal)) if refusal.fields.contains_key("identity") => {
                let mut fields = refusal.fields.clone();
                fields.shift_remove("reservations");
                Refusal::new(&refusal.code, &refusal.detail, fields).into()
            }
            _ => error,
        }
    }
}

fn confine(field: &str, own: Option<&String>, named: Option<String>) -> Result<Option<String>, Error> {
    match (own, named) {
        (Some(own), Some(named)) if *own != named => {
            Err(Error::refusal("forbidden", format!("the buyer token is for another {field}")))
        }
        (own, named) => Ok(named.or_else(|| own.cloned())),
    }
}
