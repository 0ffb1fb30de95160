//! Every limit in docs/limits.md, at its value and just past it. The values come from that page.

mod calls;
mod case;
mod counts;
pub mod elsewhere;
mod files;
mod page;
mod shortened;
mod texts;
mod values;
mod wire;

use std::collections::BTreeSet;

#[test]
fn every_row_of_the_page_has_a_case() {
    let tables = [texts::cases(), values::cases(), counts::cases(), files::cases()];
    let mut covered: BTreeSet<&str> = tables.iter().flatten().map(|case| case.limit).collect();
    covered.extend(elsewhere::limits().chain(wire::LIMITS).chain(shortened::LIMITS).chain([files::AT_ONCE]));
    let stated: BTreeSet<&str> = page::rows().map(|row| row.limit).collect();
    let unpaired: Vec<_> = stated.symmetric_difference(&covered).collect();
    assert!(unpaired.is_empty(), "only in docs/limits.md, or only in the tests: {unpaired:#?}");
}
