//! Holds a cart, or queues it. The request joins a batch.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::App;
use crate::http::guard::{self, Shopper};
use crate::http::input::{Body, IdempotencyKey};
use crate::http::reply::{self, Reply};
use crate::http::resources::Reservation;
use crate::http::values::{CartLine, Entries, HoldSeconds, Identities, MAX_LINES, Metadata, Name, Object};
use crate::store::batches::{self, Reserve, Reserves};
use crate::store::{Answer, Error, keys};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReserveBody {
    /// Your order or cart number, which makes the call safe to repeat. It or `Idempotency-Key` is required.
    id: Option<Name>,
    /// Who the limit is counted against. Required with an API key; a buyer token supplies it.
    buyer: Option<Name>,
    /// Without it, ordinary stock and no limit. A buyer token supplies it.
    sale: Option<Name>,
    /// Lines for one item are summed.
    #[schemars(with = "Entries<CartLine>")]
    lines: Vec<Object<CartLine>>,
    /// Default: the sale's, else 900. Not with a buyer token.
    hold_seconds: Option<HoldSeconds>,
    /// Any JSON, of at most 16 KiB and 32 levels. It is handed back here and in events. Not with a buyer token.
    metadata: Option<Metadata>,
    /// Where there is no stock, wait in a queue for units that come back. The cart must have one line.
    waitlist: Option<bool>,
    /// Your hashes of a card, an address or a device, which count against the limit as the buyer does. A buyer
    /// token supplies them.
    identities: Option<Identities>,
    /// A solved challenge, as an ALTCHA payload in base64. A buyer token needs it where the sale has `proof_of_work`.
    proof: Option<String>,
}

pub async fn reserve(
    app: App,
    Shopper(caller): Shopper,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<ReserveBody>,
) -> Reply<Reservation> {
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
    let lines = body.lines.into_iter().map(|Object(line)| batches::CartLine {
        sku: line.sku.0,
        location: line.location.map(|location| location.0),
        quantity: line.quantity.map_or(1, |quantity| quantity.0 as i32),
    });
    let mut lines: Vec<_> = lines.collect();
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
        match guard::authorize_reserve(&app, &caller, &mut request, body.proof).await {
            Ok(()) => app.reserves.submit(Reserves(caller.actor().clone()), request).await,
            Err(refusal) => Err(refusal),
        },
    );
    Ok(reply::written(Answer { created: true, ..answer.map_err(|error| caller.without_others_ids(error))? }))
}
