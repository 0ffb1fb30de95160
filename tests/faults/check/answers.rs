//! Holds what an order's client was told against what its events say.

use super::story::repeated;
use super::{Check, Rule, Story};
use crate::catalog::{COUNTED, FIRST_DROP, KIT, Mode, can_sell_out, mode, substitute};
use crate::history::{Answer, Attempt, Line, Lines, State, Step, Verb};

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
            story.cart.lines.iter().all(|line| !can_sell_out(line.item)).then_some(())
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
        step.view.buyer != story.cart.buyer
            || step.cause.is_some_and(|verb| !may_have_applied(verb))
            || step.view.payment.is_some_and(|payment| story.unmatched.contains(&payment))
    })?;
    Some(format!("version {} was refused, or never asked for", unasked.view.version))
}

/// In particular, an outage must never read as `sold_out`, nor as an internal error.
fn is_plausible(story: &Story, attempt: &Attempt) -> bool {
    let Answer::Refused(code) = attempt.answer else { return true };
    let has_been = |state| story.steps.iter().any(|step| step.view.state == state);
    let (cart, first) = (story.cart, story.cart.first_line());
    let is_short = |lines: Lines| lines.iter().any(|line| can_sell_out(line.item));
    let is_in_sale = |lines: Lines| lines.iter().any(|line| line.is_in_sale);
    let drops = |lines: Lines| lines.iter().filter_map(Line::sale).filter(|sale| *sale >= FIRST_DROP);
    let asked = if attempt.verb == Verb::Amend { cart.amended } else { cart.lines };
    // The figures only grow, so what was too much at some time shows at the end.
    let left = story.stored.and_then(|view| view.lines.totals().remove(&first.item)).unwrap_or_default();
    match (attempt.verb, code) {
        (Verb::Reserve | Verb::Amend, "sold_out") => is_short(asked),
        (Verb::Reserve | Verb::Amend, "limit_reached") => is_in_sale(asked),
        (Verb::Reserve | Verb::Amend, "sale_ended") => drops(asked).next().is_some(),
        (Verb::Reserve | Verb::Amend, "code_used_up") => drops(asked).any(|sale| mode(sale) == Mode::Presale),
        // It stores nothing, so a release or a payment may be the next event.
        (Verb::Amend, "expired") => story.steps.iter().any(|Step { view, micros, .. }| {
            view.expires_micros.is_some_and(|deadline| !(view.created_micros..deadline).contains(micros))
        }),
        (Verb::Amend, "wrong_state") => [State::Confirmed, State::Released, State::Rejected].into_iter().any(has_been),
        (Verb::Confirm(_), "expired") => {
            has_been(State::Expired) && story.stored.is_some_and(|view| is_short(view.lines) || is_in_sale(view.lines))
        }
        (Verb::Confirm(_), "wrong_state") => has_been(State::Queued) || has_been(State::Released),
        (Verb::Confirm(_), "duplicate_payment") | (Verb::Release, "wrong_state") => has_been(State::Confirmed),
        (Verb::Refund(_) | Verb::Ship(_) | Verb::Exchange, "exceeds_purchase") => {
            left.refunded + left.shipped == left.quantity
        }
        // Its shipment may have been refused, or yet to come.
        (Verb::Return(key), "exceeds_purchase") => {
            let is_shipment = |earlier: &Attempt| earlier.verb == Verb::Ship(key) && earlier.view().is_some();
            !story.attempts[..attempt.follows].iter().any(is_shipment) || left.returned > 0
        }
        (Verb::Ship(_), "insufficient_stock") => matches!(first.item, COUNTED | KIT),
        (Verb::Exchange, "sold_out") => can_sell_out(substitute(first.item)),
        // A client that gave up on its reserve tries to release it.
        (Verb::Release, "not_found") => true,
        _ => false,
    }
}
