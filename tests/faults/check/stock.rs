//! Plays the feed back against the stock that the manager brought in, and holds the end against the figures.

use std::collections::{BTreeMap, HashMap};

use super::{Check, Rule, Whole};
use crate::catalog::{FIRST_DROP, POPULAR, limit_per_buyer};
use crate::history::{Change, Figures, Item, State, Step, View};

pub const CHECKS: &[Check<Whole>] = &[
    Check {
        rule: Rule::Oversold,
        find: oversold,
        // With one unit less in each drop, it also shows that some drop sold out.
        plant: |whole| {
            whole.catalog.drop_units -= 1;
            Some(())
        },
    },
    Check {
        rule: Rule::LimitPassed,
        find: limit_passed,
        plant: |whole| {
            let steps = whole.feed.iter_mut().filter_map(|event| match &mut event.change {
                Change::Reservation(step) => Some(step),
                _ => None,
            });
            let mut paid =
                steps.filter(|step| step.view.state == State::Confirmed && step.view.terms.sale == Some(POPULAR));
            let mut full = paid.by_ref().filter(|step| step.view.terms.lines[0].units == 2);
            let buyer = full.next()?.view.terms.buyer;
            full.find(|step| step.view.terms.buyer != buyer)?.view.terms.buyer = buyer;
            Some(())
        },
    },
    Check {
        rule: Rule::Stranded,
        find: units_astray,
        plant: |whole| {
            let figures = whole.stock.get_mut(&FIRST_DROP)?;
            (figures.available, figures.held) = (figures.available - 1, figures.held + 1);
            Some(())
        },
    },
    Check {
        rule: Rule::BooksDisagree,
        find: |whole| {
            let (item, figures) = whole.stock.iter().find(|(item, figures)| whole.ledger.get(item) != Some(figures))?;
            Some(format!("SKU-{item} has {figures:?}, and its ledger {:?}", whole.ledger.get(item)))
        },
        plant: |whole| {
            whole.ledger.get_mut(&POPULAR)?.committed += 1;
            Some(())
        },
    },
    Check {
        rule: Rule::BooksDisagree,
        find: |whole| whole.findings.first().map(|finding| format!("the audit finds {finding}")),
        plant: |whole| {
            whole.findings.push("a planted finding".into());
            Some(())
        },
    },
];

/// The units that a reservation keeps from everyone else, line by line.
fn taken(view: &View) -> [(Item, i64); 2] {
    let [first, second] = view.terms.lines;
    let counts = i64::from(matches!(view.state, State::Held | State::Confirmed));
    [
        (first.item, counts * (i64::from(first.units) - i64::from(view.refunded))),
        (second.item, counts * i64::from(second.units)),
    ]
}

/// The latest view of each reservation, at some point of the feed.
#[derive(Default)]
struct Latest(Vec<Option<View>>);

impl Latest {
    /// Answers the view that it replaces.
    fn advance(&mut self, view: View) -> Option<View> {
        let order = view.order as usize;
        self.0.resize(self.0.len().max(order + 1), None);
        self.0[order].replace(view)
    }
}

#[derive(Clone, Default)]
struct Supply {
    delivered: i64,
    taken: i64,
}

fn oversold(whole: &Whole) -> Option<String> {
    let mut supplies = vec![Supply::default(); usize::from(Item::MAX) + 1];
    let mut latest = Latest::default();
    for event in &whole.feed {
        match event.change {
            Change::Delivered(number) => {
                if let Some(delivery) = whole.deliveries.get(number) {
                    supplies[usize::from(delivery.item)].delivered += delivery.units;
                }
            }
            Change::Reservation(Step { view, .. }) => {
                for (item, units) in latest.advance(view).iter().flat_map(taken) {
                    supplies[usize::from(item)].taken -= units;
                }
                for (item, units) in taken(&view) {
                    let supply = &mut supplies[usize::from(item)];
                    supply.taken += units;
                    // Orders count against their sale's quantity even where they are paid after its end.
                    let there = whole.catalog.sale_units(item).unwrap_or(supply.delivered);
                    if supply.taken > there {
                        return Some(format!(
                            "at event {}, {} of {there} SKU-{item} are taken",
                            event.position, supply.taken
                        ));
                    }
                }
            }
            _ => {}
        }
    }
    None
}

fn limit_passed(whole: &Whole) -> Option<String> {
    // A place in a queue counts, and a refund gives nothing back.
    let used = |view: View| match view.state {
        State::Queued | State::Held | State::Confirmed => i64::from(view.terms.lines[0].units),
        _ => 0,
    };
    let mut shares: HashMap<(Item, u32), i64> = HashMap::new();
    let mut latest = Latest::default();
    for event in &whole.feed {
        let Change::Reservation(Step { view, .. }) = event.change else { continue };
        let (Some(sale), buyer) = (view.terms.sale, view.terms.buyer) else { continue };
        let before = latest.advance(view).filter(|before| before.terms.buyer == buyer);
        let share = shares.entry((sale, buyer)).or_default();
        *share += used(view) - before.map_or(0, used);
        if *share > limit_per_buyer(sale) {
            return Some(format!("at event {}, buyer-{buyer} has {share} units of sale-{sale}", event.position));
        }
    }
    None
}

/// In the end no sale is open, so every unit is paid for or back on the shelf.
fn units_astray(whole: &Whole) -> Option<String> {
    let mut expected: BTreeMap<Item, Figures> = BTreeMap::new();
    for delivery in &whole.deliveries {
        let figures = expected.entry(delivery.item).or_default();
        figures.on_hand += delivery.units;
        figures.available += delivery.units;
    }
    for (item, units) in whole.reservations.iter().filter(|view| view.state == State::Confirmed).flat_map(taken) {
        let figures = expected.entry(item).or_default();
        figures.committed += units;
        figures.available -= units;
    }
    let (item, figures) = expected.iter().find(|(item, figures)| whole.stock.get(item) != Some(figures))?;
    Some(format!("SKU-{item} should have {figures:?}, and has {:?}", whole.stock.get(item)))
}
