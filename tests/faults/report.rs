//! What a run did, and its verdict.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::check::{self, Story, Violation};
use crate::clients::requests::function;
use crate::faults::Kind;
use crate::history::{Answer, Route, State, Verb};
use crate::run::Observed;
use crate::sabotage::Sabotage;

/// A run in which any of these never happened proves too little.
const NEEDED: [(&str, &str); 13] = [
    ("reserve", "done"),
    ("reserve", "queued"),
    ("reserve", "replayed"),
    ("reserve", "sold_out"),
    ("reserve", "limit_reached"),
    ("confirm", "done"),
    ("release", "done"),
    ("refund", "done"),
    ("amend", "done"),
    ("fulfill", "done"),
    ("take_return", "done"),
    ("exchange", "done"),
    ("psql", "done"),
];
const STORIES_KEPT: usize = 200;

type Tally = BTreeMap<&'static str, BTreeMap<&'static str, u64>>;

pub fn conclude(observed: &Observed, sabotage: Option<Sabotage>, folder: &Path) -> Result<()> {
    let Observed { whole, stories, .. } = observed;
    let answers = tally(observed);
    describe(observed, &answers);
    let violations = check::violations(whole, stories);
    list(&violations, observed, folder)?;
    if let Some(rule) = sabotage.map(Sabotage::breaks) {
        ensure!(violations.iter().any(|violation| violation.rule == rule), "the planted defect was not found");
        println!("planted     the defect was found, as {rule:?}");
        return Ok(());
    }
    ensure!(violations.is_empty(), "{} violations", violations.len());
    for (verb, answer) in NEEDED {
        let happened = answers.get(verb).is_some_and(|counts| counts.contains_key(answer));
        ensure!(happened, "the run proves too little, with no {verb} {answer}: raise --operations");
    }
    println!("checker     no violation; it caught all {} planted faults", check::catch_planted_faults(whole, stories)?);
    Ok(())
}

fn tally(observed: &Observed) -> Tally {
    let mut tally = Tally::new();
    for attempt in observed.stories.iter().flat_map(|story| &story.attempts) {
        let verb = function(attempt.verb);
        let answer = match attempt.answer {
            Answer::Done { is_replay: true, .. } if attempt.verb != Verb::Read => "replayed",
            Answer::Done { view, .. } if view.state == State::Queued => "queued",
            Answer::Done { .. } => "done",
            Answer::Refused(code) if code.contains('{') => "unexpected",
            Answer::Refused(code) | Answer::Unknown(code) => code,
        };
        for row in [verb].into_iter().chain((attempt.route == Route::Psql).then_some("psql")) {
            *tally.entry(row).or_default().entry(answer).or_default() += 1;
        }
    }
    tally
}

fn counts(counts: &BTreeMap<impl Display, u64>) -> String {
    counts.iter().map(|(name, count)| format!("{name} {count}")).collect::<Vec<_>>().join(", ")
}

fn describe(Observed { rounds, operations, whole, stories }: &Observed, answers: &Tally) {
    let mut kinds = BTreeMap::new();
    for kind in rounds.iter().flat_map(|round| round.kinds()) {
        *kinds.entry(kind).or_default() += 1;
    }
    kinds.extend(whole.loss.as_ref().map(|_| (Kind::PromoteAsynchronous, 1)));
    println!("\nfaults      {} in {} rounds: {}", kinds.values().sum::<u64>(), rounds.len(), counts(&kinds));
    let attempts: usize = stories.iter().map(|story| story.attempts.len()).sum();
    println!("operations  {operations}, in {attempts} attempts (those by psql are also counted apart)");
    for (verb, answers) in answers {
        println!("  {verb:<15} {}", counts(answers));
    }
    println!("stored      {} reservations", whole.reservations.len());
    println!("events      {}, of which {} were read as they came", whole.feed.len(), whole.followed.len());
    for (name, arrivals) in &whole.arrivals {
        println!("arrived     {} at {name}, with repeats", arrivals.len());
    }
    if whole.resumes.is_empty() {
        return;
    }
    let mut resumes: Vec<_> = whole.resumes.iter().collect();
    resumes.sort_by_key(|resume| resume.took);
    let [least, median, most_of_them, slowest] =
        [0, 50, 90, 100].map(|percent| resumes[((resumes.len() - 1) * percent).div_ceil(100)]);
    println!(
        "resumed in  {:.2?} at least, {:.2?} median, {:.2?} p90, {:.2?} at most (after {})",
        least.took, median.took, most_of_them.took, slowest.took, slowest.after
    );
}

/// Prints the first violation of each rule, and writes the orders' stories beside the logs.
fn list(violations: &[Violation], observed: &Observed, folder: &Path) -> Result<()> {
    let mut by_rule: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for violation in violations {
        by_rule.entry(violation.rule).or_default().push(violation);
    }
    let mut text = String::new();
    for (rule, violations) in by_rule {
        println!("VIOLATED    {rule:?} ({}): {}", violations.len(), violations[0].detail);
        for Violation { detail, .. } in violations.into_iter().take(STORIES_KEPT) {
            let named = detail.split("order-").skip(1).filter_map(|rest| rest.split([' ', ':']).next()?.parse().ok());
            let story: String = named.filter_map(|order: usize| observed.stories.get(order)).map(Story::tell).collect();
            text += &format!("{rule:?}: {detail}\n{story}\n");
        }
    }
    Ok(fs::write(folder.join("violations.txt"), text)?)
}
