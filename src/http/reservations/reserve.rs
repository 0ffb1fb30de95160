//! Holds a cart, or queues it. The request joins a batch, unless it is a till's.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::to_raw_value;
use tokio_postgres::types::Json;

use crate::http::App;
use crate::http::guard::{self, Shopper};
use crate::http::input::{Body, IdempotencyKey};
use crate::http::reply::{self, Reply};
use crate::http::resources::Reservation;
use crate::http::values::{
    CartLine, Code, Entries, HoldSeconds, Identities, MAX_LINES, MAX_SALES_IN_CART, Metadata, Name, Object,
};
use crate::store::batches::{self, Outcome, Reserve, Reserves};
use crate::store::{Actor, Answer, Call, Error, keys};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReserveBody {
    /// Your order or cart number, which makes the call safe to repeat. It or `Idempotency-Key` is required.
    id: Option<Name>,
    /// Who the limit is counted against. Required with an API key; a buyer token supplies it.
    buyer: Option<Name>,
    /// For the lines that name none. Without it, ordinary stock and no limit. A buyer token supplies it.
    sale: Option<Name>,
    /// Lines for one item are summed.
    #[schemars(with = "Entries<CartLine>")]
    lines: Vec<Object<CartLine>>,
    /// Default: the shortest of its sales', else 900. Not with a buyer token.
    hold_seconds: Option<HoldSeconds>,
    /// Any JSON, of at most 16 KiB and 32 levels. It is handed back here and in events. Not with a buyer token.
    metadata: Option<Metadata>,
    /// Where there is no stock, wait in a queue for units that come back. The cart must have one line.
    waitlist: Option<bool>,
    /// Your hashes of a card, an address or a device, which count against the limit as the buyer does. A buyer
    /// token supplies them.
    identities: Option<Identities>,
    /// An access code, for a presale or a sale with `code_required`. Case, spaces and hyphens are ignored.
    code: Option<Code>,
    /// A solved challenge, as an ALTCHA payload in base64. A buyer token needs it where the sale has `proof_of_work`.
    proof: Option<String>,
    /// A till's sale: it is held and paid in one step, and cannot wait. Refused, it takes nothing and records no
    /// payment. Not with a buyer token.
    confirm: Option<bool>,
    /// With `confirm`: your name for the payment.
    payment: Option<Name>,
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
    let id = match (body.id, key) {
        (Some(id), _) => id.0,
        (None, Some(key)) => format!("r-{}", hex::encode(&keys::hash(key.as_bytes())[..16])),
        (None, None) => {
            return Err(Error::refusal("idempotency_key_required", "give an id, or an Idempotency-Key header"));
        }
    };
    let lines = read_lines(body.lines, &sale)?;
    let code = body.code.map(|code| code.0).filter(|code| !code.trim_matches(' ').is_empty());
    let hold_seconds = body.hold_seconds.map(|seconds| seconds.0 as i32);
    let mut request = Reserve {
        id,
        buyer,
        cart: batches::Cart {
            sale,
            lines,
            hold_seconds,
            waitlist: body.waitlist == Some(true),
            has_code: code.is_some(),
        },
        metadata: body.metadata.map(|metadata| metadata.0),
        identities: body.identities.map(|identities| identities.0).unwrap_or_default(),
        code,
    };
    let outcomes = app.outcomes.of(&caller.actor().shop, request.cart.main_sale());
    let answer = outcomes.count(match guard::authorize_reserve(&app, &caller, &mut request, body.proof).await {
        Ok(guess) if body.confirm == Some(true) || body.payment.is_some() => {
            guess.settle(Box::pin(sell(&app, caller.actor(), request, body.confirm, body.payment)).await)
        }
        Ok(guess) => guess.settle(app.reserves.submit(Reserves(caller.actor().clone()), request).await),
        Err(refusal) => Err(refusal),
    });
    Ok(reply::written(Answer { created: true, ..answer.map_err(|error| caller.without_others_ids(error))? }))
}

async fn sell(app: &App, actor: &Actor, request: Reserve, confirm: Option<bool>, payment: Option<Name>) -> Outcome {
    let lines = request.cart.lines.iter().map(|line| {
        let sale = line.other_sale.as_ref().unwrap_or(&request.cart.sale);
        json!({"sku": line.sku, "quantity": line.quantity, "location": line.location, "sale": sale})
    });
    let call = Call::write("reserve")
        .arg("id", request.id)
        .arg("buyer", request.buyer)
        .arg("lines", Json(to_raw_value(&lines.collect::<Vec<_>>())?))
        .arg("sale", request.cart.sale)
        .arg("hold_seconds", request.cart.hold_seconds.map(i64::from))
        .arg("metadata", request.metadata.map(Json))
        .arg("waitlist", request.cart.waitlist)
        .arg("identities", request.identities)
        .arg("code", request.code)
        .opt("confirm", confirm)
        .opt("payment", payment);
    let answer = app.store.call::<Reservation>(actor, call).await?;
    Ok(answer.try_map(|reservation| serde_json::to_vec(&reservation).map(Into::into))?)
}

/// In the order of a cart in SQL.
fn read_lines(lines: Vec<Object<CartLine>>, own_sale: &Option<String>) -> Result<Vec<batches::CartLine>, Error> {
    let named = || lines.iter().filter_map(|Object(line)| Some(&line.sale.as_ref()?.as_ref()?.0));
    if !(1..=MAX_LINES).contains(&lines.len()) {
        return Err(Error::invalid(format!("lines must have 1 to {MAX_LINES} entries")));
    } else if lines.len() > MAX_SALES_IN_CART && named().collect::<HashSet<_>>().len() > MAX_SALES_IN_CART {
        return Err(Error::invalid(format!("lines must name at most {MAX_SALES_IN_CART} sales")));
    }
    let lines = lines.into_iter().map(|Object(line)| batches::CartLine {
        sku: line.sku.0,
        other_sale: line.sale.map(|sale| sale.map(|sale| sale.0)).filter(|sale| sale != own_sale),
        location: line.location.map(|location| location.0),
        quantity: line.quantity.map_or(1, |quantity| quantity.0 as i32),
    });
    let mut lines: Vec<_> = lines.collect();
    lines.sort_by(|a, b| {
        let [a, b] = [a, b].map(|line| (&line.sku, &line.other_sale, line.location.is_none(), &line.location));
        a.cmp(&b)
    });
    Ok(lines)
}
