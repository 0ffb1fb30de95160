//! What buyer tokens and proofs of work add to a reserve and to a release.

use sha2::{Digest, Sha256};

use super::tokens::Buyer;
use super::{Caller, Guard, proofs};
use crate::http::App;
use crate::store::Error;
use crate::store::batches::{Outcome, Releases, Reserve};
use crate::store::buyers::{OwnRelease, OwnReleases};

/// A buyer's cart weighs on a batch that the whole crowd shares.
const MAX_LINES: usize = 100;

/// A token's request with a code. It counts as a wrong guess from the start, so that many at once get no further.
#[must_use]
pub struct Guess<'a>(Option<(&'a Guard, &'a Buyer)>);

impl Guess<'_> {
    pub fn settle(self, outcome: Outcome) -> Outcome {
        let is_wrong = matches!(&outcome, Err(Error::Refused(refusal)) if refusal.code == "code_invalid");
        if let Some((guard, buyer)) = self.0.filter(|_| !is_wrong) {
            guard.wrong_codes.give_back((&buyer.actor.shop, &buyer.name));
        }
        outcome
    }
}

/// Makes a token's request its buyer's own, and spends the proof of work.
pub async fn authorize_reserve<'a>(
    app: &'a App,
    caller: &'a Caller,
    request: &mut Reserve,
    proof: Option<String>,
) -> Result<Guess<'a>, Error> {
    match caller.token() {
        Some(buyer) => bind_to_buyer(buyer, request)?,
        None if proof.is_none() => return Ok(Guess(None)),
        None => {}
    }
    let sale = request.cart.sale.as_deref();
    let sale = sale.ok_or_else(|| Error::invalid("a proof is for a sale, and this request names none"))?;
    // Boxed, since every reserve's future would have room for it.
    Box::pin(proofs::spend(&app.guard, caller.actor(), sale, request, proof)).await?;
    let guesser = caller.token().filter(|_| request.code.is_some());
    if let Some(buyer) = guesser {
        app.guard.wrong_codes.take((&buyer.actor.shop, &buyer.name))?;
    }
    Ok(Guess(guesser.map(|buyer| (&app.guard, buyer))))
}

fn bind_to_buyer(buyer: &Buyer, request: &mut Reserve) -> Result<(), Error> {
    if request.cart.lines.len() > MAX_LINES {
        return Err(Error::invalid(format!("with a buyer token, lines must have 1 to {MAX_LINES} entries")));
    } else if request.cart.lines.iter().any(|line| line.other_sale.is_some()) {
        return Err(Error::refusal("forbidden", "a buyer token takes only lines of its own sale"));
    }
    request.identities.clone_from(&buyer.identities);
    // A hash, so that no id which a browser can choose is anyone else's. Names have no NUL.
    let scoped = [&*buyer.actor.shop, &buyer.sale, &buyer.name, &request.id].join("\0");
    request.id = format!("b-{}", hex::encode(&Sha256::digest(scoped)[..16]));
    Ok(())
}

pub async fn release(app: &App, caller: Caller, id: String, reason: Option<String>, remember: bool) -> Outcome {
    match caller {
        Caller::Key(actor) => app.releases.submit(Releases { actor, reason, remember }, id).await,
        Caller::Buyer(buyer) => {
            let request = OwnRelease { id, buyer: buyer.name.clone(), sale: buyer.sale.clone() };
            app.guard.releases.submit(OwnReleases(buyer.actor.clone()), request).await
        }
    }
}
