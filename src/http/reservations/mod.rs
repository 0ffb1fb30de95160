//! The routes of reservations. Each file has the name of its counterpart in `sql/reservations/`.

mod adopt;
mod after_payment;
mod change_hold;
mod confirm;
mod find;
mod payments;
mod release;
mod reserve;

use serde_json::{Value, json};

use self::adopt::adopt;
use self::change_hold::{amend, extend};
use self::confirm::confirm;
use self::find::{list, read};
use self::release::{release, release_all};
use self::reserve::reserve;
use crate::http::openapi::{self, Route, get, post, put};

const STOCK_RULES: &[&str] = &[
    "unknown_item",
    "unknown_sale",
    "unknown_location",
    "sale_not_started",
    "sale_paused",
    "sale_ended",
    "limit_reached",
    "sold_out",
];
const CODE_RULES: &[&str] = &["code_required", "code_invalid", "code_used_up"];

pub fn routes() -> Vec<Route> {
    let operations = [
        post("/v1/reservations", reserve, "reserve", "Hold a cart")
            .about(
                "Holds all of the lines or none, and answers after the commit. The checks run in this order: replay, \
                 proof of work, a blocked buyer, unknown names, its sales' states, the code, the buyer's limits, stock.\n\n\
                 With a buyer token, the answer's `id` is a hash of the one that was sent.",
            )
            .example(json!({"id": "order-1", "buyer": "u-7", "sale": "drop", "lines": [{"sku": "SHOE-42"}]}))
            .status(
                201,
                "Created. A replay has the reservation as it is now, so check `state`: it may have been released.",
            )
            .also(202, "It is queued. A replay has the reservation as it is now.")
            .answer_example(202, example_with("queued", json!({"position": 12, "expires_at": null})))
            .refuses(&["idempotency_key_required", "wrong_state"])
            .refuses(&["proof_required", "proof_invalid", "proof_expired", "proof_used"])
            .refuses(STOCK_RULES)
            .refuses(CODE_RULES),
        get("/v1/reservations", list, "list_reservations", "List reservations").about(
            "By time of creation with `sku`, `since`, `until` or `newest_first`, and with `sale` or `state=held` but \
             neither `buyer` nor `payment`. Otherwise by id. A buyer token lists its buyer's own in its sale.",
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
                 A line of a queue or a draw that it has not won is `wrong_state`. \
                 With an `Idempotency-Key`, a late repeat does not undo a newer change.",
            )
            .example(json!({"lines": [{"sku": "SHOE-43"}], "expected_version": 1}))
            .refuses(&["expired", "wrong_state", "stale_version"])
            .refuses(STOCK_RULES)
            .refuses(CODE_RULES),
        post("/v1/releases", release_all, "release_all", "Release the holds of a sale, a buyer or an item")
            .about("Up to 10,000 in a call. Name a sale, a buyer, a `sku`, or several of these. A cart is released whole.")
            .example(json!({"sale": "drop", "reason": "wrong price"}))
            .refuses(&["unknown_sale", "unknown_item"]),
        post("/v1/adoptions", adopt, "adopt", "Bring orders over from another system")
            .about(
                "All or none. They take real units and count against limits, and no window, pause, block or limit \
                 refuses them. A repeat changes nothing. Each emits `reservation.adopted`, and no `reservation.held` \
                 or `reservation.confirmed`. A refusal names the order's `id`.",
            )
            .example(json!({"reservations": [{
                "id": "order-9", "buyer": "u-9", "sale": "drop", "lines": [{"sku": "SHOE-42"}], "state": "confirmed",
                "created_at": "2026-03-01T02:00:07Z", "payment": "pay-9"
            }]}))
            .refuses(&["unknown_item", "unknown_sale", "unknown_location", "sold_out"])
            .refuses(&["idempotency_conflict", "wrong_state"]),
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
