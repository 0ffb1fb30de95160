//! Holds an order's events against each other, and against what is stored.

use super::story::repeated;
use super::{Check, Rule, Story};
use crate::catalog::substitute;
use crate::history::State::{self, Confirmed, Expired, Held, Queued, Rejected, Released};
use crate::history::{DEPOT, Line, Step, Verb};

pub const CHECKS: &[Check<Story>] = &[
    Check {
        rule: Rule::Lost,
        find: |story| {
            let last = story.steps.iter().map(|step| step.view).max_by_key(|view| view.version)?;
            let is_kept = story.stored.is_some_and(|stored| stored == last || stored.version > last.version);
            (!is_kept).then(|| format!("version {} is not what the database has", last.version))
        },
        plant: |story| story.stored.take().map(drop),
    },
    Check {
        rule: Rule::Lost,
        find: |story| {
            let pair = story.steps.windows(2).find(|pair| !may_follow(pair[0].view.state, pair[1].view.state))?;
            Some(format!("it went from {:?} to {:?}", pair[0].view.state, pair[1].view.state))
        },
        plant: |story| {
            let mut undone = *story.steps.last().filter(|step| step.view.state == Confirmed)?;
            undone.view.state = Expired;
            story.steps.push(undone);
            Some(())
        },
    },
    Check {
        rule: Rule::Lost,
        find: |story| {
            // The clock may go back between an expiry and its event.
            let is_early = |Step { view, micros, .. }: &Step| {
                view.state == Expired && (view.created_micros..view.expires_micros.unwrap_or(0)).contains(micros)
            };
            story.steps.iter().any(is_early).then(|| "it expired early".into())
        },
        plant: |story| {
            let step = story.steps.iter_mut().find(|step| step.view.state == Expired)?;
            step.micros = step.view.created_micros;
            Some(())
        },
    },
    Check {
        rule: Rule::Lost,
        find: deadline_moved,
        plant: |story| {
            *story.steps.get_mut(1).filter(|step| step.view.state == Expired)?.view.expires_micros.as_mut()? -= 1;
            Some(())
        },
    },
    Check {
        rule: Rule::Doubled,
        find: |story| {
            repeated(story.steps.iter().filter_map(|step| step.cause)).map(|verb| format!("{verb:?} took effect twice"))
        },
        plant: |story| {
            let mut again = *story.steps.last().filter(|step| matches!(step.cause, Some(Verb::Refund(_))))?;
            again.view.version += 1;
            story.steps.push(again);
            Some(())
        },
    },
    Check {
        rule: Rule::WrongLines,
        find: lines_unasked,
        // Half of a cart that mixes a sale and ordinary stock.
        plant: |story| {
            let lines = &mut story.steps.first_mut()?.view.lines.0;
            (lines[0].is_in_sale != lines[1].is_in_sale && lines[1].units.quantity > 0)
                .then(|| lines[1] = Line::default())
        },
    },
    Check { rule: Rule::WrongLines, find: lines_unasked, plant: |story| undo(story, Verb::Amend) },
    Check { rule: Rule::WrongLines, find: lines_unasked, plant: |story| undo(story, Verb::Ship(0)) },
    Check { rule: Rule::WrongLines, find: lines_unasked, plant: |story| undo(story, Verb::Return(0)) },
    Check { rule: Rule::WrongLines, find: lines_unasked, plant: |story| undo(story, Verb::Exchange) },
    Check {
        rule: Rule::WrongLines,
        find: lines_unasked,
        plant: |story| {
            story.steps.first_mut()?.view.lines.0.iter_mut().for_each(|line| line.location = 0);
            (story.cart.first_line().location == DEPOT).then_some(())
        },
    },
    Check {
        rule: Rule::Stranded,
        find: |story| {
            story.stored.filter(|v| matches!(v.state, Held | Queued)).map(|v| format!("it is still {:?}", v.state))
        },
        plant: |story| {
            story.stored.as_mut()?.state = Held;
            Some(())
        },
    },
    Check {
        rule: Rule::EventMissing,
        find: |story| {
            let has_event = |version: &u16| story.steps.iter().any(|step| step.view.version == *version);
            (1..=story.stored?.version).find(|version| !has_event(version)).map(|n| format!("version {n} has no event"))
        },
        plant: |story| story.steps.pop().map(drop),
    },
    Check {
        rule: Rule::EventDoubled,
        find: |story| {
            let version = repeated(story.steps.iter().map(|step| step.view.version)).map(|n| format!("version {n}"));
            let payment = || repeated(story.unmatched.iter()).map(|n| format!("the unmatched payment {n}"));
            version.or_else(payment).map(|what| format!("{what} has two events"))
        },
        plant: |story| {
            story.steps.push(*story.steps.last()?);
            Some(())
        },
    },
    Check {
        rule: Rule::EventReordered,
        find: |story| (!story.steps.is_sorted_by_key(|step| step.view.version)).then(|| "its versions go back".into()),
        plant: |story| (story.steps.len() > 1).then(|| story.steps.swap(0, 1)),
    },
];

fn may_follow(before: State, after: State) -> bool {
    matches!(
        (before, after),
        (Queued, Held | Released | Rejected)
            | (Held, Held | Confirmed | Released | Expired)
            | (Expired, Confirmed | Released)
            | (Confirmed, Confirmed)
    )
}

/// No client extends a hold, so it keeps the deadline that it was given.
fn deadline_moved(story: &Story) -> Option<String> {
    let mut since_held = story.steps.iter().skip_while(|step| step.view.state != Held);
    let Step { view: held, micros, .. } = since_held.next()?;
    // The clock may have gone back while it waited.
    let due = held.created_micros.min(*micros - 500_000) + i64::from(story.cart.hold_seconds) * 1_000_000;
    let has_moved = since_held.any(|step| step.view.expires_micros != held.expires_micros);
    (held.expires_micros < Some(due) || has_moved).then(|| "its deadline is not the one that was asked for".into())
}

/// Each version has the lines of the one before, changed as its request asked and no further.
fn lines_unasked(story: &Story) -> Option<String> {
    let (cart, first) = (story.cart, story.cart.first_line().item);
    let (mut asked, mut totals) = (cart.lines, cart.lines.totals());
    story.steps.iter().find_map(|Step { view, cause, .. }| {
        let units = totals.entry(first).or_default();
        match cause {
            Some(Verb::Amend) => (asked, totals) = (cart.amended, cart.amended.totals()),
            Some(Verb::Refund(_)) => units.refunded += 1,
            Some(Verb::Ship(_)) => units.shipped += 1,
            Some(Verb::Return(_)) => units.returned += 1,
            Some(Verb::Exchange) => {
                units.quantity = units.quantity.saturating_sub(1);
                totals.entry(substitute(first)).or_default().quantity += 1;
            }
            _ => {}
        }
        totals.retain(|_, units| units.quantity > 0);
        let is_as_asked = |line: Line| {
            let is_from = |asked: Line| asked.is_in_sale == line.is_in_sale && asked.location <= line.location;
            asked.iter().filter(|asked| asked.item == line.item).all(is_from)
        };
        let is_right = view.lines.totals() == totals && view.lines.iter().all(is_as_asked);
        (!is_right).then(|| format!("version {} has other lines than were asked for", view.version))
    })
}

/// Plants a request that has an event and no effect.
fn undo(story: &mut Story, verb: Verb) -> Option<()> {
    let index = story.steps.iter().position(|step| step.cause == Some(verb))?;
    let before = story.steps[index - 1].view.lines;
    (before.totals() != story.steps[index].view.lines.totals()).then(|| story.steps[index].view.lines = before)
}
