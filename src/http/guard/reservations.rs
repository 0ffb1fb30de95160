//! What buyer tokens and proofs of work add to a reserve and to a release.

use sha2::{Digest, Sha256};

use super::tokens::Buyer;
use super::{Caller, proofs};
use crate::http::App;
use crate::store::Error;
use crate::store::batches::{Outcome, Releases, Reserve};
use crate::store::buyers::{OwnRelease, OwnReleases};

/// A buyer's cart weighs on a batch that the whole crowd shares.
const MAX_LINES: usize = 100;

/// Makes a token's request its buyer's own, and spends the proof of work.
pub async fn authorize_reserve(
    app: &App,
    caller: &Caller,
    request: &mut Reserve,
    proof: Option<String>,
) -> Result<(), Error> {
    match caller.token() {
        Some(buyer) => bind_to_buyer(buyer, request)?,
        None if proof.is_none() => return Ok(()),
        None => {}
    }
    let sale = request.cart.sale.as_deref();
    let sale = sale.ok_or_else(|| Error::invalid("a proof is for a sale, and this request names none"))?;
    // Boxed, since every reserve's future would have room for it.
    Box::pin(proofs::spend(&app.guard, caller.actor(), sale, request, proof)).await
}

fn bind_to_buyer(buyer: &Buyer, request: &mut Reserve) -> Result<(), Error> {
    if request.cart.lines.len() > MAX_LINES {
        return Err(Error::invalid(format!("with a buyer token, lines must have 1 to {MAX_LINES} entries")));
    }
    request.identities.clone_from(&buyer.identities);
    // A hash, so that no id which a browser can choose is anyone else's. Names have no NUL.
    let scoped = [&*buyer.actor.shop, &buyer.sale, &buyer.name, &request.id].join("\0");
    request.id = format!("b-{}", hex::encode(&Sha256::digest(scoped)[..16]));
    Ok(())
}

pub async fn release(app: &App, caller: Caller, id: String, reason: Option<String>) -> Outcome {
    match caller {
        Caller::Key(actor) => app.releases.submit(Releases { actor, reason }, id).await,
        Caller::Buyer(buyer) => {
            let request = OwnRelease { id, buyer: buyer.name.clone(), sale: buyer.sale.clone() };
            app.guard.releases.submit(OwnReleases(buyer.actor.clone()), request).await
        }
    }
}
