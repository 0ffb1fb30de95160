//! Holds a cart, or puts it in line. The request joins a batch.

use axum::extract::State;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::http::App;
use crate::http::door::{self, Shopper};
use crate::http::input::{Body, IdempotencyKey};
use crate::http::openapi::lists::Cart;
use crate::http::reply::{self, Reply};
use crate::http::values::{HoldSeconds, Identities, MAX_LINES, Metadata, Name, Object, Quantity};
use crate::store::batches::{self, CartLine, Reserve, Reserves};
use crate::store::{Answer, Error, keys};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReserveBody {
    /// Your order or cart number, which makes the call safe to repeat. It or `Idempotency-Key` is required.
    id: Option<Name>,
    /// Who the limit is counted against. Required with an API key; a buyer token supplies it.
    buyer: Option<Name>,
    /// Without it, ordinary stock and no limit. A buyer token supplies it.
    sale: Option<Name>,
    /// Lines for one item are summed.
    #[serde(default)]
    #[schema(value_type = Cart, required)]
    lines: Vec<Object<LineBody>>,
    /// Default: the sale's, else 900. Not with a buyer token.
    hold_seconds: Option<HoldSeconds>,
    /// Handed back here and in events. Not with a buyer token.
    metadata: Option<Metadata>,
    /// Where there is no stock, wait in line for units that come back. The cart must have one line.
    waitlist: Option<bool>,
    /// Your hashes of a card, an address or a device, which count against the limit as the buyer does. A buyer
    /// token supplies them.
    identities: Option<Identities>,
    /// A solved challenge, as an ALTCHA payload in base64. A buyer token needs it where the sale has `proof_of_work`.
    proof: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LineBody {
    sku: Name,
    location: Option<Name>,
    quantity: Option<Quantity>,
}

pub async fn reserve(
    State(app): State<App>,
    Shopper(caller): Shopper,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<ReserveBody>,
) -> Reply {
    let buyer = caller.buyer(body.buyer.map(|buyer| buyer.0))?;
    let buyer = buyer.ok_or_else(|| Error::invalid("the body: missing field `buyer`"))?;
    let sale = caller.sale(body.sale.map(|sale| sale.0))?;
    if !(1..=MAX_LINES).contains(&body.lines.len()) {
        return Err(Error::invalid(format!("lines must have 1 to {MAX_LINES} entries")));
    }
    let id = match (body.id, key) {
        (Some(id), _) => id.0,
        (None, Some(key)) => format!("r-{}", hex::encode(&keys::hash(key.as_bytes())[..16])),
        (None, None) => {
            return Err(Error::refusal("idempotency_key_required", "give an id, or an Idempotency-Key header"));
        }
    };
    let lines = body.lines.into_iter().map(|Object(line)| CartLine {
        sku: line.sku.0,
        location: line.location.map(|location| location.0),
        quantity: line.quantity.map_or(1, |quantity| quantity.0 as i32),
    });
    let mut lines: Vec<CartLine> = lines.collect();
    lines.sort_by(|a, b| (&a.sku, a.location.is_none(), &a.location).cmp(&(&b.sku, b.location.is_none(), &b.location)));

    let hold_seconds = body.hold_seconds.map(|seconds| seconds.0 as i32);
    let mut request = Reserve {
        id,
        buyer,
        cart: batches::Cart { sale, lines, hold_seconds, waitlist: body.waitlist == Some(true) },
        metadata: body.metadata.map(|metadata| metadata.0),
        identities: body.identities.map(|identities| identities.0).unwrap_or_default(),
    };
    let answer = app.outcomes.of(&caller.actor().shop, request.cart.sale.as_deref()).count(
        match door::admit(&app, &caller, &mut request, body.proof).await {
            Ok(()) => app.reserves.submit(Reserves(caller.actor().clone()), request).await,
            Err(refusal) => Err(refusal),
        },
    );
    Ok(reply::rendered(Answer { created: true, ..answer.map_err(|error| caller.without_others_ids(error))? }))
}
