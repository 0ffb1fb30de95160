//! Holds an order's events against each other, and against what is stored.

use super::story::repeated;
use super::{Check, Rule, Story};
use crate::history::State::{self, Confirmed, Expired, Held, Queued, Rejected, Released};
use crate::history::Verb;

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
        find: |story| story.steps.iter().any(|step| step.is_before_deadline).then(|| "it expired early".into()),
        plant: |story| {
            story.steps.iter_mut().find(|step| step.view.state == Expired)?.is_before_deadline = true;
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
        find: write_applied_twice,
        plant: |story| {
            let mut again = *story.steps.last().filter(|step| matches!(step.cause, Some(Verb::Refund(_))))?;
            (again.view.version, again.view.refunded) = (again.view.version + 1, again.view.refunded + 1);
            story.steps.push(again);
            Some(())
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
            | (Held, Confirmed | Released | Expired)
            | (Expired, Confirmed | Released)
            | (Confirmed, Confirmed)
    )
}

/// No client extends a hold, so it keeps the deadline that it was given.
fn deadline_moved(story: &Story) -> Option<String> {
    let mut since_held = story.steps.iter().map(|step| step.view).skip_while(|view| view.state != Held);
    let held = since_held.next()?;
    let is_short = held.expires_micros < Some(held.created_micros + i64::from(story.hold_seconds) * 1_000_000);
    let has_moved = since_held.any(|view| view.expires_micros != held.expires_micros);
    (is_short || has_moved).then(|| "its deadline is not the one that was asked for".into())
}

fn write_applied_twice(story: &Story) -> Option<String> {
    let causes = story.steps.iter().filter_map(|step| step.cause);
    if let Some(verb) = repeated(causes.clone()) {
        return Some(format!("{verb:?} took effect twice"));
    }
    let (refunds, units) =
        (causes.filter(|verb| matches!(verb, Verb::Refund(_))).count(), story.steps.last()?.view.refunded);
    (usize::from(units) != refunds).then(|| format!("{refunds} refunds took back {units} units"))
}
