//! Plays the feed back against each buyer's limits, and each code's uses.

use std::collections::HashMap;

use super::{Check, Rule, Whole};
use crate::catalog::{Catalog, DAILY_LIMIT, MODES, Mode, POPULAR, USES_OF_A_CODE, limit_per_buyer, mode, nth_drop};
use crate::history::{Change, Item, Line, Lines, State, Step, View};

const PRESALE: Item = nth_drop(MODES.len() - 1);

pub const CHECKS: &[Check<Whole>] = &[
    Check {
        rule: Rule::LimitPassed,
        find: |whole| passed(whole, |share| matches!(share, Share::OfSale { .. })),
        plant: |whole| plant(whole, [(0, Line::of_sale(POPULAR, 2)), (0, Line::of_sale(POPULAR, 1))]),
    },
    Check {
        rule: Rule::LimitPassed,
        find: |whole| passed(whole, |share| matches!(share, Share::OfSale { .. })),
        plant: |whole| plant(whole, [(0, Line::of_sale(PRESALE, 1)), (0, Line::of_sale(PRESALE + 1, 1))]),
    },
    Check {
        rule: Rule::LimitPassed,
        find: |whole| passed(whole, |share| matches!(share, Share::OfDay { .. })),
        plant: |whole| plant(whole, [0, 1, 2].map(|later| (0, Line::of_sale(PRESALE + 2 * later, 1)))),
    },
    Check {
        rule: Rule::LimitPassed,
        find: |whole| passed(whole, |share| matches!(share, Share::OfCode { .. })),
        plant: |whole| plant(whole, [0, 1, 2].map(|buyer| (buyer, Line::of_sale(PRESALE, 1)))),
    },
];

/// New holds that all bring one code, for buyers that the run did not have.
fn plant<const N: usize>(whole: &mut Whole, holds: [(u32, Line); N]) -> Option<()> {
    let last = *whole.reservations.iter().max_by_key(|view| view.order)?;
    for (index, (buyer, line)) in (1..).zip(holds) {
        let order = last.order + index * whole.catalog.drop_units as u32;
        whole.append(View { order, buyer: u32::MAX - buyer, state: State::Held, lines: Lines::of(&[line]), ..last });
    }
    Some(())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(clippy::enum_variant_names, reason = "they read as phrases")]
enum Share {
    /// A drop's limit is that of the group of its sizes.
    OfSale {
        sale: Item,
        buyer: u32,
    },
    OfDay {
        buyer: u32,
    },
    OfCode {
        sale: Item,
        code: u32,
    },
}

impl Share {
    fn most(self) -> i64 {
        match self {
            Self::OfSale { sale, .. } => limit_per_buyer(sale),
            Self::OfDay { .. } => DAILY_LIMIT,
            Self::OfCode { .. } => USES_OF_A_CODE,
        }
    }
}

/// A place in a queue counts, and a refund gives nothing back. No cart has more than a unit of a presale.
fn shares(catalog: Catalog, &View { order, state, buyer, lines, .. }: &View) -> impl Iterator<Item = (Share, i64)> {
    let counted = lines.iter().filter(move |_| matches!(state, State::Queued | State::Held | State::Confirmed));
    counted.filter_map(|line| Some((line.sale()?, i64::from(line.units.quantity)))).flat_map(move |(sale, units)| {
        let of_day = catalog.is_under_daily_limit(sale).then_some(Share::OfDay { buyer });
        let of_code = (mode(sale) == Mode::Presale).then(|| Share::OfCode { sale, code: catalog.code(order) });
        [Some(Share::OfSale { sale, buyer }), of_day, of_code].into_iter().flatten().map(move |share| (share, units))
    })
}

fn passed(whole: &Whole, is_wanted: fn(&Share) -> bool) -> Option<String> {
    let mut used: HashMap<Share, i64> = HashMap::new();
    let wanted = |view| shares(whole.catalog, view).filter(|(share, _)| is_wanted(share));
    for (event, before) in whole.replay() {
        let Change::Reservation(Step { view, .. }) = &event.change else { continue };
        let freed = before.into_iter().flat_map(wanted).map(|(share, units)| (share, -units));
        for (share, units) in freed.chain(wanted(view)) {
            let used = used.entry(share).or_default();
            *used += units;
            if *used > share.most() {
                return Some(format!("at event {}, {share:?} is {used}", event.position));
            }
        }
    }
    None
}
