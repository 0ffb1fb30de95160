//! The routes of reservations. Each file has the name of its counterpart in `sql/reservations/`.

mod after_payment;
mod change_hold;
mod confirm;
mod find;
mod payments;
mod release;
mod reserve;

use serde_json::{Value, json};

use self::change_hold::{amend, extend};
use self::confirm::confirm;
use self::find::{list, read};
use self::release::{release, release_all};
use self::reserve::reserve;
use crate::http::openapi::{self, Route, get, post, put};

const STOCK_RULES: &[&str] =
    &["unknown_item", "unknown_location", "sale_not_started", "sale_paused", "sale_ended", "limit_reached", "sold_out"];

pub fn routes() -> Vec<Route> {
    let operations = [
        post("/v1/reservations", reserve, "reserve", "Hold a cart")
            .about(
                "Holds all of the lines or none, and answers after the commit. The checks run in this order: replay, \
                 proof of work, a blocked buyer, unknown names, the sale's state, the buyer's limit, stock.\n\n\
                 With a buyer token, the answer's `id` is a hash of the one that was sent.",
            )
            .example(json!({"id": "order-1", "buyer": "u-7", "sale": "drop", "lines": [{"sku": "SHOE-42"}]}))
            .status(
                201,
                "Created. A replay has the reservation as it is now, so check `state`: it may have been released.",
            )
            .also(202, "It is queued. A replay has the reservation as it is now.")
            .answer_example(202, example_with("queued", json!({"position": 12, "expires_at": null})))
            .refuses(&["idempotency_key_required", "unknown_sale"])
            .refuses(&["proof_required", "proof_invalid", "proof_expired", "proof_used"])
            .refuses(STOCK_RULES),
        get("/v1/reservations", list, "list_reservations", "List reservations").about(
            "With `sale` or `state=held`, and neither `buyer` nor `payment`, by time of creation and then by id. \
                 Otherwise by id. A buyer token lists its buyer's own in its sale, by id.",
        ),
        get("/v1/reservations/{id}", read, "get_reservation", "Read a reservation")
            .about("To a buyer token, any but its buyer's own in its sale is `not_found`."),
        post("/v1/reservations/{id}/confirm", confirm, "confirm", "Mark a reservation as paid")
            .about(
                "Past the deadline, it takes the units afresh where stock and the limit allow, and the buyer is not \
                 blocked. After a sale's end, it takes at most the units that the sale handed back.\n\n\
                 A `payment` that gets `expired`, `wrong_state`, `duplicate_payment`, or `forbidden` with \
                 `buyer_blocked`, is recorded as unmatched: someone is owed money. One that gets `stale_version` \
                 is unmatched once the hold is over without it. One that gets `not_found` is listed apart.\n\n\
                 An order that was confirmed without a payment takes the first that is named.",
            )
            .example(json!({"payment": "pay-93"}))
            .answer_example(200, example_with("confirmed", json!({"version": 2, "payment": "pay-93"})))
            .refuses(&["expired", "wrong_state", "duplicate_payment", "stale_version"]),
        post("/v1/reservations/{id}/release", release, "release", "Give a reservation up")
            .about(
                "Its units, or its place in the queue, and its share of the buyer's limit come back, for good. \
                 A confirmed one is refunded instead.",
            )
            .example(json!({"reason": "the cart was emptied"}))
            .answer_example(200, example_with("released", json!({"version": 2})))
            .refuses(&["wrong_state"]),
        post("/v1/reservations/{id}/extend", extend, "extend", "Move a hold's deadline later")
            .example(json!({"expires_at": "2027-03-01T10:30:00+08:00"}))
            .refuses(&["expired", "wrong_state"]),
        put("/v1/reservations/{id}/lines", amend, "amend", "Change a held cart")
            .about(
                "In one step. Refused, it keeps the old lines. It takes no fresh units, at any location, from a sale \
                 that is not open, of a stopped item, or for a blocked buyer. Limits apply only if an item grows. \
                 With an `Idempotency-Key`, a late repeat does not undo a newer change.",
            )
            .example(json!({"lines": [{"sku": "SHOE-43"}], "expected_version": 1}))
            .refuses(&["expired", "wrong_state", "stale_version"])
            .refuses(STOCK_RULES),
        post("/v1/releases", release_all, "release_all", "Release the holds of a sale or a buyer")
            .about("Up to 10,000 in a call. Name a sale, a buyer or both.")
            .example(json!({"sale": "drop", "reason": "wrong price"}))
            .refuses(&["unknown_sale"]),
    ];
    openapi::tagged("Reservations", operations)
        .into_iter()
        .chain(after_payment::routes())
        .chain(payments::routes())
        .collect()
}

fn example_with(state: &str, fields: Value) -> Value {
    let mut reservation = crate::store::reservation::example(state);
    fields.as_object().into_iter().flatten().for_each(|(name, value)| reservation[name] = value.clone());
    reservation
}
