//! Plays the feed back against the stock that the manager booked, and holds the end against the figures.

use std::collections::{BTreeMap, HashMap};

use super::{Check, Rule, Whole};
use crate::catalog::{COMPONENTS, COUNTED, FIRST_DROP, KIT, POPULAR, SCARCE};
use crate::history::{Change, DEPOT, Figures, Item, Line, Lines, Location, State, Step, View, Way};

pub const CHECKS: &[Check<Whole>] = &[
    Check {
        rule: Rule::Oversold,
        find: sale_oversold,
        // With one unit less in each drop, it also shows that some drop sold out.
        plant: |whole| {
            whole.catalog.drop_units -= 1;
            Some(())
        },
    },
    Check {
        rule: Rule::Oversold,
        find: sale_oversold,
        // As if every late payment had found a unit, as it did in ordinary stock in version 0.1.0.
        plant: |whole| {
            let lapsed = whole.reservations.iter().filter(|view| view.state == State::Expired);
            for view in lapsed.copied().collect::<Vec<_>>() {
                whole.append(View { state: State::Confirmed, ..view });
            }
            Some(())
        },
    },
    Check {
        rule: Rule::Oversold,
        find: |whole| Shelves::after(whole).overdrawn,
        // The units were there, but at the other location.
        plant: |whole| {
            let to_depot =
                whole.bookings.iter_mut().filter(|booking| booking.item == SCARCE && booking.location == DEPOT);
            to_depot.for_each(|booking| booking.location = 0);
            Some(())
        },
    },
    Check {
        rule: Rule::Oversold,
        find: |whole| Shelves::after(whole).overdrawn,
        // A kit takes a component that a count has found missing.
        plant: |whole| {
            whole.bookings.iter_mut().rfind(|booking| booking.item == COUNTED)?.units = 0;
            let view = *whole.reservations.iter().find(|view| view.state == State::Released)?;
            whole.append(View { state: State::Held, lines: Lines::of(&[Line::ordinary(KIT, 1)]), ..view });
            Some(())
        },
    },
    Check {
        rule: Rule::BooksDisagree,
        find: |whole| Shelves::after(whole).miscounted,
        plant: |whole| {
            whole.bookings.iter_mut().find(|booking| booking.way == Way::Import)?.units += 1;
            Some(())
        },
    },
    Check {
        rule: Rule::Stranded,
        find: units_astray,
        plant: |whole| {
            let figures = whole.stock.get_mut(&(FIRST_DROP, 0))?;
            (figures.available, figures.held) = (figures.available - 1, figures.held + 1);
            Some(())
        },
    },
    Check {
        rule: Rule::BooksDisagree,
        find: |whole| {
            let (at, figures) = whole.stock.iter().find(|(at, figures)| whole.ledger.get(at) != Some(figures))?;
            Some(format!("{} has {figures:?}, and its ledger {:?}", name(*at), whole.ledger.get(at)))
        },
        plant: |whole| {
            whole.ledger.get_mut(&(POPULAR, 0))?.committed += 1;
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

fn name((item, location): (Item, Location)) -> String {
    format!("SKU-{item} at location {location}")
}

/// The lines that have units, each with its state, and with -1 where it is replaced, else 1.
pub fn signed_lines<'a>(before: Option<&'a View>, after: &'a View) -> impl Iterator<Item = (State, Line, i64)> {
    let views = before.map(|view| (view, -1)).into_iter().chain([(after, 1)]);
    views
        .filter(|(view, _)| matches!(view.state, State::Held | State::Confirmed))
        .flat_map(|(view, sign)| view.lines.iter().map(move |line| (view.state, line, sign)))
}

/// Orders count against their sale's quantity even where they are paid after its end.
fn sale_oversold(whole: &Whole) -> Option<String> {
    let mut taken: HashMap<Item, i64> = HashMap::new();
    for (event, before) in whole.replay() {
        let Change::Reservation(Step { view, .. }) = &event.change else { continue };
        for (_, Line { item, units, .. }, sign) in signed_lines(before, view).filter(|(_, line, _)| line.is_in_sale) {
            let (taken, there) = (taken.entry(item).or_default(), whole.catalog.sale_units(item));
            *taken += sign * units.kept();
            if *taken > there {
                return Some(format!("at event {}, {taken} of a sale's {there} SKU-{item} are taken", event.position));
            }
        }
    }
    None
}

#[derive(Clone, Copy, Default)]
struct Shelf {
    on_hand: i64,
    /// Held or paid for, and not yet shipped.
    promised: i64,
}

/// Each item at each location, by the checker's own sums.
#[derive(Default)]
struct Shelves {
    all: BTreeMap<(Item, Location), Shelf>,
    overdrawn: Option<String>,
    miscounted: Option<String>,
}

impl Shelves {
    fn after(whole: &Whole) -> Self {
        let mut shelves = Self::default();
        for (event, before) in whole.replay() {
            match &event.change {
                Change::Booked { number, on_hand } => shelves.book(whole, *number, *on_hand),
                Change::Reservation(Step { view, .. }) => shelves.advance(before, view, event.position),
                _ => {}
            }
        }
        shelves
    }

    fn book(&mut self, whole: &Whole, number: usize, announced: i64) {
        let Some(booking) = whole.bookings.get(number) else { return };
        let at = (booking.item, booking.location);
        let on_hand = &mut self.all.entry(at).or_default().on_hand;
        *on_hand = booking.units + if booking.way == Way::Delivery { *on_hand } else { 0 };
        if *on_hand != announced {
            self.miscounted.get_or_insert(format!("booking-{number} left {announced} of {}, not {on_hand}", name(at)));
        }
    }

    /// A count may take promised units away. Nothing more may be promised then.
    fn advance(&mut self, before: Option<&View>, view: &View, position: usize) {
        let mut promised: Vec<((Item, Location), i64)> = Vec::new();
        for (_, Line { item, location, units, .. }, sign) in signed_lines(before, view) {
            let itself = [(item, 1)];
            for &(item, each) in if item == KIT { &COMPONENTS[..] } else { &itself } {
                let shelf = self.all.entry((item, location)).or_default();
                promised.push(((item, location), shelf.promised));
                shelf.promised += sign * each * i64::from(units.quantity - units.refunded - units.shipped);
                shelf.on_hand -= sign * each * i64::from(units.shipped - units.returned);
            }
        }
        promised.sort_by_key(|(at, _)| *at);
        promised.dedup_by_key(|(at, _)| *at);
        for (at, formerly) in promised {
            let Shelf { on_hand, promised } = self.all[&at];
            if promised > formerly.max(on_hand) || on_hand < 0 {
                let detail = format!("at event {position}, {promised} of {on_hand} {} are promised", name(at));
                self.overdrawn.get_or_insert(detail);
            }
        }
    }
}

/// In the end no sale is open, so every unit is paid for, shipped or back on the shelf.
fn units_astray(whole: &Whole) -> Option<String> {
    Shelves::after(whole).all.into_iter().find_map(|(at, Shelf { on_hand, promised })| {
        let expected = Figures { on_hand, available: on_hand - promised, committed: promised, ..Figures::default() };
        let stored = whole.stock.get(&at);
        (stored != Some(&expected)).then(|| format!("{} should have {expected:?}, and has {stored:?}", name(at)))
    })
}
