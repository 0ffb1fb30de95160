//! Checks that service came back in time, and refused nothing that it cannot refuse.

use std::time::Duration;

use super::{Check, Rule, Whole};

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
