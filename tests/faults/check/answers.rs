//! Holds what an order's client was told against what its events say.

use super::story::repeated;
use super::{Check, Rule, Story};
use crate::catalog::{FIRST_DROP, can_sell_out};
use crate::history::{Answer, Attempt, State, Verb};

pub const CHECKS: &[Check<Story>] = &[
    Check {
        rule: Rule::Lost,
        find: answer_that_never_was,
        plant: |story| {
            story.attempts.iter().find_map(Attempt::view)?;
            story.steps.iter_mut().for_each(|step| step.view.created_micros += 1);
            Some(())
        },
    },
    Check {
        rule: Rule::Lost,
        find: write_without_effect,
        plant: |story| {
            let refund = story.attempts.iter().find(|a| a.verb == Verb::Refund(0) && a.view().is_some())?.verb;
            story.steps.retain(|step| step.cause != Some(refund));
            Some(())
        },
    },
    Check {
        rule: Rule::Lost,
        find: answer_taken_back,
        plant: |story| {
            let done = *story.attempts.iter().find(|attempt| attempt.view().is_some())?;
            story.attempts.push(Attempt { follows: story.attempts.len(), answer: Answer::Refused("sold_out"), ..done });
            Some(())
        },
    },
    Check {
        rule: Rule::Doubled,
        find: |story| {
            let first_times = story.attempts.iter().filter(|attempt| is_first_time(attempt));
            repeated(first_times.map(|attempt| attempt.verb)).map(|verb| format!("{verb:?} was done anew twice"))
        },
        plant: |story| {
            story.attempts.push(*story.attempts.iter().find(|attempt| is_first_time(attempt))?);
            Some(())
        },
    },
    Check {
        rule: Rule::RefusedButApplied,
        find: effect_without_write,
        plant: |story| {
            story.steps.first()?;
            story.attempts.iter_mut().for_each(|attempt| attempt.answer = Answer::Refused("sold_out"));
            Some(())
        },
    },
    Check {
        rule: Rule::WrongAnswer,
        find: |story| story.attempts.iter().find(|a| !is_plausible(story, a)).map(|attempt| format!("{attempt:?}")),
        plant: |story| {
            story.attempts.first_mut()?.answer = Answer::Refused("sold_out");
            story.terms.lines.iter().all(|line| !can_sell_out(line.item)).then_some(())
        },
    },
];

fn is_first_time(attempt: &Attempt) -> bool {
    attempt.verb != Verb::Read && matches!(attempt.answer, Answer::Done { is_replay: false, .. })
}

fn answer_that_never_was(story: &Story) -> Option<String> {
    let is_in_feed = |attempt: &&Attempt| attempt.view().is_none_or(|view| story.steps.iter().any(|s| s.view == view));
    let lost = story.attempts.iter().find(|attempt| !is_in_feed(attempt))?;
    Some(format!("the answer to {:?} at {:.2?} is in no event", lost.verb, lost.ended))
}

fn write_without_effect(story: &Story) -> Option<String> {
    let has_effect = |attempt: &Attempt| match (attempt.verb, attempt.answer) {
        (Verb::Read, _) => true,
        (Verb::Release, Answer::Done { view, .. }) if view.state == State::Rejected => true,
        (verb, Answer::Done { view, .. }) => {
            story.steps.iter().any(|step| step.cause == Some(verb) && step.view.version <= view.version)
        }
        (Verb::Confirm(payment), Answer::Refused("expired" | "wrong_state" | "duplicate_payment")) => {
            story.unmatched.contains(&payment)
        }
        _ => true,
    };
    let lost = story.attempts.iter().find(|attempt| !has_effect(attempt))?;
    Some(format!("{:?} was answered at {:.2?}, and has no event", lost.verb, lost.ended))
}

/// A request that is sent after an answer must find at least what that answer showed.
fn answer_taken_back(story: &Story) -> Option<String> {
    let goes_back = |later: &Attempt, earlier: &Attempt| match (earlier.answer, later.answer) {
        (Answer::Done { view: before, .. }, Answer::Done { view, .. }) => view.version < before.version,
        (Answer::Done { .. }, Answer::Refused(code)) => later.verb == earlier.verb || code == "not_found",
        _ => false,
    };
    let later =
        story.attempts.iter().find(|a| story.attempts[..a.follows].iter().any(|earlier| goes_back(a, earlier)))?;
    Some(format!("{:?} at {:.2?} took back an earlier answer", later.verb, later.ended))
}

fn effect_without_write(story: &Story) -> Option<String> {
    let may_have_applied =
        |verb| story.attempts.iter().any(|a| a.verb == verb && !matches!(a.answer, Answer::Refused(_)));
    let unasked = story.steps.iter().find(|step| {
        step.view.terms != story.terms
            || step.cause.is_some_and(|verb| !may_have_applied(verb))
            || step.view.payment.is_some_and(|payment| story.unmatched.contains(&payment))
    })?;
    Some(format!("version {} was refused, or never asked for", unasked.view.version))
}

/// In particular, an outage must never read as `sold_out`, nor as an internal error.
fn is_plausible(story: &Story, attempt: &Attempt) -> bool {
    let Answer::Refused(code) = attempt.answer else { return true };
    let has_been = |state| story.steps.iter().any(|step| step.view.state == state);
    let can_sell_out = story.terms.lines.iter().any(|line| can_sell_out(line.item));
    match (attempt.verb, code) {
        (Verb::Reserve, "sold_out") => can_sell_out,
        (Verb::Reserve, "limit_reached") => story.terms.sale.is_some(),
        (Verb::Reserve, "sale_ended") => story.terms.sale >= Some(FIRST_DROP),
        (Verb::Confirm(_), "expired") => has_been(State::Expired) && (can_sell_out || story.terms.sale.is_some()),
        (Verb::Confirm(_), "wrong_state") => has_been(State::Queued) || has_been(State::Released),
        (Verb::Confirm(_), "duplicate_payment") | (Verb::Release, "wrong_state") => has_been(State::Confirmed),
        (Verb::Refund(_), "exceeds_purchase") => story.stored.is_some_and(|v| v.refunded == v.terms.lines[0].units),
        // A client that gave up on its reserve tries to release it.
        (Verb::Release, "not_found") => true,
        _ => false,
    }
}
