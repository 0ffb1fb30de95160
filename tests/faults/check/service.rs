//! Checks that service came back in time, refused nothing that it cannot refuse, and stopped where it had to.

use std::time::Duration;

use super::{Check, Rule, Whole};
use crate::history::Loss;

pub const CHECKS: &[Check<Whole>] = &[
    Check {
        rule: Rule::SlowToResume,
        find: |whole| {
            let slowest = whole.resumes.iter().max_by_key(|resume| resume.took)?;
            (slowest.took > whole.resume_limit).then(|| format!("{:.2?} after {}", slowest.took, slowest.after))
        },
        plant: |whole| {
            whole.resumes.first_mut()?.took = whole.resume_limit + Duration::from_millis(1);
            Some(())
        },
    },
    Check {
        rule: Rule::WrongAnswer,
        find: |whole| whole.surprises.first().cloned(),
        plant: |whole| {
            whole.surprises.push("a planted refusal".into());
            Some(())
        },
    },
];

pub const AFTER_LOSS: &[Check<Whole>] = &[
    Check {
        rule: Rule::SoldAfterLoss,
        find: |whole| {
            let holds = whole.loss.as_ref()?.holds_since;
            (holds != 0).then(|| format!("a sale took {holds} holds on a database that had lost some"))
        },
        plant: |whole| {
            whole.loss.as_mut()?.holds_since += 1;
            Some(())
        },
    },
    Check {
        rule: Rule::WrongAnswer,
        find: |whole| {
            let Loss { cause, feed_answer, .. } = whole.loss.as_ref()?;
            let is_told = cause.contains("lost_write") && feed_answer.contains("events_lost");
            (!is_told).then(|| format!("after a loss, health gave the cause {cause}, and the feed {feed_answer:.200}"))
        },
        plant: |whole| {
            whole.loss.as_mut()?.feed_answer.clear();
            Some(())
        },
    },
];
