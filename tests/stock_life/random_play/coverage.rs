//! The dice must not drift into games where nothing happens.

use std::collections::BTreeSet;

/// Each function, with the outcomes that it has had and the special cases that it has met.
pub type Seen = BTreeSet<(&'static str, &'static str)>;

const CARTS: &str = "two sales, a sale and ordinary stock, one SKU from two sources, a kit in a sale, \
                     a kit that lies apart, a shared component";
const OLD_TERMS: &str = "a redefined kit, metadata as it stood";
const LIMITS: &str = "a sale's limit, an item's limit, a group's limit, a named limit over several sales";
const SETTLEMENTS: &str = "a kit by its SKU, a line that names its source";

/// A confirm meets these cases only when it is late.
const REQUIRED: &[(&str, &[&str])] = &[
    ("reserve", &[CARTS, LIMITS, "an identity's limit, an identity's named limit, past an overdue hold"]),
    ("reserve", &["a code, a presale, a code that is ignored, a revoked code, sale_not_started"]),
    ("reserve", &["code_required, code_invalid, code_used_up, component_only, a kit that is not listed, wrong_state"]),
    ("amend", &[CARTS, OLD_TERMS, LIMITS, "a shorter hold, a code's use is taken, a code's use comes back"]),
    ("amend", &["no way round a queue"]),
    ("confirm", &[OLD_TERMS, "a sale and ordinary stock, a kit, a code, an ended sale, limit_reached, code_used_up"]),
    ("fulfill", &[SETTLEMENTS, "a redefined kit"]),
    ("refund", &[SETTLEMENTS, "a redefined kit, one SKU from two sources"]),
    ("take_return", &[SETTLEMENTS]),
    ("release", &["remembered, a code's use comes back"]),
    ("expire", &["a code's use comes back"]),
    ("adopt", &["held, confirmed, replayed, all or none, over a limit, an ended sale, a kit, a code"]),
    ("put_sale", &["planned, allocated, allocated short, withdrawn, offered again"]),
    ("reserve", &["at a till, a till's repeat, a till's payment that was refused before, a withdrawn item"]),
    ("exchange", &["two sales, a sale and ordinary stock, one SKU from two sources, a kit in a sale, a redefined kit"]),
    ("exchange", &[LIMITS, "a code, a code's use is taken, code_required, no way round a queue, after the end"]),
    ("exchange", &["gives up a kit, gives up units that are short, gives up a withdrawn item"]),
    ("exchange", &["of an order that is partly settled, replayed, sold_out, exceeds_purchase, wrong_state"]),
    ("take_return", &["restore_limit, unknown_item"]),
    ("restore_limit", &["ok, replayed"]),
    ("top_up", &["more, fewer, planned, insufficient_stock, sale_ended, wrong_state"]),
    ("refund", &["frees a withdrawn item"]),
    ("release_all", &["by SKU"]),
    ("delete_item", &["an item, a kit, units, an open order, a live sale, a component"]),
    ("delete_location", &["ok, units"]),
    ("delete_sale", &["with units, wrong_state"]),
    ("erase_buyer", &["with a purchase, an open order, a live sale"]),
];

pub fn check(seen: &Seen) {
    let mut missed = Vec::new();
    for (function, lists) in REQUIRED {
        let cases = lists.iter().flat_map(|list| list.split(", ")).map(|case| (*function, case));
        missed.extend(cases.filter(|case| !seen.contains(case)));
    }
    assert!(missed.is_empty(), "the dice never reached {missed:?}");
    let functions_with = |outcome| seen.iter().filter(|seen| seen.1 == outcome).count();
    assert!(functions_with("ok") >= 25 && functions_with("under shortfall") >= 12, "{seen:?}");
}
