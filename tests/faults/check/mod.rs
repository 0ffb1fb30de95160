//! The checker. It knows what the docs promise, and nothing of how Earmark keeps it.
//!
//! Each check comes with a fault to plant in the observations, which it must catch on every run.

mod answers;
mod feed;
mod followers;
mod limits;
mod service;
mod stock;
mod story;
mod turns;
mod versions;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

pub use self::story::Story;
use crate::catalog::Catalog;
use crate::history::{Arrival, Booking, Change, Event, Figures, Item, Location, Loss, Resume, Step, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    Oversold,
    LimitPassed,
    OutOfTurn,
    TooFast,
    Lost,
    Doubled,
    RefusedButApplied,
    WrongLines,
    WrongAnswer,
    Stranded,
    BooksDisagree,
    EventMissing,
    EventDoubled,
    EventReordered,
    EventChanged,
    SlowToResume,
    SoldAfterLoss,
}

/// What was observed of the shop as a whole.
#[derive(Clone)]
pub struct Whole {
    pub catalog: Catalog,
    pub bookings: Vec<Booking>,
    /// The feed as it was read during the faults, and as it is in the end.
    pub followed: Vec<Event>,
    pub feed: Vec<Event>,
    pub arrivals: [(&'static str, Vec<Arrival>); 2],
    pub reservations: Vec<View>,
    pub stock: BTreeMap<(Item, Location), Figures>,
    pub ledger: BTreeMap<(Item, Location), Figures>,
    pub findings: Vec<String>,
    pub surprises: Vec<String>,
    pub resumes: Vec<Resume>,
    pub resume_limit: Duration,
    pub loss: Option<Loss>,
}

impl Whole {
    /// Each event, and where it is a reservation's, the view that it replaces.
    fn replay(&self) -> impl Iterator<Item = (&Event, Option<&View>)> {
        let mut latest: Vec<Option<&View>> = Vec::new();
        self.feed.iter().map(move |event| {
            let Change::Reservation(Step { view, .. }) = &event.change else { return (event, None) };
            let order = view.order as usize;
            latest.resize(latest.len().max(order + 1), None);
            (event, latest[order].replace(view))
        })
    }

    fn steps_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Step> {
        self.feed
            .iter_mut()
            .filter_map(|event| if let Change::Reservation(step) = &mut event.change { Some(step) } else { None })
    }

    /// Plants a further reservation, or a further version of one.
    fn append(&mut self, view: View) {
        let change = Change::Reservation(Step { view, cause: None, micros: self.feed.len() as i64 });
        self.feed.push(Event { position: self.feed.len() + 1, digest: 0, subject_digest: 0, change });
    }
}

struct Check<T> {
    rule: Rule,
    find: fn(&T) -> Option<String>,
    /// None where the observations have no place for that fault.
    plant: fn(&mut T) -> Option<()>,
}

pub struct Violation {
    pub rule: Rule,
    pub detail: String,
}

fn checks_of_a_story() -> Vec<&'static Check<Story>> {
    answers::CHECKS.iter().chain(versions::CHECKS).collect()
}

fn checks_of_the_whole(whole: &Whole) -> Vec<&'static Check<Whole>> {
    let of_loss = if whole.loss.is_some() { service::AFTER_LOSS } else { &[] };
    let lists =
        [stock::CHECKS, limits::CHECKS, turns::CHECKS, feed::CHECKS, followers::CHECKS, service::CHECKS, of_loss];
    lists.into_iter().flatten().collect()
}

pub fn violations(whole: &Whole, stories: &[Story]) -> Vec<Violation> {
    let mut found = Vec::new();
    for Check { rule, find, .. } in checks_of_the_whole(whole) {
        found.extend(find(whole).map(|detail| Violation { rule: *rule, detail }));
    }
    for Check { rule, find, .. } in checks_of_a_story() {
        for (order, story) in stories.iter().enumerate() {
            if let Some(detail) = find(story) {
                found.push(Violation { rule: *rule, detail: format!("order-{order}: {detail}") });
            }
        }
    }
    found
}

/// Plants each check's fault in a copy of sound observations, and answers how many were caught.
pub fn catch_planted_faults(whole: &Whole, stories: &[Story]) -> Result<usize> {
    let (of_the_whole, of_a_story) = (checks_of_the_whole(whole), checks_of_a_story());
    for (number, check) in of_the_whole.iter().enumerate() {
        check.catch_plant(std::slice::from_ref(whole)).with_context(|| format!("in check {number}"))?;
    }
    of_a_story.iter().try_for_each(|check| check.catch_plant(stories))?;
    Ok(of_the_whole.len() + of_a_story.len())
}

impl<T: Clone> Check<T> {
    fn catch_plant(&self, sound: &[T]) -> Result<()> {
        let planted = sound.iter().cloned().find_map(|mut copy| (self.plant)(&mut copy).map(|()| copy));
        let planted =
            planted.with_context(|| format!("the run did too little to plant a fault for {:?}", self.rule))?;
        ensure!((self.find)(&planted).is_some(), "the checker missed a fault that was planted for {:?}", self.rule);
        Ok(())
    }
}
